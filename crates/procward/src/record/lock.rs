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
        let open = || files::private_options().write(true).create(true).open(&path);
        let began = Instant::now();
        loop {
            let file = open().context_at("open", &path)?;
            match try_lock(&file) {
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

/// A file that was retired after we opened it excludes nobody, so it counts as held.
fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()?;
    match files::is_deleted(file).map_err(TryLockError::Error)? {
        true => Err(TryLockError::WouldBlock),
        false => Ok(()),
    }
}

impl Lock {
    /// Takes the lock in this file, if that exists and nobody holds it.
    pub(super) fn try_existing(path: PathBuf) -> Option<Self> {
        let file = files::private_options().write(true).open(&path).ok()?;
        try_lock(&file).ok().map(|()| Self { file, path })
    }

    /// Releases the lock, also for the forked processes that share it.
    pub fn release(self) {
        let _ = self.file.unlock();
    }

    /// Releases the lock and removes its file.
    pub fn retire(self) {
        let _ = fs::remove_file(&self.path);
        self.release();
    }
}
