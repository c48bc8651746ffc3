import { mkdir, rename, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'

/**
 * Replaces a file in one step, owner-only and synced.
 * @param {string} file
 * @param {object} value
 */
export async function writeJson(file, value) {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  const draft = `${file}.${process.pid}.tmp`
  await writeFile(draft, JSON.stringify(value), { mode: 0o600, flush: true })
  await rename(draft, file)
}

/** Keeps changes to files in the order in which they were asked for. */
let last = Promise.resolve()

/** @param {() => Promise<void>} change */
export function inOrder(change) {
  const done = last.then(change)
  last = done.catch(() => {})
  return done
}
