//! Sessions: runs whose front is a host, which holds their terminal, screen, log and claims.

mod archive;
mod dependents;
mod host;
mod link;
mod log;

mod request;
mod shell;

pub use archive::Archive;
pub use dependents::Dependents;
pub use host::{Console, Host, HostEndpoint, Opening, serve};
pub use link::{WaitLimit, call, survey};
pub use log::Log;
pub use request::{Handover, Inquiry, Request, Status, Stretch};

use procward_core::process::Presence;
pub use procward_core::prompts::LastCommand;
use procward_core::wire::{Cursor, Error, ErrorKind, Record, Size, View};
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

/// Fails, naming the holders, unless the session is proved to have none.
pub fn check_unheld(
    session: &Record,
    (ownership, reasons): (Presence, Vec<String>),
) -> Result<(), Error> {
    let how = match ownership {
        Presence::Absent => return Ok(()),
        Presence::Present => "is",
        Presence::Unknown => "may be",
    };
    let (id, reasons) = (&session.id, reasons.join(", "));
    let name = session.name.as_ref().map(|name| format!(" '{name}'")).unwrap_or_default();
    Err(ErrorKind::Held.because(format!("session {id}{name} {how} in use: {reasons}")))
}
