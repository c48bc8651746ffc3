//! Waits that fail the test when they take too long, where the standard ones would hang it.

use std::{
    io,
    process::{Child, Command, Output},
    sync::mpsc,
    time::Duration,
};

use dsh_revive::{
    host::asks::{AskEvent, Asks},
    lab::{Lab, PATIENCE},
};

#[track_caller]
fn within<T: Send + 'static>(patience: Duration, wait: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, result) = mpsc::channel();
    std::thread::spawn(move || sender.send(wait()));
    result.recv_timeout(patience).expect("the program did not end in time")
}

pub trait Timed {
    fn output_within(&mut self, patience: Duration) -> io::Result<Output>;

    #[track_caller]
    fn timed_output(&mut self) -> io::Result<Output> {
        self.output_within(PATIENCE)
    }
}

impl Timed for Command {
    #[track_caller]
    fn output_within(&mut self, patience: Duration) -> io::Result<Output> {
        let mut lent = std::mem::replace(self, Self::new(""));
        let (output, command) = within(patience, move || (lent.output(), lent));
        *self = command;
        output
    }
}

#[track_caller]
pub fn output_of(child: Child) -> Output {
    within(PATIENCE, move || child.wait_with_output()).unwrap()
}

#[track_caller]
pub fn next_ask(lab: &Lab, asks: &mut Asks) -> AskEvent {
    let next = lab.block_on(async { tokio::time::timeout(PATIENCE, asks.next()).await });
    next.expect("nothing was asked in time").unwrap()
}
