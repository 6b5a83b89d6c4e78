//! A helper's standard error, kept within bounds.

use std::fs::{self, File};
use std::io::ErrorKind::WouldBlock;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use procward_core::wire::RunId;
use procward_sys::files;
use procward_sys::poll::Poll;

use super::relay::LARGEST_PIPE;
use crate::error::{Context, Result};
use crate::record::{HELPER_LOGS, Store};

/// A full file becomes the older of two.
const FILE_BYTES: usize = 512 * 1024;
const READ_BYTES: u64 = 64 * 1024;
const MOST_FILES: usize = 200;

pub struct Log {
    store: Store,
    path: PathBuf,
    /// Until its end.
    source: Option<File>,
    sink: Sink,
}

enum Sink {
    Unopened,
    Open {
        file: File,
        room: usize,
    },
    /// The pipe is still emptied, so that a full disk does not hold up the helper.
    Failed,
}

impl Log {
    pub fn new(store: &Store, id: &RunId, source: File) -> Self {
        let path = store.helper_log(id);
        Self { store: store.clone(), path, source: Some(source), sink: Sink::Unopened }
    }

    pub fn watch<'a, K>(&'a self, poll: &mut Poll<'a, K>, key: K) {
        poll.read(key, self.source.as_ref());
    }

    /// Stores some of what has arrived. It fails once at most.
    pub fn advance(&mut self) -> Result<()> {
        let mut bytes = Vec::new();
        match self.source.as_ref().map(|source| source.take(READ_BYTES).read_to_end(&mut bytes)) {
            Some(Ok(1..)) => {}
            Some(Err(error)) if error.kind() == WouldBlock => {}
            _ => self.source = None,
        }
        if bytes.is_empty() { Ok(()) } else { self.append(&bytes) }
    }

    /// Stores what is left in the pipe.
    pub fn drain(&mut self) -> Result<()> {
        (0..LARGEST_PIPE / READ_BYTES).try_for_each(|_| self.advance())
    }

    /// The pipe, if that has not ended.
    pub fn take_source(&mut self) -> Option<File> {
        self.source.take()
    }

    /// The file, if there is one.
    pub fn written(&self) -> Option<PathBuf> {
        matches!(self.sink, Sink::Open { .. }).then(|| self.path.clone())
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let (mut file, room) = match std::mem::replace(&mut self.sink, Sink::Failed) {
            Sink::Failed => return Ok(()),
            Sink::Open { file, room } if room >= bytes.len() => (file, room),
            Sink::Open { .. } => {
                // A log that somebody removed leaves nothing to keep.
                let _ = fs::rename(&self.path, self.path.with_extension("log.old"));
                (self.create()?, FILE_BYTES)
            }
            Sink::Unopened => {
                expire(&self.store.state_folder(HELPER_LOGS)?);
                (self.create()?, FILE_BYTES)
            }
        };
        file.write_all(bytes).context_at("write the helper's log", &self.path)?;
        self.sink = Sink::Open { file, room: room - bytes.len() };
        Ok(())
    }

    fn create(&self) -> Result<File> {
        let opened =
            files::private_options().write(true).create(true).truncate(true).open(&self.path);
        opened.context_at("make the helper's log", &self.path)
    }
}

/// Keeps the files that were written last.
fn expire(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut all: Vec<_> = entries.filter_map(dated).collect();
    all.sort();
    for (_, path) in all.iter().rev().skip(MOST_FILES) {
        let _ = fs::remove_file(path);
    }
}
