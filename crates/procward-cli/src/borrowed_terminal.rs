//! The user's terminal, lent to another program's output.

use procward::{ErrorKind, Result};
use procward_screen::Undo;
use procward_sys::terminal::SavedModes;

use crate::print;

/// Dropping it undoes every mode that was set through it, and ends on a fresh line.
pub struct BorrowedTerminal {
    undo: Undo,
    modes: Option<SavedModes>,
}

impl BorrowedTerminal {
    pub fn take() -> Result<Self> {
        let mut terminal = Self { undo: Undo::new(), modes: SavedModes::now() };
        terminal.write(Undo::SAVE_TITLE).map(|()| terminal)
    }

    /// Also makes the keyboard raw, if it is a terminal's.
    pub fn take_raw() -> Result<Self> {
        let terminal = Self::take()?;
        let made = terminal.modes.as_ref().map_or(Ok(()), SavedModes::make_raw);
        made.map(|()| terminal)
            .map_err(|cause| ErrorKind::Failed.because(format!("cannot use the terminal: {cause}")))
    }

    pub fn is_interactive(&self) -> bool {
        self.modes.is_some()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.undo.track(bytes);
        print::bytes(bytes)
    }
}

impl Drop for BorrowedTerminal {
    fn drop(&mut self) {
        // A terminal that has hung up needs no tidying.
        let _ = print::bytes(&[&self.undo.bytes()[..], b"\r\n"].concat());
    }
}
