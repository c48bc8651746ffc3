/** @import { Binary } from './binary.js' */
/** @import { Agent, Context } from '../types.js' */
import { guarded } from './guarded.js'
import { WORDS } from './words.js'

const HINTS = /** @type {const} */ ([
  ['revive', '[list | <id>]'],
  ['resume', '[list | confirm rerun | confirm skip]'],
  ['pause', '[safe wait | safe stop | force]'],
  ['cancel', undefined],
])

/**
 * The slash commands. The binary reads what follows the name.
 * @param {Context} ctx
 * @param {Binary} binary
 */
export function offerCommands(ctx, binary) {
  const register = () => HINTS.map(([name, hint]) => guarded(ctx, () => ctx.commands.register({
    name,
    description: WORDS[binary.language][name],
    ...hint && { input: { hint } },
    /** @param {{agent: Agent, rawInput: string}} typed */
    handler: ({ agent, rawInput }) => binary.ask('command', { name, id: agent.id, input: rawInput }).then(
      ({ message, failed }) => ({ kind: failed ? 'error' : 'success', text: message }),
      error => ({ kind: 'error', text: error.message }),
    ),
  })))
  let registered = register()
  binary.onLanguage = () => {
    registered.forEach(undo => undo())
    registered = register()
  }
  ctx.effect(() => () => { binary.onLanguage = () => {} })
}
