/** @import { Agent, Call } from '../types.js' */

/** The tools that only wait for the user. */
const QUESTIONS = ['ask_user_question', 'exit_plan_mode']

/**
 * What an agent's open step is doing, read from its own events. So it is right even for a step
 * that began before the plugin was loaded.
 * @param {Agent} agent
 * @returns {{answering: boolean, calls: Map<string, Call>}}
 */
export function openStep({ session }) {
  const events = []
  for (let seq = session.seq - 1; seq >= 0; seq--) {
    const event = session.eventAt(seq)
    if (!event || event.type === 'step/end' || event.type === 'turn/start') break
    events.push(event)
  }
  let answering = false
  /** @type {Map<string, Call>} */
  const calls = new Map()
  /** @type {Map<string, Call | undefined>} */
  const approvals = new Map()
  for (const { type, data } of events.reverse()) {
    if (type === 'step/start' || type === 'assistant/message') {
      answering = type === 'step/start'
    } else if (type === 'tool/call') {
      const state = QUESTIONS.includes(data.name) ? 'asking' : 'running'
      calls.set(data.callId, { name: data.name, arguments: data.arguments, state })
    } else if (type === 'tool/result') {
      calls.delete(data.message.source.callId)
    } else if (type === 'approval/asked') {
      approvals.set(data.id, calls.get(data.callId))
    } else if (type === 'approval/decided') {
      approvals.delete(data.id)
    }
  }
  for (const call of approvals.values()) if (call) call.state = 'asking'
  return { answering, calls }
}
