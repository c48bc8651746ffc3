import js from '@eslint/js'
import globals from 'globals'

export default [
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error', 'no-shadow': 'error', 'no-implied-eval': 'error' } },
  { ignores: ['plugin/browser/**'], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ['plugin/browser/**'], languageOptions: { sourceType: 'script', globals: globals.browser } },
]
