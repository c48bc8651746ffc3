// DSH's page in Chromium. The Rust test that starts us has set up the host, and scripted its model.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'

export const { LAB, LAUNCH_URL } = process.env

export async function openDsh({ colorScheme = 'light', locale = 'en-US', deviceScaleFactor = 1 } = {}) {
  const executablePath = process.env.PATH.split(delimiter).map(folder => join(folder, 'chromium')).find(existsSync)
  if (!executablePath) throw new Error('chromium is not on PATH')
  const browser = await chromium.launch({ executablePath, args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'] })
  const page = await browser.newPage({ viewport: { width: 1360, height: 760 }, colorScheme, locale, deviceScaleFactor })
  page.setDefaultTimeout(30_000)
  const faults = []
  page.on('pageerror', error => faults.push(error.message))
  page.on('console', message => (message.type() === 'error' || message.text().startsWith('dsh-revive')) && faults.push(message.text()))

  const button = name => page.getByRole('button', { name, exact: typeof name === 'string' })
  const composer = page.locator('[contenteditable=true]').first()
  const notice = page.getByRole('dialog').getByRole('button', { name: /^(Continue|继续)$/ })
  await page.addLocatorHandler(notice, () => notice.click())
  await page.goto(LAUNCH_URL)
  await composer.click()

  const dsh = {
    page, faults, button, composer,
    close: () => browser.close(),
    sees: text => page.getByText(text).first().waitFor(),
    async send(text) {
      await composer.click()
      await page.keyboard.type(text)
      // A bare command is first offered in a menu, which a space closes.
      if (/^\/\w+$/.test(text)) await page.keyboard.type(' ')
      await page.waitForTimeout(text.startsWith('/') ? 300 : 0)
      await page.keyboard.press('Enter')
    },
    async newSession(prompt) {
      await button(/^(New session|新建会话|新会话)$/i).last().click()
      await page.locator('.dshr-pill').waitFor({ state: 'detached' })
      await dsh.send(prompt)
      await page.locator('.dshr-pill').waitFor()
    },
    async openCodex() {
      await button(/^(Open right sidebar|打开右侧边栏)$/).click()
      await page.locator('[data-sidebar-right-guide-entry=dsh-revive-codex]').click()
    },
    async openSettings() {
      await button(/^(Account menu|账号菜单)$/).click()
      await page.getByRole('menuitem', { name: /^(Settings|设置)/ }).click()
      await button('dsh-revive').last().click()
    },
  }
  return dsh
}
