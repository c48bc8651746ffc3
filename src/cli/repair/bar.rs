//! A progress bar on a terminal's standard error, which follows reads that run elsewhere.

use std::{sync::Arc, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use tokio::task::JoinHandle;

use crate::store::transcript::Progress;

pub struct Bar {
    bar: ProgressBar,
    ticker: JoinHandle<()>,
}

impl Bar {
    /// Each part comes with its weight.
    pub fn over(parts: Vec<(Arc<Progress>, u64)>) -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {msg} {bar:30} {percent}%").expect("a fixed template");
        let bar = ProgressBar::new(parts.iter().map(|part| part.1 * 100).sum()).with_style(style);
        let shown = bar.clone();
        let ticker = tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_millis(100)).await;
                shown.set_position(
                    parts.iter().map(|(part, weight)| u64::from(part.percent()) * weight).sum(),
                );
            }
        });
        Self { bar, ticker }
    }

    pub fn say(&self, message: String) {
        self.bar.set_message(message);
    }

    /// Prints without the bar in the way.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.ticker.abort();
        self.bar.finish_and_clear();
    }
}
