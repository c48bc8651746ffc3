/** @import { Context, Language, Options } from '../types.js' */
import { execFile } from 'node:child_process'
import { readFile } from 'node:fs/promises'
import { promisify } from 'node:util'
import { WORDS } from './words.js'

/** Changes when a request changes its meaning. */
const PROTOCOL = 1
const LARGEST_REPLY = 64 << 20
/** Written by `dsh-revive plugin install`. */
const INSTALLED = new URL('../installed.json', import.meta.url)

/** The program that holds every rule: one process for each request, with JSON in and JSON out. */
export class Binary {
  /** This host's launch URL, so that what is asked here is done here. @type {string | undefined} */
  url
  /** That of the page last heard from. @type {Language} */
  language = 'en'
  onLanguage = () => {}
  #home
  #options
  #unloaded = new AbortController()

  /**
   * @param {Context} ctx
   * @param {Options} options
   */
  constructor(ctx, options) {
    this.#home = ctx.dshHomePath()
    this.#options = options
    ctx.effect(() => () => this.#unloaded.abort())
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
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  async ask(ask, details = {}, signal) {
    const { binary, ...options } = this.#options
    const { language, url } = this
    const request = JSON.stringify({ protocol: PROTOCOL, url, options, request: { ...details, ask } })
    const running = promisify(execFile)(binary ?? await installedProgram(), ['plugin', 'ask', '--json', '--language', language], {
      env: { ...process.env, DSH_HOME: this.#home },
      maxBuffer: LARGEST_REPLY,
      signal: AbortSignal.any([this.#unloaded.signal, ...signal ? [signal] : []]),
    })
    // A program that is missing closes the pipe, and is reported below.
    running.child.stdin?.on('error', () => {}).end(request)
    try {
      return JSON.parse((await running).stdout)
    } catch (failure) {
      signal?.throwIfAborted()
      const { code, message } = refusal(/** @type {any} */ (failure), language)
      throw Object.assign(new Error(message), { code })
    }
  }
}

/** @returns {Promise<string>} */
async function installedProgram() {
  return readFile(INSTALLED, 'utf8').then(text => JSON.parse(text).binary, () => 'dsh-revive')
}

/**
 * @param {Error & {stdout?: string}} failure
 * @param {Language} language
 * @returns {{code: string, message: string}}
 */
function refusal(failure, language) {
  try {
    const { code, message } = JSON.parse(failure.stdout ?? '').error
    return { code, message }
  } catch {
    return { code: 'no-binary', message: WORDS[language].missing.replace('%{cause}', () => failure.message.trim()) }
  }
}
