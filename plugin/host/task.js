/** @import { Agent, Call, Choice, Context, Message, PauseRecord } from '../types.js' */
import { randomUUID } from 'node:crypto'
import { rm } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { aborted } from 'node:util'
import { inOrder, writeJson } from './files.js'
import { warn } from './guarded.js'
import { openStep } from './step.js'

/** Who may end a pause by writing to the session: a person, or a reminder that is due. */
const WAKERS = ['user', 'schedule']
/** How long a reply waits for a tool to obey its abort. */
const STOP_WAIT_MS = 5000

/** @param {Call} call */
const isWaiting = ({ state }) => state === 'held' || state === 'asking'
/** @param {Call[]} calls */
const interrupted = calls => calls.map(call => isWaiting(call) ? call : { ...call, state: /** @type {const} */ ('interrupted') })

/**
 * DSH parks the inbox after an abort, unless a message arrives while the turn winds down. So an
 * empty one is sent and taken back, which leaves the user's own where they are.
 * @param {Agent} agent
 */
function wake(agent) {
  const id = randomUUID()
  agent.followup({ id, role: 'user', content: [], source: { kind: 'dsh-revive' } })
  agent.inbox.remove(id)
}

/**
 * @typedef {object} Pause
 * @property {string} file
 * @property {PauseRecord} record
 * @property {Set<string>} known Messages that were there before it, and so do not end it.
 * @property {Set<string | symbol>} held The calls, and the other places, that wait at the gate.
 * @property {PromiseWithResolvers<Choice>} lifted
 * @property {boolean} [finishing] All that is held is the end of a finished turn.
 * @property {Call[]} [cut] Set once the turn is aborted: the calls that were open then.
 * @property {boolean} [ended]
 */

/** One agent's gate. While it is paused, this keeps the record on disk true. */
export class Task {
  /** Taken from the inbox and not logged yet. An abort would drop them. @type {Map<string, Message>} */
  claimed = new Map()
  /** The calls of this step that are past the gates. @type {Map<string, 'running' | 'returned'>} */
  started = new Map()
  /** The user skipped a call, which the rest of the same reply may have counted on. */
  skipping = false
  /** @type {Pause | undefined} */
  #pause
  #ctx
  #agent

  /**
   * @param {Context} ctx
   * @param {Agent} agent
   */
  constructor(ctx, agent) {
    this.#ctx = ctx
    this.#agent = agent
  }

  get isPaused() {
    return this.#pause !== undefined
  }

  /** @returns {PauseRecord | undefined} */
  get record() {
    const pause = this.#pause
    if (!pause) return undefined
    if (pause.cut) return { ...pause.record, stage: pause.ended ? 'stopped' : 'stopping', tools: pause.cut }
    const calls = this.#calls()
    // A call that has returned is not safe yet: DSH logs results in order, and an abort discards the rest.
    const atRest = (pause.held.size > 0 || calls.length > 0) && calls.every(isWaiting)
    return { ...pause.record, stage: atRest ? 'held' : 'pausing', tools: calls.filter(call => call.state !== 'returned') }
  }

