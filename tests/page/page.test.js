// Drives each button, tab and command of the plugin. The tests share one page, and run in order.
import assert from 'node:assert/strict'
import { existsSync, readFileSync, renameSync } from 'node:fs'
import { after, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { LAB, openDsh } from './dsh.js'

const dsh = await openDsh()
const { page, button, sees, send, composer } = dsh
after(dsh.close)

const read = file => existsSync(`${LAB}/${file}`) ? readFileSync(`${LAB}/${file}`, 'utf8') : ''
const [pause, resume, cancel] = ['Pause the task', 'Resume the task', 'Cancel the turn'].map(button)
const pill = page.locator('.dshr-pill')
const card = page.locator('.dshr-card')

async function becomes(look, expected) {
  for (let tries = 0; tries < 300 && JSON.stringify(await look()) !== JSON.stringify(expected); tries++) await sleep(100)
  assert.deepEqual(await look(), expected)
}
const enabled = (...expected) => becomes(() => Promise.all([pause, resume, cancel].map(it => it.isEnabled())), expected)
const traced = (job, ...lines) => becomes(() => read('.dsh/trace.txt').split('\n').filter(it => it.startsWith(job)), lines.map(it => `${job} ${it}`))

test('a new session offers to revive, and has nothing to pause', async () => {
  await sees('3 sessions are ready to revive')
  await enabled(false, false, false)
})

test('/revive list, /revive <id>, /resume and the button', async () => {
  await dsh.newSession('Say hello')
  await pill.getByText('3').waitFor()
  await send('/revive list')
  await sees('3 sessions are ready. /revive')
  await send('/resume')
  await sees('Recent sessions, newest first')
  await send(`/revive ${process.env.CRASHED.slice(8, 16)}`)
  await sees('1 revived')
  await pill.getByText('2').waitFor()
  // A slow count must not leave the button behind the report.
  await page.route('**/dsh-revive-page', async route => {
    if (route.request().postDataJSON().ask === 'badge') await sleep(1500)
    await route.continue()
  })
  await pill.click()
  await card.getByText('2 revived').waitFor()
  assert.equal((await card.innerText()).match(/✓/g).length, 2)
  assert.equal(await pill.innerText(), 'Revive')
  await page.unrouteAll({ behavior: 'wait' })
  await button('Dismiss').click()
  await card.waitFor({ state: 'detached' })
  await send('/revive')
  await sees('Nothing to revive')
})

test('the buttons pause, ask about the held tool, resume and cancel', async () => {
  await dsh.newSession('Use the buttons')
  await enabled(true, false, true)
  await pause.click()
  await sees('Held before it started: work')
  await enabled(false, true, true)
  await resume.click()
  await button('Stay paused').click()
  await traced('first')
  await resume.click()
  await button('Run the tool').click()
  await traced('first', 'started')

  await pause.click()
  await sees('Still running: work')
  await button('Stop now').click()
  await sees('It may have done part of its work')
  await page.reload()
  await resume.click()
  await button('Skip it').click()
  await enabled(true, false, true)
  await cancel.click()
  await enabled(false, false, false)
  await traced('first', 'started')
})

test('the commands pause, resume and cancel', async () => {
  await dsh.newSession('Use the commands')
  await send('/pause')
  await card.getByText('Held before it started').waitFor()
  await send('/resume')
  await send('/resume list')
  await sees('Recent sessions, newest first')
  await send('/resume confirm skip')
  await sees('Resumed, without the tool')
  await send('/pause safe wait')
  await card.getByText('Held before it started').waitFor()
  await send('/resume confirm rerun')
  await traced('kept', 'started', 'finished')
  await traced('dropped')
  for (const command of ['/pause safe stop', '/pause force']) {
    await enabled(true, false, true)
    await send(command)
    await card.getByText('Paused.').waitFor()
    await send('/resume')
    await card.waitFor({ state: 'detached' })
  }
  await send('/cancel')
  // DSH folds the rows of a turn that has ended.
  await page.getByText('Cancelled the turn').first().waitFor({ state: 'attached' })
  await enabled(false, false, false)
})

test('the Codex tab browses, searches, refreshes and continues', async () => {
  await dsh.newSession('Say hello again')
  await dsh.openCodex()
  const rows = page.locator('.dshr-row')
  await becomes(() => rows.count(), 2)
  const search = page.getByPlaceholder('Search Codex sessions')
  await search.fill('sitemap')
  await rows.filter({ hasText: 'sitemap' }).getByText('archived').waitFor()
  await search.fill('markup')
  await sees('No session matches')
  renameSync(`${process.env.LATE_ROLLOUT}.later`, process.env.LATE_ROLLOUT)
  await button('Refresh').click()
  await rows.getByText('<img src=x onerror=alert(1)> markup').click()
  await sees('Goal')
  assert.equal(await page.locator('.dshr-tab img').count(), 0)
  await button('Back').click()
  await search.fill('')
  await rows.filter({ hasText: 'unfinished' }).click()
  await rows.filter({ hasText: 'usage-limit' }).click()
  await sees('limit resets')
  await button('Continue this session').click()
  await sees('the brief is saved as ~/shop-api/RESUME.md')
  assert.match(await composer.innerText(), /^Continue my Codex session "Add rate limiting.*action resume/)
  assert.match(read('shop-api/RESUME.md'), /Add rate limiting/)
  await composer.press('Enter')
  await sees('I have the brief')
  await button('Refresh').click()
  await sees('continued in DSH')
})

test('settings are saved, and apply at once', async () => {
  await dsh.openSettings()
  assert.ok(await page.getByLabel('Greatest age of the count').isDisabled())
  await page.getByRole('radio', { name: /^Force/ }).check()
  await page.getByLabel('Revive when DSH starts').check()
  await page.getByLabel('Resume prompt').fill('Carry "on"')
  await page.getByLabel('Wait after start-up').fill('2000')
  await page.keyboard.press('Enter')
  const saved = ['pause_mode = "force"', `resume_prompt = 'Carry "on"'`, 'startup_delay = "2s"', 'auto_revive = true']
  await becomes(() => saved.filter(line => read('.config/dsh-revive/config.toml').includes(line)), saved)
  await page.keyboard.press('Escape')
  await dsh.newSession('Use the default')
  await traced('forced', 'started')
  await pause.click()
  await sees('Interrupted: work')
})

test("it follows DSH's theme and language", async () => {
  const colour = () => card.evaluate(element => element.ownerDocument.defaultView.getComputedStyle(element).color)
  const light = await colour()
  await page.emulateMedia({ colorScheme: 'dark' })
  await becomes(async () => await colour() !== light, true)
  assert.deepEqual(dsh.faults, [])

  const chinese = await openDsh({ locale: 'zh-CN' })
  try {
    await chinese.newSession('你好')
    await chinese.button('暂停任务').waitFor()
    await chinese.send('/revive list')
    await chinese.sees('没有可以恢复的会话。')
    assert.deepEqual(chinese.faults, [])
  } finally {
    await chinese.close()
  }
})

test('a missing program or a broken script leaves the page working', async () => {
  renameSync(`${LAB}/dsh-revive`, `${LAB}/moved`)
  await page.reload()
  await pill.getByText('!').waitFor()
  await pill.click()
  await sees('dsh-revive plugin install')

  await page.route('**/client.codex.js*', route => route.fulfill({ contentType: 'text/javascript', body: 'throw new Error("broken")' }))
  const warned = page.waitForEvent('console', message => message.text().startsWith('dsh-revive:'))
  await page.reload()
  await warned
  await send('Are you still there')
  await sees('Done.')
})
