// The host half. It imports only Node's own modules, so it loads from any folder.
/** @import { Context, Options } from './types.js' */
import { Binary } from './host/binary.js'
import { offerCommands } from './host/commands.js'
import { announce } from './host/discovery.js'
import { Gates } from './host/gates.js'
import { guarded, warn } from './host/guarded.js'
import { Page } from './host/page.js'
import { serveRoutes } from './host/routes.js'
import { taskControl } from './host/service.js'
import { offerTools } from './host/tools.js'

export { Config } from './host/options.js'
export const name = 'dsh-revive'
export const inject = ['agents']

/** Outlives a reload of the plugin, which is no start-up. */
const STARTED = Symbol.for('dsh-revive.started')

/**
 * @param {Context} ctx
 * @param {Options} options
 */
export function apply(ctx, options) {
  const binary = new Binary(ctx, options)
  const gates = new Gates(ctx)
  guarded(ctx, () => ctx.provide('taskControl', taskControl(binary)))
  ctx.inject(['commands'], scope => offerCommands(scope, binary))
  ctx.inject(['tools'], scope => offerTools(scope, binary))
  // Only the web profile has these.
  ctx.inject(['connection', 'webServer'], web => guarded(web, () => {
    binary.url = web.connection.authenticatedUrl(web.webServer.getOrigin())
    serveRoutes(web, gates, new Page(web, binary))
    announce(web, binary.url, import.meta.dirname)
    if (Reflect.has(process, STARTED)) return
    Reflect.set(process, STARTED, true)
    binary.ask('startup').catch(error => warn(web, error))
  }))
}
