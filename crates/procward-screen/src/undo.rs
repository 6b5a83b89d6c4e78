//! Puts a client's terminal back as it was found.

use crate::csi::Csi;
use crate::lexer::{ABORT, Lexer, Token, escape_parts, osc_parts};
use crate::modes;
use crate::settings::Settings;
use crate::size::Size;
use crate::terminal::{DEFAULT_PEN, TAB_WIDTH, write_tabs};

/// No terminal keeps more titles.
const MAX_TITLES: usize = 4096;

/// Follows what a client wrote to its terminal, and knows the bytes that take it back.
#[derive(Debug, Default)]
pub struct Undo {
    lexer: Lexer,
    changes: Changes,
}

#[derive(Debug, Default)]
struct Changes {
    settings: Settings,
    region: bool,
    tabs: bool,
    titles: usize,
}

impl Undo {
    /// Write and track this before anything else, and the user's title comes back too.
    pub const SAVE_TITLE: &[u8] = b"\x1b[22;0t";

    /// A tracker for a terminal that nothing was written to.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes note of bytes that the terminal was given.
    pub fn track(&mut self, written: &[u8]) {
        self.lexer.feed(written, |token, _| {
            self.changes.apply(token);
        });
    }

    /// The bytes that undo all tracked changes. They erase nothing on the primary screen.
    pub fn bytes(&self) -> Vec<u8> {
        let Changes { settings, region, tabs, titles } = &self.changes;
        let mut out = Vec::new();
        if !self.lexer.is_idle() {
            out.extend(ABORT);
        }
        if let Some(alternate) = &settings.alternate {
            alternate.keyboard.write_undo(&mut out);
            put!(out, "\x1b[?{}l", alternate.mode);
        }
        settings.primary_keyboard.write_undo(&mut out);
        if settings.modes.was_changed(modes::ORIGIN) {
            // Leaving origin mode homes the cursor, and restoring the cursor would re-enter it.
            put!(out, "\x1b[?6l\x1b[r\x1b[{}H", Size::MAX);
        } else if *region {
            out.extend(b"\x1b7\x1b[r\x1b8");
        }
        if *tabs {
            out.extend(b"\x1b7");
            write_tabs((0..Size::MAX.into()).step_by(TAB_WIDTH), &mut out);
            out.extend(b"\x1b8");
        }
        out.extend(DEFAULT_PEN);
        settings.write_defaults(&mut out);
        out.extend(b"\x1b[23;0t".repeat(*titles));
        out
    }
}

impl Changes {
    fn apply(&mut self, token: Token<'_>) -> Option<()> {
        match token {
            // The pen is always reset, so the commonest sequence needs no parsing.
            Token::Csi([_, b'[', b'0'..=b'9', .., b'm']) => {}
            Token::Csi(raw) => {
                let csi = Csi::parse(raw)?;
                match (csi.name, csi.value(0)) {
                    ((0, 0, b'r'), _) => self.region = csi.values() != [0],
                    ((0, 0, b'g'), _) => self.tabs = true,
                    ((0, 0, b't'), 22) => self.titles = (self.titles + 1).min(MAX_TITLES),
                    ((0, 0, b't'), 23) => self.titles = self.titles.saturating_sub(1),
                    _ => self.settings.apply_csi(&csi),
                }
            }
            Token::Escape(raw) => match escape_parts(raw)? {
                (0, b'H') => self.tabs = true,
                parts => self.settings.apply_escape(parts),
            },
            Token::String(raw) => {
                let (number, text) = osc_parts(raw)?;
                self.settings.palette.apply(number, text);
            }
            _ => {}
        }
        Some(())
    }
}
