/** @import { Binary } from './binary.js' */
/** @import { Context, Language } from '../types.js' */
import { stat } from 'node:fs/promises'

/** States remembered at once. A page shows one session at a time. */
const MOST_STATES = 64

/** Passes the page's requests to the binary. Pages poll two of them, so those answers are kept. */
export class Page {
  /** @type {{reply: Promise<any>, until: number} | undefined} */
  #badge
  /** @type {Map<string, {reply: any, stamp: string}>} */
  #states = new Map()
  #saving = Promise.resolve()
  #ctx
  #binary

  /**
   * @param {Context} ctx
   * @param {Binary} binary
   */
  constructor(ctx, binary) {
    this.#ctx = ctx
    this.#binary = binary
    // A turn that starts or ends here may be one session fewer or more to revive.
    ctx.on('agent/status', () => { this.#badge = undefined })
  }

  /** @param {{ask: string, language: string, id: string}} request */
  async answer({ ask, language: shown, ...details }) {
    const language = shown === 'zh' ? 'zh' : 'en'
    if (ask === 'badge') return this.#count(language)
    if (ask === 'state') return this.#state(details.id, language)
    if (ask === 'words') this.#binary.speak(language)
    const passOn = () => this.#binary.ask(ask, details, { language })
    try {
      // Two saves at once would each overwrite the other's change.
      return await (ask === 'save_settings' ? this.#saving = this.#saving.then(passOn, passOn) : passOn())
    } finally {
      if (ask === 'revive' || ask === 'save_settings') this.#badge = undefined
    }
  }

  /**
   * However many pages ask, one scan serves them all until it is as old as `scanTtlMs`.
   * @param {Language} language
   */
  async #count(language) {
    if (!this.#badge || Date.now() >= this.#badge.until) {
      const began = Date.now()
      const badge = this.#badge = { reply: this.#binary.ask('badge', {}, { language }), until: Infinity }
      badge.reply.then(({ ttl_ms }) => { badge.until = began + ttl_ms }, () => { badge.until = 0 })
    }
    const badge = this.#badge
    return { ...await badge.reply, ttl_ms: Math.max(0, badge.until - Date.now()) }
  }

  /**
   * A state changes only with the agent's status or its pause record.
   * @param {string} id
   * @param {Language} language
   */
  async #state(id, language) {
    const key = `${language} ${id}`
    const known = this.#states.get(key)
    const record = known && await stat(known.reply.record).then(file => `${file.ino} ${file.mtimeMs}`, () => 'none')
    const stamp = `${this.#ctx.agents.get(id)?.status} ${record}`
    if (known?.stamp === stamp) return known.reply
    const reply = await this.#binary.ask('state', { id }, { language })
    if (this.#states.size >= MOST_STATES) this.#states.clear()
    this.#states.set(key, { reply, stamp })
    return reply
  }
}
