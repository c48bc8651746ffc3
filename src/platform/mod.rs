//! What the operating system can tell about locks, processes and memory, without disturbing them.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(all(unix, not(target_os = "linux")))]
mod other_unix;
#[cfg(all(unix, not(target_os = "linux")))]
pub use other_unix::*;

#[cfg(not(unix))]
compile_error!("dsh-revive runs on Unix. On Windows, run it beside DSH in WSL.");

mod unix;
pub use unix::*;
