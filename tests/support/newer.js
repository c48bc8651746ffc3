// Stands in for a newer DSH: it knows one more required event type, and logs it with each step.
export const name = 'newer'

export async function apply(ctx) {
  const { KNOWN_SESSION_EVENT_TYPES } = await ctx.get('loader').import('@deepseek-ai/dsh-session')
  KNOWN_SESSION_EVENT_TYPES.add('zeta/mode')
  ctx.on('agent/pre-step', ({ agent }, next) => {
    agent.session.append('zeta/mode', { mode: 'new' })
    return next()
  })
}
