/** @import { Context } from '../types.js' */

/**
 * Runs one registration. Another plugin may own the name, and losing a name beats losing the rest.
 * @param {Context} ctx
 * @param {() => unknown} register
 * @returns {() => void} what undoes it
 */
export function guarded(ctx, register) {
  /** @type {unknown} */
  let undo
  try {
    undo = register()
  } catch (error) {
    ctx.logger.warn(`dsh-revive: ${String(error)}`)
  }
  return () => { if (typeof undo === 'function') undo() }
}
