// The browser half. DSH replaces its whole page if this throws or asks for a service that is
// missing, so it asks only for slots, and everything else is loaded where a fault can be caught.
window.__ModuleLoader__.load({
  id: 'dsh-revive',
  factory(require) {
    /** @param {import('./types.js').PageContext} ctx */
    async function mount(ctx) {
      const parts = ['kit', 'style', 'task', 'revive', 'codex', 'settings']
      const [makeKit, style, ...views] = await Promise.all(parts.map(part => require.async(`./client.${part}.js`)))
      ctx.effect(() => {
        const sheet = document.head.appendChild(Object.assign(document.createElement('style'), { textContent: style.css }))
        return () => sheet.remove()
      })
      const kit = makeKit(ctx)
      views.forEach(view => view(ctx, kit))
    }

    return {
      inject: ['slots'],
      /** @param {import('./types.js').PageContext} ctx */
      apply(ctx) {
        mount(ctx).catch(error => console.warn('dsh-revive:', error))
      },
    }
  },
})
