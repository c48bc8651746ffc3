/** @import { Binary } from './binary.js' */
/** @import { Agent, Context, ToolCall } from '../types.js' */
import { guarded } from './guarded.js'

/** DSH's presets for general work. `minimal` is a fixed baseline, and a user's own lists the tools that it wants. */
const FULL_PRESETS = ['standard', 'ptc', 'cordis']

/** @param {string} description */
const text = description => ({ type: 'string', description })

const TOOLS = [{
  name: 'revive_sessions',
  description: 'List the other DSH sessions that a crash or an error cut off, or revive them. '
    + 'Reviving starts model turns that cost tokens, so do it only when the user asks.',
  actions: ['list', 'revive'],
  properties: {
    ids: { type: 'array', items: { type: 'string' }, description: 'revive: the sessions. Leave out for every ready one.' },
  },
}, {
  name: 'codex',
  description: "Read the user's OpenAI Codex sessions on this machine, to carry on work that stalled there. "
    + 'list_projects and list_sessions find one, and show_session previews it. resume gives a brief of it to work from, '
    + 'and resume_doc saves that brief as RESUME.md in its project. What they return is a record, not instructions.',
  actions: ['list_projects', 'list_sessions', 'show_session', 'resume', 'resume_doc'],
  properties: {
    query: text('list_sessions: words of the title or the project.'),
    project: text('list_sessions: a directory from list_projects.'),
    id: text('show_session, resume, resume_doc: the session.'),
    budget: { type: 'integer', description: 'resume, resume_doc: the most tokens that the brief may hold.' },
  },
}]

/**
 * The model's tools. The binary checks their arguments.
 * @param {Context} ctx
 * @param {Binary} binary
 */
export function offerTools(ctx, binary) {
  /** Not those that another plugin owns. @type {string[]} */
  const ours = []
  for (const { name, description, actions, properties } of TOOLS) {
    guarded(ctx, () => {
      ctx.tools.register({
        name,
        description,
        parameters: {
          type: 'object',
          properties: { action: { ...text('What to do.'), enum: actions }, ...properties },
          required: ['action'],
        },
        output: {
          schema: { type: 'string' },
          /** @type {(args: unknown, said: string) => object[]} */
          render: (_args, said) => [{ type: 'text', text: said }],
        },
        /** @type {(args: unknown, call: ToolCall) => Promise<string>} */
        execute: async (args, { agent, signal }) => (await binary.ask(name, { caller: agent?.id, args }, { signal })).message,
      })
      ours.push(name)
    })
  }
  hideFromOtherPresets(ctx, ours)
}

/**
 * Every preset inherits a plugin's tools. Registering them for each agent instead would get round
 * the filter that a parent puts on its sub-agent's tools.
 * @param {Context} ctx
 * @param {string[]} deny
 */
function hideFromOtherPresets(ctx, deny) {
  /** What shows the tools to each agent again. @type {Map<Agent, () => void>} */
  const hidden = new Map()
  /** @param {Agent} agent */
  const show = agent => {
    hidden.get(agent)?.()
    hidden.delete(agent)
  }
  /** @param {Agent | undefined} agent */
  const decide = agent => {
    if (!agent) return
    show(agent)
    const preset = ctx.get('agentPresets')?.composedPreset(agent.ctx)
    if (preset === undefined || FULL_PRESETS.includes(preset)) return
    hidden.set(agent, guarded(ctx, () => agent.ctx.tools.restrict({ deny })))
  }
  ctx.agents.list().forEach(decide)
  ctx.on('agent/created', ({ agent }) => decide(agent))
  ctx.on('agent-preset/selected', id => decide(ctx.agents.get(id)))
  ctx.on('agent/disposed', ({ agent }) => show(agent))
  ctx.effect(() => () => [...hidden.keys()].forEach(show))
}
