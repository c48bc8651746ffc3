// The Codex tab of the right sidebar: projects, their sessions, and one session's preview.
/** @import { Kit, PageContext, Said } from './types.js' */
/** @typedef {{insertText(text: string, at: unknown): void, captureInsertion(): unknown}} Composer */
window.__ModuleLoader__.load({
  id: 'dsh-revive',
  chunk: 'client.codex.js',
  factory: () => /** @type {(ctx: PageContext, kit: Kit) => void} */ (ctx, kit) => {
    const { React, h, say, iconButton } = kit
    const TYPING_MS = 200

    /** @type {(text: string, tone?: string) => React.ReactElement} */
    const note = (text, tone = 'dshr-muted') => h('p', { className: `dshr-note ${tone}` }, text)
    /** @type {(text: string, tone?: string) => React.ReactElement} */
    const tag = (text, tone = '') => h('span', { className: `dshr-tag ${tone}` }, text)
    /** @param {{error?: string}} answer */
    const pending = ({ error }) => error ? note(error, 'dshr-failed') : note(say('loading'))
    /** @param {unknown[]} parts */
    const facts = (...parts) => h('div', { className: 'dshr-muted' }, parts.filter(Boolean).join(' · '))

    /** @type {(key: string, onClick: () => void, title: string, tags: React.ReactNode, ...below: React.ReactNode[]) => React.ReactElement} */
    const row = (key, onClick, title, tags, ...below) => h('button', { key, type: 'button', className: 'dshr-row', onClick },
      h('div', { className: 'dshr-line' }, h('strong', { className: 'dshr-grow dshr-cut' }, title), tags), ...below)

    /** @param {any} session */
    const marks = session => h(React.Fragment, null,
      session.archived && tag(say('codex.archived')),
      session.handed_over_to && tag(say('codex.handed-over')),
      tag(session.verdict, session.unfinished ? 'dshr-warning' : ''))

    /** @param {any} session */
    const sessionFacts = session =>
      facts(session.place, session.model, say('codex.messages', { n: session.user_messages }), session.active)

    /** @param {{round: number, open: (project: any) => void}} props */
    function Projects({ round, open }) {
      const answer = kit.useAnswer('codex_projects', { round })
      if (!answer.value) return pending(answer)
      const { projects, more, note: nothingFound } = answer.value
      return h(React.Fragment, null,
        projects.map((/** @type {any} */ it) => row(it.project, () => open(it), it.name,
          it.unfinished > 0 && tag(say('codex.unfinished', { n: it.unfinished }), 'dshr-warning'),
          facts(it.place, say('codex.sessions', { n: it.sessions }), it.active))),
        nothingFound && note(nothingFound),
        more > 0 && note(say('codex.more', { n: more })))
    }

    /** @param {{round: number, query: string, project?: string, open: (id: string) => void}} props */
    function Sessions({ open, ...search }) {
      const answer = kit.useAnswer('codex_sessions', search)
      if (!answer.value) return pending(answer)
      const { sessions, more } = answer.value
      return h(React.Fragment, null,
        sessions.map((/** @type {any} */ it) => row(it.id, () => open(it.id), it.title, marks(it), sessionFacts(it))),
        sessions.length === 0 && note(say('codex.no-match')),
        more > 0 && note(say('codex.more', { n: more })))
    }

    /** @param {{round: number, id: string, composer: Composer}} props */
    function Preview({ round, id, composer }) {
      const answer = kit.useAnswer('codex_preview', { id, round })
      const [said, setSaid] = React.useState(/** @type {Said | undefined} */ (undefined))
      const [busy, setBusy] = React.useState(false)
      if (!answer.value) return pending(answer)
      const { session, goal, latest } = answer.value

      async function carryOn() {
        setBusy(true)
        const reply = await kit.ask('codex_continue', { id }).catch(kit.failure)
        if (reply.instruction) composer.insertText(reply.instruction, composer.captureInsertion())
        setSaid(reply)
        setBusy(false)
      }

      return h('div', { className: 'dshr-preview' },
        h('div', { className: 'dshr-line' }, h('h3', { className: 'dshr-grow' }, session.title), marks(session)),
        sessionFacts(session),
        session.cause && h('div', { className: 'dshr-warning' }, session.cause),
        kit.button(say('codex.continue'), carryOn, { className: 'dshr-button dshr-primary', disabled: busy }),
        said && h('div', { role: 'status', className: said.failed ? 'dshr-failed' : 'dshr-muted' }, said.message),
        goal && h(React.Fragment, null, h('h4', null, say('codex.goal')), h('div', { className: 'dshr-lines' }, goal)),
        h('h4', null, say('codex.latest')),
        ...latest.map((/** @type {any} */ entry) => h('div', { className: 'dshr-entry', 'data-role': entry.role },
          h('span', null, entry.who), h('div', { className: 'dshr-lines' }, entry.text))))
    }

    /** @param {{inputActions: Composer}} props */
    function Tab({ inputActions }) {
      kit.useSay()
      const [typed, setTyped] = React.useState('')
      const [query, setQuery] = React.useState('')
      const [project, setProject] = React.useState(/** @type {{project: string, name: string} | undefined} */ (undefined))
      const [id, setId] = React.useState('')
      const [round, setRound] = React.useState(0)
      React.useEffect(() => {
        const timer = setTimeout(() => setQuery(typed.trim()), TYPING_MS)
        return () => clearTimeout(timer)
      }, [typed])
      /** @param {React.ChangeEvent<HTMLInputElement>} event */
      const onChange = event => {
        setTyped(event.target.value)
        setId('')
      }
      const body = id ? h(Preview, { round, id, composer: inputActions })
        : project || query ? h(Sessions, { round, query, project: project?.project, open: setId })
          : h(Projects, { round, open: setProject })
      return h('div', { className: 'dshr-tab' },
        h('div', { className: 'dshr-line' },
          (id || project) && iconButton('back', say('codex.back'), () => id ? setId('') : setProject(undefined)),
          project && h('strong', { className: 'dshr-cut' }, project.name),
          h('input', { type: 'search', className: 'dshr-field dshr-grow', placeholder: say('codex.search'), value: typed, onChange }),
          iconButton('refresh', say('codex.refresh'), () => setRound(round + 1))),
        h('div', { className: 'dshr-scroll' }, body))
    }

    ctx.inject(['sidebarRightTabs'], side => {
      const title = () => 'Codex'
      const guide = [{ id: 'dsh-revive', order: 50, title, description: () => say('codex.about') }]
      side.effect(() => side.sidebarRightTabs.register({ id: 'dsh-revive', kind: 'dsh-revive-codex', title, guide }))
      kit.fill(side, 'sidebar.right.pane.tab', { key: 'dsh-revive' }, Tab)
    })
  },
})
