// The parts of DSH that the plugin uses, and the shapes that it shares with the binary.

export type Language = 'en' | 'zh'
export type Choice = 'rerun' | 'skip'

export interface Options {
  binary?: string
  resumePrompt?: string
  autoReviveOnStartup?: boolean
  startupDelayMs?: number
  scanTtlMs?: number
  pauseMode?: string
}

export interface Call {
  name: string
  arguments: string
  state: 'running' | 'returned' | 'asking' | 'held' | 'interrupted'
}

export interface PauseRecord {
  mode: 'safe-wait' | 'safe-stop' | 'force'
  stage: 'pausing' | 'held' | 'stopping' | 'stopped'
  through: number
  goal: boolean
  queued: string[]
  tools: Call[]
}

export type GateRequest = { id: string } & (
  | { verb: 'look' | 'cancel' }
  | { verb: 'pause', file: string, record: PauseRecord }
  | { verb: 'lift', choice: Choice }
)

export interface Message {
  id: string
  role: 'user'
  content: object[]
  source: { kind: string }
}

export interface Agent {
  id: string
  status: 'idle' | 'running'
  ctx: Context
  session: {
    seq: number
    header: { origin?: string }
    eventAt(seq: number): { type: string, data: any } | undefined
  }
  inbox: {
    nextStep: Message[]
    nextTurn: Message[]
    hasPending: boolean
    prepend(list: 'next-step' | 'next-turn', message: Message): void
    remove(id: string): boolean
  }
  cancel(cause: { kind: string, reason?: string }, options: { keepInbox: boolean }): void
  followup(message: Message): void
  whenIdle(): Promise<void>
}

export interface ToolCall {
  callId: string
  signal: AbortSignal
  agent?: Agent
  /** Set if another tool made this call. */
  parent?: unknown
}

interface Registry {
  register(definition: object): () => void
}

export interface Context {
  agents: { get(id: string): Agent | undefined, list(): Agent[] }
  commands: Registry
  tools: Registry & { restrict(filter: { deny: string[] }): () => void }
  connection: { fetch: Registry, authenticatedUrl(url: string): string }
  webServer: { getOrigin(): string }
  logger: { warn(message: string): void }
  dshHomePath(...parts: string[]): string
  get(service: 'goals'): { get(agent: Agent): { phase: string, activation: string } | undefined } | undefined
  get(service: 'agentPresets'): { composedPreset(scope: Context): string | undefined } | undefined
  provide(service: string, value: object): () => void
  inject(services: string[], use: (scope: Context) => unknown): void
  effect(start: () => () => unknown): void
  on(event: string, listener: (...details: any[]) => unknown, options?: { prepend: boolean }): void
}
