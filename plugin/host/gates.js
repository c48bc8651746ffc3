/** @import { Agent, Context, GateRequest, ToolCall } from '../types.js' */
import { guarded } from './guarded.js'
import { Task } from './task.js'

const SKIPPED = 'The user paused the task and chose to skip this call. It never ran. Go on without it.'
const NOT_REACHED = 'The user skipped an earlier call of this reply, so this one did not run. Call it again if it still makes sense.'
/** A shutdown empties each queue just as a user would, but the agent is gone within this time. */
const SHUTDOWN_MS = 1000
/** Ahead of other plugins, so that nothing is asked or begun for a call that is held. */
const FIRST = { prepend: true }

/**
 * Holds a call for as long as its task is paused, and then says why it must not run, if it must not.
 * @param {Task} task
 * @param {ToolCall} call
 */
async function refusal(task, { signal, callId }) {
  if (task.skipping) return NOT_REACHED
  return await task.hold(signal, callId) === 'skip' ? SKIPPED : undefined
}

/** Puts each agent's gate into DSH's hooks. */
export class Gates {
  /** @type {Map<string, Task>} */
  #tasks = new Map()
  #ctx

  /** @param {Context} ctx */
  constructor(ctx) {
    this.#ctx = ctx
    this.#holdTools()
    this.#holdSteps()
    this.#observe()
    ctx.effect(() => () => {
      const unloading = [...this.#tasks.values()].map(task => task.unload())
      this.#tasks.clear()
      return Promise.all(unloading)
    })
  }

  /**
   * Does what the binary decided, and says how the task stands.
   * @param {GateRequest} request
   */
  async operate(request) {
    const agent = this.#ctx.agents.get(request.id)
    if (!agent) return { status: 'offline' }
    const task = this.#of(agent)
    const before = { status: agent.status, was_paused: task.isPaused }
    if (request.verb !== 'look' && agent.session.header.origin === 'subagent') return { ...before, subagent: true }
    if (request.verb === 'pause' && agent.status === 'running') await task.pause(request.file, request.record)
    if (request.verb === 'lift') await task.lift(request.choice)
    if (request.verb === 'cancel') await task.cancel()
    return { ...before, pause: task.record }
  }

  /** @param {Agent} agent */
  #of(agent) {
    const task = this.#tasks.get(agent.id) ?? new Task(this.#ctx, agent)
    this.#tasks.set(agent.id, task)
    return task
  }

  #holdTools() {
    // A call made by `run_code` is never held. That program's deadline would run on, and then kill it halfway.
    /** @param {ToolCall} call */
    const taskOf = ({ agent, parent }) => agent && parent === undefined ? this.#of(agent) : undefined

    // DSH logs no result while it waits for this hook. So a call behind another is left to the second gate.
    this.#ctx.on('tools/pre-execute', async (call, next) => {
      const task = taskOf(call)
      if (!task || (task.isPaused && task.isBehindAnother(call.callId))) return next()
      const reason = await refusal(task, call)
      if (call.signal.aborted) return { kind: 'cancel' }
      return reason ? { kind: 'deny', reason } : next()
    }, FIRST)

    // It also catches a call that was waiting for approval, or for another plugin. Its timeout has not begun.
    this.#ctx.on('tools/execute', async (call, next) => {
      const task = taskOf(call)
      if (!task) return next()
      const message = await refusal(task, call)
      if (message) return { isError: true, error: { message }, content: [{ type: 'text', text: `Error: ${message}` }] }
      task.started.set(call.callId, 'running')
      try {
        return await next()
      } finally {
        task.started.set(call.callId, 'returned')
        guarded(this.#ctx, () => task.changed())
      }
    }, FIRST)

    // Some tools, such as the shell, ask from behind both gates before they do anything.
    this.#ctx.on('approval/request', async ({ agent, callId, signal }, next) => {
      const outcome = await next()
      const task = this.#of(agent)
      if (outcome !== 'allowed-once' || !signal || !task.started.has(callId)) return outcome
      return await task.hold(signal, callId) === 'skip' ? 'rejected' : outcome
    }, FIRST)
  }

  #holdSteps() {
    this.#ctx.on('agent/pre-step', async ({ agent, signal }, next) => {
      await this.#of(agent).beforeStep(signal)
      signal.throwIfAborted()
      return next()
    }, FIRST)

    this.#ctx.on('llm/stream', ({ sessionId, purpose, signal }, next) => {
      const task = this.#tasks.get(sessionId)
      // Titles and summaries have a purpose of their own.
      if (!task?.isPaused || purpose !== undefined) return next()
      return (async function* () {
        await task.hold(signal)
        signal.throwIfAborted()
        yield* next()
      })()
    }, FIRST)

    this.#ctx.on('agent/turn-stopping', ({ agent, signal }) => this.#of(agent).beforeEnd(signal))
  }

  #observe() {
    /** @type {(name: string, observer: (...details: any[]) => void) => void} */
    const on = (name, observer) => this.#ctx.on(name, (...details) => { guarded(this.#ctx, () => observer(...details)) })
    on('agent/inbox/inserted', ({ agent, message }) => this.#tasks.get(agent.id)?.received(message))
    on('agent/inbox/claimed', ({ agent, message }) => this.#of(agent).took(message))
    on('agent/inbox/discarded', ({ agent, message }) => {
      setTimeout(() => guarded(this.#ctx, () => this.#tasks.get(agent.id)?.forget(message)), SHUTDOWN_MS).unref()
    })
    on('agent/disposed', ({ agent }) => this.#tasks.delete(agent.id))
    on('session/event', (session, { type, data }) => {
      const task = this.#tasks.get(session.id)
      if (type === 'user/message') task?.claimed.clear()
      if (type === 'turn/start') task?.turnStarted()
      if (type === 'turn/end') task?.turnEnded(data.reason)
      // Not at once: nothing may be appended to a log from inside one of its events.
      if (task?.isPaused && (type === 'approval/asked' || type === 'tool/result')) {
        queueMicrotask(() => guarded(this.#ctx, () => task.changed()))
      }
    })
  }
}
