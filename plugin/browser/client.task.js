// The pause, resume and cancel buttons in the composer, and the card above it that explains a pause.
/** @import { Kit, PageContext, Store } from './types.js' */
/** @typedef {{state?: any, busy?: string, choosing?: boolean, error?: string}} Task */
window.__ModuleLoader__.load({
  id: 'dsh-revive',
  chunk: 'client.task.js',
  factory: () => /** @type {(ctx: PageContext, kit: Kit) => void} */ (ctx, kit) => {
    const { React, h, ask, button, iconButton } = kit
    /** The host answers from memory unless something has changed. */
    const POLL_MS = 500
    /** @type {Map<string, Store<Task>>} */
    const tasks = new Map()

    /** @param {string} id */
    function taskOf(id) {
      const task = tasks.get(id) ?? kit.store(/** @type {Task} */ ({}))
      tasks.set(id, task)
      return task
    }

    /** @type {(id: string, change: Task) => void} */
    const update = (id, change) => taskOf(id).set({ ...taskOf(id).get(), ...change })

    /** @param {string} id */
    async function refresh(id) {
      const state = await ask('state', { id })
      if (JSON.stringify(state) !== JSON.stringify(taskOf(id).get().state)) update(id, { state, ...!state.paused && { choosing: false } })
    }

    /** @type {(id: string, verb: string, details?: object) => Promise<void>} */
    async function act(id, verb, details) {
      update(id, { busy: verb, choosing: false, error: undefined })
      try {
        const reply = await ask(verb, { id, ...details })
        await refresh(id)
        update(id, { busy: undefined, choosing: reply.resumed === false })
      } catch (error) {
        update(id, { busy: undefined, error: /** @type {Error} */ (error).message })
      }
    }

    /** @param {{sessionId?: string}} props */
    function Buttons({ sessionId: id = '' }) {
      const say = kit.useSay()
      const { state, busy } = taskOf(id).use()
      React.useEffect(() => id && say ? kit.poll(() => refresh(id).then(() => POLL_MS)) : undefined, [id, say])
      if (!say) return null
      const isRunning = state?.status === 'running'
      // A resume lasts until the model answers, and must not keep anyone from stopping it.
      const applies = {
        pause: isRunning && !state.paused,
        resume: state?.paused && state.pause.stage !== 'stopping',
        cancel: isRunning || state?.paused,
      }
      return h('span', { className: 'dshr-buttons' }, ...Object.entries(applies).map(([verb, enabled]) =>
        iconButton(verb, say(verb), () => act(id, verb), { disabled: !enabled || busy === verb })))
    }

    /** @param {{sessionId?: string}} props */
    function Card({ sessionId: id = '' }) {
      const say = kit.useSay()
      const { state, choosing, error } = taskOf(id).use()
      if (!say || !(state?.paused || error)) return null
      const { stage, headline, tools = [], warning } = state?.pause ?? {}
      /** @param {string} choice */
      const choose = choice => button(say(choice), () => act(id, 'resume', { choice }))
      return h('div', { className: 'dshr-card', role: 'status' },
        h('div', { className: 'dshr-grow' },
          headline && h('strong', null, headline),
          ...tools.map((/** @type {{text: string}} */ tool) => h('div', { className: 'dshr-muted' }, tool.text)),
          warning && h('div', { className: 'dshr-warning' }, warning),
          error && h('div', { className: 'dshr-failed' }, error),
          choosing && h('div', { className: 'dshr-choices' },
            choose('rerun'), choose('skip'), button(say('stay'), () => update(id, { choosing: false })))),
        stage === 'pausing' && button(say('force'), () => act(id, 'pause', { mode: 'force' })),
        error && iconButton('close', say('dismiss'), () => update(id, { error: undefined })))
    }

    kit.fill(ctx, 'conversation.input.right', { id: 'dsh-revive' }, Buttons)
    kit.fill(ctx, 'conversation.input.dock', { id: 'dsh-revive-task', order: -10 }, Card)
  },
})
