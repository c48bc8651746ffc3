// Makes screenshots/page*.png from the real page.
import { fileURLToPath } from 'node:url'
import { openDsh } from './dsh.js'

async function picture(name, options, stage) {
  const dsh = await openDsh({ deviceScaleFactor: 1.5, ...options })
  try {
    await stage(dsh)
    await dsh.page.mouse.move(0, 0)
    await dsh.page.waitForTimeout(800)
  } finally {
    await dsh.page.screenshot({ path: fileURLToPath(new URL(`../../screenshots/${name}.png`, import.meta.url)) })
    await dsh.close()
  }
}

async function holdTool({ newSession, page }, prompt) {
  await newSession(prompt)
  const [pause, resume] = await page.locator('.dshr-buttons button').all()
  await pause.click()
  await page.locator('.dshr-card').getByText('bash').waitFor()
  await resume.click()
  await page.locator('.dshr-choices').waitFor()
}

await picture('page', {}, async dsh => {
  await holdTool(dsh, 'Run the migration, then seed the database')
  await dsh.openCodex()
  await dsh.page.locator('.dshr-row', { hasText: 'unfinished' }).click()
  await dsh.page.locator('.dshr-row', { hasText: 'usage-limit' }).click()
  await dsh.sees('How it ends')
})

await picture('page-settings', {}, async dsh => {
  await dsh.openSettings()
  await dsh.sees('Safe wait')
})

await picture('page-chinese', { locale: 'zh-CN' }, async dsh => {
  await holdTool(dsh, '执行数据库迁移，然后导入种子数据')
  await dsh.openCodex()
  await dsh.page.locator('.dshr-row').first().waitFor()
})

await picture('page-dark', { colorScheme: 'dark' }, async dsh => {
  await dsh.newSession('Is the staging deploy finished?')
  await dsh.sees('It finished')
  await dsh.send('/revive list')
  await dsh.page.getByText('sessions are ready. /revive').first().click()
  await dsh.page.locator('.dshr-pill').click()
  await dsh.sees('3 revived')
})
