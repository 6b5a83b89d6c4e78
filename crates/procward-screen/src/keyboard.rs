//! One screen's stack of kitty keyboard flags.

use crate::csi::Csi;

/// A deeper push forgets the oldest entry, as the protocol asks.
pub const MAX_DEPTH: usize = 16;

#[derive(Debug, Default)]
pub struct Keyboard {
    pub flags: u16,
    /// The flags that each pop brings back.
    stack: Vec<u16>,
}

impl Keyboard {
    /// Applies `CSI > u`, `CSI < u` or `CSI = u`.
    pub fn apply(&mut self, csi: &Csi) {
        let flags = csi.value(0) & 0x1f;
        match (csi.name.0, csi.value(1)) {
            (b'>', _) => {
                if self.stack.len() == MAX_DEPTH {
                    self.stack.remove(0);
                }
                self.stack.push(std::mem::replace(&mut self.flags, flags));
            }
            (b'<', _) => {
                for _ in 0..csi.count(0).min(MAX_DEPTH + 1) {
                    self.flags = self.stack.pop().unwrap_or(0);
                }
            }
            (_, 2) => self.flags |= flags,
            (_, 3) => self.flags &= !flags,
            _ => self.flags = flags,
        }
    }

    fn base(&self) -> u16 {
        self.stack.first().copied().unwrap_or(self.flags)
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        if self.base() != 0 {
            put!(out, "\x1b[={}u", self.base());
        }
        for flags in self.stack.iter().chain([&self.flags]).skip(1) {
            put!(out, "\x1b[>{flags}u");
        }
    }

    /// Pops what was pushed, and no entry of the user's.
    pub fn write_undo(&self, out: &mut Vec<u8>) {
        if !self.stack.is_empty() {
            put!(out, "\x1b[<{}u", self.stack.len());
        }
        if self.base() != 0 {
            out.extend(b"\x1b[=0u");
        }
    }
}
