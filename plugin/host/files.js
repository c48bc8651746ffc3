import { mkdir, open, rename } from 'node:fs/promises'
import { dirname } from 'node:path'

/**
 * Replaces a file in one step, owner-only and synced.
 * @param {string} file
 * @param {object} value
 */
export async function writeJson(file, value) {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  const draft = `${file}.${process.pid}.tmp`
  const handle = await open(draft, 'w', 0o600)
  try {
    await handle.writeFile(JSON.stringify(value))
    await handle.sync()
  } finally {
    await handle.close()
  }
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
