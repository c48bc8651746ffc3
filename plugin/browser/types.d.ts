// The parts of DSH's page that the plugin uses, and what its own scripts share.
import type * as React from 'react'

export interface PageContext {
  slots: {
    inject(name: string, fill: () => unknown): void
    register(options: object, component: React.FunctionComponent<any>): unknown
  }
  sidebarRightTabs: { register(tab: object): () => void }
  inject(services: string[], use: (scope: PageContext) => void): void
  effect(start: () => () => void): void
}

export interface Store<T> {
  get(): T
  set(value: T): void
  /** A hook. */
  use(): T
}

export interface Said {
  message: string
  failed?: boolean
}

export type Say = (key: string, values?: Record<string, string | number>) => string

export interface Kit {
  React: typeof React
  h: (tag: string | React.FunctionComponent<any>, props?: object | null, ...children: React.ReactNode[]) => React.ReactElement
  ask(name: string, details?: object): Promise<any>
  store<T>(first: T): Store<T>
  language: Store<string>
  say: Say
  /** A hook. Undefined until the binary has given the words. */
  useSay(): Say | undefined
  /** A hook that asks again whenever the details or the language change. */
  useAnswer(name: string, details: object): { value?: any, error?: string }
  /** Runs `look` while the page is visible, each time after as many milliseconds as it gave. */
  poll(look: () => Promise<number>): () => void
  fill(scope: PageContext, slot: string, options: object, component: React.FunctionComponent<any>): void
  icon(name: string): React.ReactElement
  button(label: React.ReactNode, onClick: () => unknown, props?: object): React.ReactElement
  iconButton(name: string, label: string, onClick: () => unknown, props?: object): React.ReactElement
  failure(error: Error): Said
}

interface Require {
  (name: 'react'): typeof React
  async(chunk: string): Promise<any>
}

declare global {
  interface Window {
    __ModuleLoader__: { load(module: { id: string, chunk?: string, factory(require: Require): unknown }): void }
  }
}
