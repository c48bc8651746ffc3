/** @import { Context } from '../types.js' */
import { rm } from 'node:fs/promises'
import { inOrder, writeJson } from './files.js'
import { warn } from './guarded.js'

/**
 * Tells dsh-revive how to log in to this host, and which copy of the plugin it runs.
 * @param {Context} ctx
 * @param {string} url
 * @param {string} folder
 */
export function announce(ctx, url, folder) {
  const file = ctx.dshHomePath('dsh-revive', 'hosts', `${process.pid}.json`)
  /** @param {() => Promise<void>} change */
  const attempt = change => inOrder(change).catch(error => warn(ctx, error))
  ctx.effect(() => {
    attempt(() => writeJson(file, { format: 1, pid: process.pid, url, folder }))
    return () => attempt(() => rm(file, { force: true }))
  })
}
