// Our page in DSH's settings. Each change is saved as it is made.
/** @import { Kit, PageContext, Said } from './types.js' */
window.__ModuleLoader__.load({
  id: 'dsh-revive',
  chunk: 'client.settings.js',
  factory: () => /** @type {(ctx: PageContext, kit: Kit) => void} */ (ctx, kit) => {
    const { React, h, say } = kit
    const MODES = ['safe-wait', 'safe-stop', 'force']
    /** @typedef {React.SyntheticEvent<HTMLInputElement> & {key?: string}} FieldEvent */

    function Settings() {
      kit.useSay()
      const loaded = kit.useAnswer('settings', {})
      const [changed, setChanged] = React.useState({})
      const [said, setSaid] = React.useState(/** @type {Said | undefined} */ (undefined))
      if (!loaded.value) return h('p', { className: loaded.error ? 'dshr-failed' : 'dshr-muted' }, loaded.error ?? say('loading'))
      const { row, file } = loaded.value
      const values = { ...loaded.value.values, ...changed }
      /** @param {string} key */
      const isFixed = key => row[key] !== null

      /** @type {(key: string, value: unknown) => Promise<void>} */
      async function save(key, value) {
        if (value === values[key]) return
        setChanged(before => ({ ...before, [key]: value }))
        try {
          await kit.ask('save_settings', { settings: { [key]: value } })
          setSaid({ message: say('settings.saved') })
        } catch (error) {
          setChanged(before => ({ ...before, [key]: values[key] }))
          setSaid(kit.failure(/** @type {Error} */ (error)))
        }
      }

      /** @type {(words: string, fixed: boolean, input: object) => React.ReactElement} */
      const line = (words, fixed, input) => h('label', { className: 'dshr-setting' },
        h('span', { className: 'dshr-grow' }, say(`settings.${words}`),
          h('div', { className: 'dshr-muted' }, say(fixed ? 'settings.on-row' : `settings.${words}-hint`))),
        h('input', { disabled: fixed, ...input }))

      /** @type {(key: string, type: 'text' | 'number') => React.ReactElement} */
      const typed = (key, type) => line(key, isFixed(key), {
        type, className: 'dshr-field', defaultValue: values[key],
        ...type === 'number' && { min: 0, max: 2 ** 32 - 1, required: true },
        /** @param {FieldEvent} event */
        onBlur: ({ currentTarget: field }) => field.reportValidity() && save(key, type === 'number' ? field.valueAsNumber : field.value),
        /** @param {FieldEvent} event */
        onKeyUp: event => event.key === 'Enter' && event.currentTarget.blur(),
      })

      const auto = 'autoReviveOnStartup'
      return h('div', { className: 'dshr-settings' },
        h('div', { role: 'radiogroup', 'aria-label': say('settings.pause-mode') },
          h('h4', null, say('settings.pause-mode')),
          ...MODES.map(mode => line(mode, isFixed('pauseMode'),
            { type: 'radio', name: 'dshr-mode', checked: values.pauseMode === mode, onChange: () => save('pauseMode', mode) }))),
        h('h4', null, say('revive')),
        typed('resumePrompt', 'text'),
        line(auto, isFixed(auto), { type: 'checkbox', checked: values[auto], onChange: () => save(auto, !values[auto]) }),
        typed('startupDelayMs', 'number'),
        typed('scanTtlMs', 'number'),
        h('p', { className: 'dshr-muted' }, say('settings.file', { path: file }), ' ',
          said && h('span', { role: 'status', className: said.failed ? 'dshr-failed' : 'dshr-done' }, said.message)))
    }

    kit.fill(ctx, 'settings.section', { id: 'dsh-revive', order: 50, label: 'dsh-revive' }, Settings)
  },
})
