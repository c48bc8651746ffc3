/** @type {Record<string, string>} */
const TYPES = {
  binary: 'string',
  resumePrompt: 'string',
  autoReviveOnStartup: 'boolean',
  startupDelayMs: 'number',
  scanTtlMs: 'number',
  pauseMode: 'string',
}

/** The options of the plugin's row, as a Standard Schema. The binary judges their values. */
export const Config = {
  '~standard': {
    version: 1,
    vendor: 'dsh-revive',
    /** @param {Record<string, unknown> | undefined} row */
    validate(row) {
      const value = { ...row }
      const issues = Object.keys(value).filter(key => typeof value[key] !== TYPES[key]).map(key => ({
        path: [key],
        message: key in TYPES ? `expected a ${TYPES[key]}` : `expected one of ${Object.keys(TYPES).join(', ')}`,
      }))
      return issues.length > 0 ? { issues } : { value }
    },
  },
}
