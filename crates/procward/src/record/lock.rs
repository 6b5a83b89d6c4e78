//! Locks between procward's processes. The kernel releases one when its holder dies.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use procward_core::wire::ErrorKind;
use procward_sys::files;

use super::Store;
use crate::error::{Context, Result};

#[derive(Debug)]
pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Store {
    /// Takes the lock of this name. The wait is bounded, because its holder may be stopped.
    pub(crate) fn lock(&self, name: &str, patience: Duration) -> Result<Lock> {
        let path = self.runtime_folder("locks")?.join(name);
        let file = files::private_options().write(true).create(true).open(&path);
        let file = file.context_at("open", &path)?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { file, path }),
                Err(TryLockError::Error(error)) => return Err(error).context_at("lock", &path),
                Err(TryLockError::WouldBlock) if began.elapsed() > patience => {
                    let path = path.display();
                    return Err(
                        ErrorKind::TimedOut.because(format!("another procward holds {path}"))
                    );
                }
                Err(TryLockError::WouldBlock) => {
                    let pause = began.elapsed() / 4;
                    std::thread::sleep(
                        pause.clamp(Duration::from_micros(200), Duration::from_millis(20)),
                    );
                }
            }
        }
    }
}

impl Lock {
    /// Releases the lock, also for the forked processes that share it.
    pub fn release(self) {
        let _ = self.file.unlock();
    }

    /// Releases a lock whose subject no longer exists.
    pub fn retire(self) {
        let _ = fs::remove_file(&self.path);
        self.release();
    }
}
