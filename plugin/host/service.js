/** @import { Binary } from './binary.js' */
/** @import { Choice } from '../types.js' */

/**
 * The service for other plugins. Each method gives a promise of what `--json` prints for it.
 * @param {Binary} binary
 */
export function taskControl(binary) {
  return {
    /** @type {(id: string, options?: {mode?: string, reason?: string}) => Promise<object>} */
    pause: (id, { mode, reason } = {}) => binary.ask('pause', { id, mode: mode === 'safe' ? `safe ${reason ?? 'wait'}` : mode }),
    /** @type {(id: string, options?: {choice?: Choice}) => Promise<object>} */
    resume: (id, { choice } = {}) => binary.ask('resume', { id, choice }),
    /** @param {string} id */
    cancel: id => binary.ask('cancel', { id }),
    /** @param {string} id */
    state: id => binary.ask('state', { id }),
  }
}
