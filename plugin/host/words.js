// The few sentences that are needed without the binary. All others come from its locales.
export const WORDS = {
  en: {
    revive: 'Revive the sessions that a crash cut off',
    resume: 'Resume this paused task, or list recent sessions',
    pause: 'Pause this task',
    cancel: 'End this turn, running or paused',
    missing: 'The dsh-revive program did not answer (%{cause}). Install it, then run `dsh-revive plugin install`.',
  },
  zh: {
    revive: '恢复因崩溃而中断的会话',
    resume: '继续已暂停的任务，或列出最近的会话',
    pause: '暂停当前任务',
    cancel: '结束当前这一轮（运行中或已暂停）',
    missing: 'dsh-revive 程序没有响应（%{cause}）。请先安装它，再运行 `dsh-revive plugin install`。',
  },
}
