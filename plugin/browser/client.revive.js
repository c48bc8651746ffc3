// The button that revives every ready session, and the card that reports how that went.
/** @import { Kit, PageContext, Said } from './types.js' */
window.__ModuleLoader__.load({
  id: 'dsh-revive',
  chunk: 'client.revive.js',
  factory: () => /** @type {(ctx: PageContext, kit: Kit) => void} */ (ctx, kit) => {
    const { h, ask, button, icon, iconButton } = kit
    /** However small `scanTtlMs` is, a page that is only open must not keep the machine busy. */
    const SHORTEST_WAIT_MS = 1000
    /** The host answers from memory, and forgets its count when a setting changes. */
    const LONGEST_WAIT_MS = 3000
    const badge = kit.store(/** @type {{count?: number, names?: string[], error?: string}} */ ({}))
    const isReviving = kit.store(false)
    const report = kit.store(/** @type {Said | undefined} */ (undefined))

    async function count() {
      const { ttl_ms = LONGEST_WAIT_MS, ...counted } = await ask('badge').catch(error => ({ error: error.message }))
      badge.set(counted)
      return Math.min(Math.max(ttl_ms, SHORTEST_WAIT_MS), LONGEST_WAIT_MS)
    }

    async function revive() {
      isReviving.set(true)
      const said = await ask('revive').catch(kit.failure)
      // The report waits for the count, or the button beside it would still offer those sessions.
      await count()
      isReviving.set(false)
      report.set(said)
    }

    function Button() {
      const say = kit.useSay()
      const [{ count: n, names = [], error }, busy] = [badge.use(), isReviving.use()]
      const hint = error ?? [say?.(n ? 'ready' : 'none-ready', { n: n ?? 0 }), ...names].join('\n')
      return h('button', { type: 'button', className: 'dshr-pill', 'data-ready': n ? '' : undefined, title: hint, disabled: busy, onClick: revive },
        icon('bolt'),
        say?.(busy ? 'reviving' : 'revive') ?? 'dsh-revive',
        (error || Boolean(n)) && h('span', { className: 'dshr-count' }, error ? '!' : n))
    }

    /**
     * A new session has nothing under its composer, and is where DSH opens after a crash.
     * @param {{session?: {blank?: boolean}}} props
     */
    function Card({ session }) {
      const say = kit.useSay()
      const [said, { count: n }, busy] = [report.use(), badge.use(), isReviving.use()]
      if (said) {
        const [heading, ...lines] = said.message.split('\n')
        return h('div', { className: 'dshr-card', role: 'status' },
          h('div', { className: 'dshr-grow' },
            h('strong', { className: said.failed ? 'dshr-failed' : undefined }, heading),
            h('div', { className: 'dshr-muted dshr-lines' }, lines.join('\n'))),
          iconButton('close', say?.('dismiss') ?? '×', () => report.set(undefined)))
      }
      if (!say || !n || !session?.blank) return null
      return h('div', { className: 'dshr-card dshr-offer' },
        icon('bolt'), h('span', { className: 'dshr-grow' }, say('ready', { n })),
        button(say(busy ? 'reviving' : 'revive'), revive, { className: 'dshr-button dshr-primary', disabled: busy }))
    }

    ctx.effect(() => kit.poll(count))
    kit.fill(ctx, 'conversation.composer.dock', { id: 'dsh-revive', order: -10 }, Button)
    kit.fill(ctx, 'conversation.input.dock', { id: 'dsh-revive-report', order: -20 }, Card)
  },
})
