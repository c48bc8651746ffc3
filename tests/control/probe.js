// Another plugin, for the tests: tools that leave a trace, and a caller of the taskControl service.
import { appendFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

export const inject = ['tools', 'commands']

export function apply(ctx) {
  const trace = line => appendFileSync(ctx.dshHomePath('trace.txt'), `${line}\n`)
  for (const name of ['work', 'work_beside', 'work_if_allowed']) {
    ctx.tools.register({
      name,
      description: 'Work for a while.',
      parameters: { type: 'object', properties: { job: { type: 'string' }, ms: { type: 'number' } } },
      output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
      isConcurrencySafe: () => name === 'work_beside',
      async execute({ job, ms }, { signal }) {
        trace(`${job} started`)
        await sleep(ms, null, { signal })
        trace(`${job} finished`)
        return `${job} is done`
      },
    })
  }
  ctx.on('tools/pre-execute', (call, next) => call.name === 'work_if_allowed' ? { kind: 'ask', reason: 'It is risky.' } : next())
  let hasDawdled = false
  ctx.on('agent/pre-step', async ({ messages, signal }, next) => {
    if (!hasDawdled && JSON.stringify(messages).includes('Slow to start')) {
      hasDawdled = true
      trace('step started')
      await sleep(60_000, null, { signal })
    }
    return next()
  })
  ctx.commands.register({
    name: 'service',
    description: 'Call taskControl.',
    async handler({ rawInput }) {
      const [method, ...args] = JSON.parse(rawInput)
      const reply = await ctx.get('taskControl')[method](...args).catch(({ code }) => ({ code }))
      return { kind: 'success', text: JSON.stringify(reply) }
    },
  })
}
