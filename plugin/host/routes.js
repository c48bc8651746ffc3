/** @import { Context } from '../types.js' */
/** @import { Gates } from './gates.js' */
/** @import { Page } from './page.js' */

/**
 * One route for the binary and one for the page. DSH checks the login and the origin of both.
 * @param {Context} ctx
 * @param {Gates} gates
 * @param {Page} page
 */
export function serveRoutes(ctx, gates, page) {
  /** @type {(name: string, answer: (body: any) => Promise<unknown>) => void} */
  const serve = (name, answer) => ctx.connection.fetch.register({
    path: `/api/dsh-revive-${name}`,
    methods: ['POST'],
    requestBody: 'buffered',
    /** @param {Request} request */
    async fetch(request) {
      try {
        return Response.json({ value: await answer(await request.json()) })
      } catch (failure) {
        const { code, message } = /** @type {Error & {code?: string}} */ (failure)
        return Response.json({ error: { code: code ?? 'plugin-fault', message } })
      }
    },
  })
  serve('gate', body => gates.operate(body))
  serve('page', body => page.answer(body))
}