  /**
   * Closes the gate before anything is awaited, so no tool starts from here on.
   * @param {string} file
   * @param {PauseRecord} record
   */
  async pause(file, record) {
    const pause = this.#pause ??= {
      file,
      record: { ...record, through: Date.now(), goal: this.#hasArmedGoal() },
      known: new Set(),
      held: new Set(),
      lifted: Promise.withResolvers(),
    }
    pause.record.queued = [...this.#waiting(), ...this.claimed.values()].map(message => message.id)
    pause.record.queued.forEach(id => pause.known.add(id))
    if (!pause.cut && this.record?.stage === 'pausing') {
      pause.record.mode = record.mode
      if (record.mode === 'force' || (record.mode === 'safe-stop' && openStep(this.#agent).answering)) {
        this.#cut(pause)
        await Promise.all([this.#save(), this.#atRest()])
      }
    }
    await this.#save()
  }

  /**
   * The record goes first: one that outlived a crash would say that a tool never ran.
   * @param {Choice} choice
   */
  async lift(choice = 'rerun') {
    const pause = this.#pause
    if (!pause) return
    this.#pause = undefined
    this.skipping = choice === 'skip'
    await inOrder(() => rm(pause.file, { force: true })).catch(error => warn(this.#ctx, error))
    pause.lifted.resolve(choice)
  }

  async cancel() {
    this.#abort({ kind: 'user' })
    await Promise.all([this.lift(), this.#atRest()])
  }

  /** Nobody could resume a held turn once the hooks are gone, so it is stopped and stays paused. */
  async unload() {
    const pause = this.#pause
    if (!pause) return
    if (!pause.cut) this.#cut(pause)
    pause.ended = true
    await this.#save().catch(error => warn(this.#ctx, error))
  }

  /**
   * Waits for as long as the task is paused.
   * @param {AbortSignal} signal
   * @param {string | symbol} [place] the call's id, if a call is held
   * @returns {Promise<Choice>}
   */
  async hold(signal, place = Symbol()) {
    /** @type {Choice} */
    let choice = 'rerun'
    while (this.#pause && !signal.aborted && choice === 'rerun') {
      const { held, lifted } = this.#pause
      held.add(place)
      this.changed()
      choice = await Promise.race([lifted.promise, aborted(signal, lifted).then(() => choice)])
    }
    return choice
  }

  /**
   * Whether a call ahead of this one has a result still to be logged.
   * @param {string} callId
   */
  isBehindAnother(callId) {
    return [...openStep(this.#agent).calls.keys()].some(id => id !== callId && !this.#pause?.held.has(id))
  }

  /**
   * A step that has taken messages is held a little later, once they are safe in the log.
   * @param {AbortSignal} signal
   */
  async beforeStep(signal) {
    this.skipping = false
    this.started.clear()
    // A sub-agent's or a job's report has woken a stopped task. It goes back to wait in the inbox.
    if (this.#pause?.cut) this.#abort({ kind: 'user' })
    else if (this.claimed.size === 0) await this.hold(signal)
  }

  /**
   * A finished turn is held only if more work would follow it.
   * @param {AbortSignal} signal
   */
  async beforeEnd(signal) {
    if (!this.#pause || !(this.#agent.inbox.hasPending || this.#hasArmedGoal())) return
    this.#pause.finishing = true
    await this.hold(signal)
  }

  /** @param {Message} message */
  received(message) {
    if (this.#endsPause(message)) this.changed()
  }

  /** @param {Message} message */
  took(message) {
    this.claimed.set(message.id, message)
    if (this.#endsPause(message)) this.lift()
  }

  /**
   * A resume after a shutdown must not bring back a message that the user deleted.
   * DSH also calls one discarded when it is only edited or moved.
   * @param {Message} message
   */
  forget(message) {
    const record = this.#pause?.record
    if (!record || this.#waiting().some(({ id }) => id === message.id)) return
    record.queued = record.queued.filter(id => id !== message.id)
    this.changed()
  }

  turnStarted() {
    if (!this.#pause) return
    this.#pause.record.through = Date.now()
    this.changed()
  }

  /** @param {{kind: string, reason?: {kind: string}}} ending */
  turnEnded({ kind, reason }) {
    this.claimed.clear()
    const pause = this.#pause
    if (!pause) return
    const goesOn = (kind === 'completed' || kind === 'max-tokens') && this.#agent.inbox.hasPending
    if (!pause.cut && goesOn) return
    if (!pause.cut && (kind === 'completed' || reason?.kind === 'user')) {
      // It finished before the pause landed, or DSH's own stop button ended it.
      this.lift()
      return
    }
    pause.cut ??= interrupted(pause.record.tools)
    pause.ended = true
    this.changed()
  }

  /** Lets a new message in once that cuts nothing short, and otherwise brings the record up to date. */
  changed() {
    const pause = this.#pause
    if (!pause) return
    const isWoken = this.#waiting().some(message => this.#endsPause(message))
    if (isWoken && (pause.cut || pause.finishing)) {
      this.lift()
    } else if (isWoken && this.record?.stage === 'held') {
      this.#abort({ kind: 'hook', reason: 'A new message ended the paused turn.' })
      this.lift()
      wake(this.#agent)
    } else {
      this.#save().catch(error => warn(this.#ctx, error))
    }
  }

  #waiting() {
    const { nextStep, nextTurn } = this.#agent.inbox
    return [...nextStep, ...nextTurn]
  }

  /** @param {Message} message */
  #endsPause({ id, source }) {
    return this.#pause?.known.has(id) === false && WAKERS.includes(source.kind)
  }

  /** @returns {Call[]} */
  #calls() {
    return [...openStep(this.#agent).calls].map(([id, call]) => ({
      ...call,
      state: this.#pause?.held.has(id) ? 'held' : this.started.get(id) === 'returned' ? 'returned' : call.state,
    }))
  }

  /** @param {Pause} pause */
  #cut(pause) {
    pause.cut = interrupted(this.#calls())
    this.#abort({ kind: 'user' })
  }

  /** @param {{kind: string, reason?: string}} cause */
  #abort(cause) {
    this.#agent.cancel(cause, { keepInbox: true })
    // A goal's round is not a message to keep: its driver makes another.
    const taken = [...this.claimed.values()].filter(message => message.source.kind !== 'goal')
    this.claimed.clear()
    for (const message of taken.reverse()) {
      this.#pause?.known.add(message.id)
      this.#agent.inbox.prepend('next-step', message)
    }
  }

  #atRest() {
    return Promise.race([this.#agent.whenIdle(), sleep(STOP_WAIT_MS, undefined, { ref: false })])
  }

  #hasArmedGoal() {
    const goal = this.#ctx.get('goals')?.get(this.#agent)
    return goal?.phase === 'active' && goal.activation === 'armed'
  }

  async #save() {
    const [pause, record] = [this.#pause, this.record]
    if (!pause || !record) return
    pause.record = record
    await inOrder(() => writeJson(pause.file, record))
  }
}
