// Another plugin, for the tests: tools that leave a trace, and a caller of the taskControl service.
import { appendFileSync } from 'node:fs'
import { performance } from 'node:perf_hooks'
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
  ctx.on('tools/pre-execute', async (call, next) => {
    if (call.arguments.job === 'slow-to-check') {
      trace('check started')
      await sleep(1500)
    }
    return call.name === 'work_if_allowed' ? { kind: 'ask', reason: 'It is risky.' } : next()
  })
  let hasDawdled = false
  ctx.on('agent/pre-step', async ({ messages, signal }, next) => {
    if (!hasDawdled && JSON.stringify(messages).includes('Slow to start')) {
      hasDawdled = true
      trace('step started')
      await sleep(60_000, null, { signal })
    }
    return next()
  })
  let [ticked, longestStall, ticker] = [0, 0, undefined]
  ctx.commands.register({
    name: 'stall',
    description: 'The longest that the event loop has stood still since the last call, in ms.',
    handler() {
      const text = longestStall.toFixed(1)
      ;[ticked, longestStall] = [performance.now(), 0]
      ticker ??= setInterval(() => { [ticked, longestStall] = [performance.now(), Math.max(longestStall, performance.now() - ticked)] }, 1).unref()
      return { kind: 'success', text }
    },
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
