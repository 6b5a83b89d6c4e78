//! What a session keeps on disk, so that its log and last screen outlive its host.

use std::fs;
use std::path::PathBuf;

use procward_core::wire::{OsText, Record, RunId, SCHEMA, Size, View};
use procward_screen::Screen;
use procward_sys::files;
use serde::{Deserialize, Serialize};

use super::{Log, Stretch, screen_size};
use crate::error::Result;
use crate::record::{self, Store, write_atomically};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Archive {
    schema: u32,
    pub runtime: OsText,
    /// A copy, since the runtime folder does not outlive a restart of the machine.
    pub record: Record,
    pub size: Size,
    pub history: u32,
    /// The offset of the last `send`.
    pub sent_at: u64,
}

impl Archive {
    pub fn new(store: &Store, record: Record, size: Size, history: u32) -> Self {
        Self { schema: SCHEMA, runtime: store.runtime().into(), record, size, history, sent_at: 0 }
    }

    /// A log in a new folder. If that cannot be made, the log does without the disk.
    pub fn create_log(store: &Store, id: &RunId, limit: Option<u64>) -> Log {
        let folder = store.log_folder(id);
        let _ = fs::remove_dir_all(&folder);
        if store.state_folder("logs").is_ok() {
            let _ = files::create_private_folder(&folder);
        }
        Log::create(folder, limit)
    }

    pub fn load(store: &Store, id: &RunId) -> Option<Self> {
        record::load_file(&store.log_folder(id).join("session.json"))?.ok()
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        record::save_file(&store.log_folder(&self.record.id).join("session.json"), self)
    }

    /// Where it cannot be written, the screen is rebuilt from the log.
    pub fn save_screen(&self, store: &Store, screen: &Screen) {
        let _ =
            write_atomically(&self.screen_path(store), &screen.restore(), files::private_options());
    }

    fn screen_path(&self, store: &Store) -> PathBuf {
        store.log_folder(&self.record.id).join("screen")
    }

    pub fn log(&self, store: &Store) -> Log {
        Log::open(store.log_folder(&self.record.id))
    }

    pub fn read(&self, store: &Store, from: Option<u64>, limit: usize) -> Stretch {
        Stretch { finished: true, ..self.log(store).read(from.unwrap_or(self.sent_at), limit) }
    }

    /// The last screen. A host that was killed saved none, so its log is played again.
    pub fn screen(&self, store: &Store) -> Screen {
        let mut screen = Screen::new(screen_size(self.size), self.history as usize);
        let mut feed = |bytes: &[u8]| screen.feed(bytes, &mut Vec::new());
        match fs::read(self.screen_path(store)) {
            Ok(saved) => feed(&saved),
            Err(_) => self.log(store).replay(feed),
        }
        screen
    }

    pub fn view(&self, store: &Store, with_history: bool) -> View {
        let view = super::view(&self.screen(store), self.size, with_history, self.log(store).end());
        View { exit: self.record.exit, ..view }
    }
}
