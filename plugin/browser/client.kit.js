// What the views share: requests, words, small stores and controls.
/** @import { Kit, PageContext } from './types.js' */
window.__ModuleLoader__.load({
  id: 'dsh-revive',
  chunk: 'client.kit.js',
  factory(require) {
    const React = require('react')
    /** @type {Kit['h']} */
    const h = React.createElement
    const RETRY_MS = 5000
    /** @type {Record<string, string>} */
    const ICONS = {
      pause: 'M5.5 3.5v9M10.5 3.5v9',
      resume: 'M5 3.2v9.6L12.6 8z',
      cancel: 'M4 4h8v8H4z',
      bolt: 'M9 1.8 3.6 9h4L7 14.2 12.4 7h-4z',
      close: 'm4 4 8 8M12 4l-8 8',
      back: 'M10 3 5 8l5 5',
      refresh: 'M13 8a5 5 0 1 1-1.6-3.7M12 1.8v3H9',
    }

    /** @type {Kit['store']} */
    function store(value) {
      const changes = new EventTarget()
      /** @param {() => void} listener */
      const subscribe = listener => {
        changes.addEventListener('change', listener)
        return () => changes.removeEventListener('change', listener)
      }
      return {
        get: () => value,
        use: () => React.useSyncExternalStore(subscribe, () => value),
        set(next) {
          value = next
          changes.dispatchEvent(new Event('change'))
        },
      }
    }

    /** @type {Kit['poll']} */
    function poll(look) {
      let [timer, isLooking, isOver] = [0, false, false]
      async function run() {
        if (document.hidden || isLooking) return
        clearTimeout(timer)
        isLooking = true
        const wait = await look().catch(() => RETRY_MS)
        isLooking = false
        if (!isOver && wait !== Infinity) timer = window.setTimeout(run, Math.min(wait, 2 ** 31 - 1))
      }
      document.addEventListener('visibilitychange', run)
      run()
      return () => {
        isOver = true
        clearTimeout(timer)
        document.removeEventListener('visibilitychange', run)
      }
    }

    /** @type {Kit['icon']} */
    const icon = name => h('svg', { className: 'dshr-icon', viewBox: '0 0 16 16', 'aria-hidden': true }, h('path', { d: ICONS[name] }))
    /** @type {Kit['button']} */
    const button = (label, onClick, props) => h('button', { type: 'button', className: 'dshr-button', onClick, ...props }, label)

    /** @type {(ctx: PageContext) => Kit} */
    return ctx => {
      const language = store('')
      const words = store(/** @type {Record<string, string> | undefined} */ (undefined))

      /** @type {Kit['ask']} */
      async function ask(name, details) {
        const body = JSON.stringify({ ...details, ask: name, language: language.get() })
        const reply = await fetch('api/dsh-revive-page', { method: 'POST', body })
        if (!reply.ok) throw new Error(`${reply.status} ${reply.statusText}`)
        const { value, error } = await reply.json()
        if (error) throw new Error(error.message)
        return value
      }

      /** @type {Kit['say']} */
      function say(key, values = {}) {
        const all = words.get() ?? {}
        const sentence = all[key] ?? all[`${key}.${values.n === 1 ? 'one' : 'many'}`] ?? ''
        return sentence.replace(/%\{(\w+)\}/g, (_, name) => String(values[name]))
      }

      // DSH keeps this attribute at the language that it shows.
      ctx.effect(() => {
        let stop = () => {}
        const follow = () => {
          const shown = document.documentElement.lang.startsWith('zh') ? 'zh' : 'en'
          language.set(shown)
          stop()
          stop = poll(async () => {
            const given = await ask('words')
            if (language.get() === shown) words.set(given)
            return Infinity
          })
        }
        const observer = new MutationObserver(follow)
        observer.observe(document.documentElement, { attributeFilter: ['lang'] })
        follow()
        return () => {
          observer.disconnect()
          stop()
        }
      })

      return {
        React, h, ask, store, language, say, poll, icon, button,
        useSay: () => words.use() && say,
        useAnswer(name, details) {
          const key = JSON.stringify([name, details, language.use()])
          const [answer, setAnswer] = React.useState({})
          React.useEffect(() => {
            let isCurrent = true
            ask(name, details).then(value => ({ value }), error => ({ error: error.message })).then(got => isCurrent && setAnswer(got))
            return () => { isCurrent = false }
          }, [key])
          return answer
        },
        fill: (scope, name, options, component) => scope.slots.inject(name, () => scope.slots.register({ name, ...options }, component)),
        iconButton: (name, label, onClick, props) =>
          button(icon(name), onClick, { className: 'dshr-round', title: label, 'aria-label': label, ...props }),
        failure: ({ message }) => ({ message, failed: true }),
      }
    }
  },
})
