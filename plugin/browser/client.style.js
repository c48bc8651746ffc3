// Every colour is one of DSH's own variables, so the plugin follows its light or dark theme.
window.__ModuleLoader__.load({
  id: 'dsh-revive',
  chunk: 'client.style.js',
  factory: () => ({
    css: `
.dshr-icon { width: 16px; height: 16px; flex: none; fill: none; stroke: currentColor; stroke-width: 1.5; stroke-linecap: round; stroke-linejoin: round }
.dshr-line { display: flex; align-items: center; gap: 8px }
.dshr-grow { flex: 1; min-width: 0 }
.dshr-cut { overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.dshr-lines { white-space: pre-wrap; overflow-wrap: anywhere }
.dshr-muted { color: var(--dsw-alias-label-tertiary); font-size: 12px; overflow-wrap: anywhere }
.dshr-warning { color: var(--dsw-alias-state-warn-label); font-size: 12px }
.dshr-failed { color: var(--dsw-alias-state-error-primary) }
.dshr-done { color: var(--dsw-alias-state-success-primary) }

.dshr-button, .dshr-round, .dshr-pill, .dshr-row { font: inherit; color: var(--dsw-alias-label-primary); background: none; border: 0; cursor: pointer }
:is(.dshr-button, .dshr-round, .dshr-pill, .dshr-row):enabled:hover { background: var(--dsw-alias-interactive-bg-hover) }
:is(.dshr-button, .dshr-round, .dshr-pill):disabled { cursor: default; opacity: .3 }
.dshr-button { flex: none; height: 28px; padding: 0 12px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 14px; font-size: 13px }
.dshr-primary { border: 0; color: var(--dsw-alias-label-primary-foreground); background: var(--dsw-alias-button-primary-fill) }
.dshr-button.dshr-primary:enabled:hover { background: var(--dsw-alias-button-primary-hover) }
.dshr-round { display: grid; place-items: center; flex: none; width: 28px; height: 28px; padding: 0; border-radius: 50% }
.dshr-buttons { display: flex }
.dshr-field { box-sizing: border-box; height: 32px; padding: 0 10px; font: inherit; font-size: 13px; color: var(--dsw-alias-label-primary);
  background: none; border: 1px solid var(--dsw-alias-border-l2); border-radius: 8px }
.dshr-field:disabled { color: var(--dsw-alias-label-tertiary) }

.dshr-pill { display: flex; align-items: center; gap: 4px; flex: none; height: 22px; padding: 0 6px; border-radius: 11px; font-size: 12px;
  white-space: nowrap; color: var(--dsw-alias-label-tertiary) }
.dshr-pill .dshr-icon { width: 14px; height: 14px }
.dshr-pill[data-ready] { color: var(--dsw-alias-label-primary) }
:is(.dshr-pill[data-ready], .dshr-offer) > .dshr-icon { color: var(--dsw-alias-state-warn-primary); fill: currentColor }
.dshr-count { box-sizing: border-box; min-width: 16px; padding: 0 4px; border-radius: 8px; font-size: 11px; line-height: 16px;
  color: var(--dsw-alias-label-primary-foreground); background: var(--dsw-alias-state-business-primary) }

.dshr-card { box-sizing: border-box; display: flex; align-items: flex-start; gap: 10px; flex: none; margin: 0 auto; padding: 10px 12px 10px 16px;
  width: calc(100% - 2 * var(--dsh-composer-side-clearance, 0px)); max-width: var(--dsh-composer-card-max-width); max-height: 35vh; overflow: auto;
  font-size: 13px; line-height: 20px; color: var(--dsw-alias-label-primary); background: var(--dsw-alias-bg-layer-1);
  border: 1px solid var(--dsw-alias-border-l2); border-radius: 14px }
:is(.dshr-card, .dshr-tab) strong { font-weight: 500 }
.dshr-offer { align-items: center }
.dshr-choices { display: flex; flex-wrap: wrap; gap: 8px; margin-top: 8px }

.dshr-tab { box-sizing: border-box; display: flex; flex-direction: column; gap: 8px; height: 100%; padding: 8px 12px 0;
  font-size: 13px; line-height: 20px; color: var(--dsw-alias-label-primary) }
.dshr-scroll { flex: 1; min-height: 0; overflow: auto; padding-bottom: 12px }
.dshr-row { box-sizing: border-box; display: block; width: 100%; padding: 8px; border-radius: 10px; text-align: start }
.dshr-tag { flex: none; padding: 0 8px; border-radius: 10px; font-size: 11px; color: var(--dsw-alias-label-secondary); background: var(--dsw-alias-interactive-bg-hover) }
.dshr-tag.dshr-warning { color: var(--dsw-alias-state-warn-label); background: var(--dsw-alias-state-warn-tertiary) }
.dshr-note { margin: 8px }
.dshr-preview { display: flex; flex-direction: column; gap: 6px; padding: 8px }
.dshr-preview h3 { margin: 0; font-size: 15px; font-weight: 500; overflow-wrap: anywhere }
.dshr-preview .dshr-button { align-self: flex-start; margin-top: 6px }
:is(.dshr-preview, .dshr-settings) h4 { margin: 14px 0 0; font-size: 12px; font-weight: 500; color: var(--dsw-alias-label-tertiary) }
.dshr-entry { display: grid; grid-template-columns: 48px minmax(0, 1fr); gap: 8px }
.dshr-entry > span { font-size: 12px; color: var(--dsw-alias-label-tertiary) }
.dshr-entry[data-role=user] > span { color: var(--dsw-alias-state-business-primary) }
.dshr-entry[data-role=assistant] > span { color: var(--dsw-alias-state-success-primary) }
.dshr-entry:is([data-role=reasoning], [data-role=tool-call], [data-role=notice]) { color: var(--dsw-alias-label-tertiary) }

.dshr-settings { font-size: 14px; line-height: 22px; color: var(--dsw-alias-label-primary) }
.dshr-setting { display: flex; align-items: center; gap: 16px; padding: 10px 0; border-bottom: 1px solid var(--dsw-alias-border-l1) }
.dshr-setting .dshr-field { width: 160px }
.dshr-setting :is([type=radio], [type=checkbox]) { width: 16px; height: 16px; accent-color: var(--dsw-alias-state-business-primary) }
`,
  }),
})
