//! The size of a terminal.

use std::fmt;

/// A terminal size from 1x1 to 1000x1000.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    cols: u16,
    rows: u16,
}

impl Size {
    /// The most columns, and the most rows.
    pub const MAX: u16 = 1000;

    /// Returns `None` unless both are within `1..=Size::MAX`.
    pub const fn new(cols: u16, rows: u16) -> Option<Self> {
        match (cols, rows) {
            (1..=Self::MAX, 1..=Self::MAX) => Some(Self { cols, rows }),
            _ => None,
        }
    }

    /// The width in cells.
    pub const fn cols(self) -> u16 {
        self.cols
    }

    /// The height in cells.
    pub const fn rows(self) -> u16 {
        self.rows
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.cols, self.rows)
    }
}
