/** @import { Context } from '../types.js' */

/** @type {(ctx: Context, error: unknown) => void} */
export const warn = (ctx, error) => ctx.logger.warn(`dsh-revive: ${String(error)}`)

/**
 * Keeps a fault of ours, or a name that another plugin owns, from taking anything else down.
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
    warn(ctx, error)
  }
  return () => { if (typeof undo === 'function') undo() }
}
