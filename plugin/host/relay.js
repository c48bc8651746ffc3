/** @import { Socket } from 'node:net' */
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'

/** @typedef {{output?: string, fault?: string}} Outcome */

/** One small process that starts the others, because starting one from here stalls the host. */
export class Relay {
  isAlive = true
  #count = 0
  /** @type {Map<number, (outcome: Outcome) => void>} */
  #waiting = new Map()
  #input
  #output

  /**
   * @param {string} program
   * @param {string} home
   */
  constructor(program, home) {
    const child = spawn(program, ['plugin', 'relay'], { env: { ...process.env, DSH_HOME: home }, stdio: ['pipe', 'pipe', 'ignore'] })
    this.#input = child.stdin.on('error', () => {})
    this.#output = /** @type {Socket} */ (child.stdout)
    child.on('error', error => this.#lost(error.message))
    child.on('close', (code, signal) => this.#lost(`exit status: ${code ?? signal}`))
    createInterface({ input: child.stdout }).on('line', line => {
      try {
        const { n, ...outcome } = JSON.parse(line)
        this.#settle(n, outcome)
      } catch {
        this.#lost(`${program} is some other program`)
      }
    })
    child.unref()
  }

  /**
   * @param {object} job
   * @param {AbortSignal} [signal]
   * @returns {Promise<Outcome>}
   */
  async run(job, signal) {
    signal?.throwIfAborted()
    const n = this.#count++
    const callOff = () => this.#send({ n })
    signal?.addEventListener('abort', callOff)
    this.#output.ref()
    this.#send({ n, job })
    const outcome = await new Promise(resolve => this.#waiting.set(n, resolve))
    signal?.removeEventListener('abort', callOff)
    signal?.throwIfAborted()
    return outcome
  }

  /** Its jobs end with it. */
  close() {
    this.isAlive = false
    this.#input.end()
  }

  /** @param {object} order */
  #send(order) {
    this.#input.write(`${JSON.stringify(order)}\n`)
  }

  /** @type {(n: number, outcome: Outcome) => void} */
  #settle(n, outcome) {
    this.#waiting.get(n)?.(outcome)
    this.#waiting.delete(n)
    // Idle, it must not keep a headless run from ending.
    if (this.#waiting.size === 0) this.#output.unref()
  }

  /** @param {string} fault */
  #lost(fault) {
    this.close()
    for (const n of this.#waiting.keys()) this.#settle(n, { fault })
  }
}
