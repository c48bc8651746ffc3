//! The right to send to a home's sessions, which one batch has at a time.

use std::fs::{File, TryLockError};

use super::Home;
use crate::{Error, Result};

/// A lock on the home's directory itself, which writes nothing and binds every face and user alike.
pub struct SendLock {
    _directory: File,
}

impl Home {
    /// `None` if another batch has it.
    pub fn try_lock(&self) -> Result<Option<SendLock>> {
        let path = &self.setup.homes.dsh;
        let directory = File::open(path).map_err(Error::reading(path))?;
        match directory.try_lock() {
            Ok(()) => Ok(Some(SendLock { _directory: directory })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::reading(path)(cause)),
        }
    }
}
