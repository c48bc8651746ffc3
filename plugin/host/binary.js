/** @import { Context, Language, Options } from '../types.js' */
import { readFile } from 'node:fs/promises'
import { Relay } from './relay.js'
import { WORDS } from './words.js'

/** Changes when a request changes its meaning. */
const PROTOCOL = 1
/** Written by `dsh-revive plugin install`. */
const INSTALLED = new URL('../installed.json', import.meta.url)

/** The program that holds every rule: one process for each request, with JSON in and JSON out. */
export class Binary {
  /** This host's launch URL, so that what is asked here is done here. @type {string | undefined} */
  url
  /** For slash commands, which do not say: that of the page that was opened last. @type {Language} */
  language = 'en'
  onLanguage = () => {}
  #home
  #options
  /** @type {Relay | undefined} */
  #relay

  /**
   * @param {Context} ctx
   * @param {Options} options
   */
  constructor(ctx, options) {
    this.#home = ctx.dshHomePath()
    this.#options = options
    ctx.effect(() => () => this.#relay?.close())
  }

  /** @param {Language} language */
  speak(language) {
    if (language === this.language) return
    this.language = language
    this.onLanguage()
  }

  /**
   * Rejects with an error that has the binary's `code`.
   * @param {string} ask
   * @param {object} [details]
   * @param {{signal?: AbortSignal, language?: Language}} [how]
   * @returns {Promise<any>}
   */
  async ask(ask, details = {}, { signal, language = this.language } = {}) {
    const { binary, ...options } = this.#options
    const request = JSON.stringify({ protocol: PROTOCOL, url: this.url, options, request: { ...details, ask } })
    const program = binary ?? await installedProgram()
    if (!this.#relay?.isAlive) this.#relay = new Relay(program, this.#home)
    const { output = '', fault } = await this.#relay.run({ program, language, request }, signal)
    if (fault === undefined) return JSON.parse(output)
    const { code, message } = refusal(output, fault, language)
    throw Object.assign(new Error(message), { code })
  }
}

/** @returns {Promise<string>} */
async function installedProgram() {
  return readFile(INSTALLED, 'utf8').then(text => JSON.parse(text).binary, () => 'dsh-revive')
}

/**
 * @param {string} output
 * @param {string} fault
 * @param {Language} language
 * @returns {{code: string, message: string}}
 */
function refusal(output, fault, language) {
  try {
    const { code, message } = JSON.parse(output).error
    return { code, message }
  } catch {
    return { code: 'no-binary', message: WORDS[language].missing.replace('%{cause}', () => fault) }
  }
}
