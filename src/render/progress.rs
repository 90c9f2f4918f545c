//! What gap-loop is doing, on standard error: a live line on a terminal, and plain lines elsewhere.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::{host::secrets, model::text::one_line};

/// The default one shows nothing.
#[derive(Default)]
pub struct Progress {
    shown: bool,
    bar: std::sync::Mutex<Option<ProgressBar>>,
}

/// A batch of jobs that is running. Its line goes when it is dropped.
pub struct Batch<'a> {
    progress: &'a Progress,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn on_stderr() -> Self {
        Self { shown: true, ..Self::default() }
    }

    /// A line that stays.
    pub fn say(&self, line: &str) {
        if self.shown {
            let line = super::terminal::defused(&secrets::redact(&one_line(line)));
            let print = || anstream::eprintln!("{DIM}· {line}{DIM:#}");
            self.bar.lock().ok().and_then(|bar| bar.clone()).map_or_else(print, |bar| bar.suspend(print));
        }
    }

    /// Only the first of several batches at once is drawn.
    pub fn batch(&self, label: &str, jobs: usize) -> Batch<'_> {
        let is_terminal = self.shown && std::io::IsTerminal::is_terminal(&std::io::stderr());
        let free = self.bar.lock().ok().filter(|bar| is_terminal && bar.is_none());
        let bar = free.map(|mut slot| {
            let style = ProgressStyle::with_template("{spinner} {prefix} {pos}/{len} {elapsed:.dim} {wide_msg:.dim}");
            let bar = ProgressBar::new(jobs as u64).with_prefix(label.to_owned());
            bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            bar.enable_steady_tick(Duration::from_millis(120));
            slot.insert(bar).clone()
        });
        Batch { progress: self, bar }
    }
}

const DIM: anstyle::Style = anstyle::Style::new().dimmed();

impl Batch<'_> {
    pub fn grow(&self, jobs: usize) {
        self.bar.iter().for_each(|bar| bar.inc_length(jobs as u64));
    }

    pub fn during<T>(&self, job: &str, work: impl FnOnce() -> T) -> T {
        self.bar.iter().for_each(|bar| bar.set_message(one_line(job)));
        let result = work();
        self.bar.iter().for_each(|bar| bar.inc(1));
        result
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        if let Some((bar, mut slot)) = self.bar.take().zip(self.progress.bar.lock().ok()) {
            bar.finish_and_clear();
            *slot = None;
        }
    }
}
