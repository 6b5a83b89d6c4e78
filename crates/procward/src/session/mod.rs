//! Sessions: runs whose front is a host, which holds their terminal, screen, log and claims.

mod archive;
mod host;
mod link;
mod log;
mod prompts;
mod request;
mod shell;

pub use archive::Archive;
pub use host::{Console, Host, Opening, Outpost, id_for, serve};
pub use link::{Patience, Session, call, survey};
pub use log::Log;
pub use request::{Handover, Inquiry, LastCommand, Request, Status, Stretch};

use procward_core::wire::{Cursor, Size, View};
use procward_screen::Screen;

const DEFAULT_HISTORY: u32 = 10_000;

fn screen_size(size: Size) -> procward_screen::Size {
    procward_screen::Size::new(size.columns(), size.rows())
        .expect("both sizes have the same limits")
}

/// What a screen alone can tell.
fn view(screen: &Screen, size: Size, with_history: bool, offset: u64) -> View {
    let cursor = screen.cursor();
    View {
        size,
        lines: screen.lines(),
        history: if with_history { screen.history_lines() } else { Vec::new() },
        cursor: Cursor { row: cursor.row, column: cursor.col, visible: cursor.visible },
        alternate: screen.is_alternate(),
        title: screen.title().map(String::from),
        folder: screen.folder().map(|folder| folder.display().to_string()),
        foreground: None,
        offset,
        exit: None,
    }
}
