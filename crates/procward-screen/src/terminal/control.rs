//! Controls, escape sequences and control sequences, as xterm reads them.

use alacritty_terminal::vte::ansi::StandardCharset;

use super::{CursorState, Page, SavedCursor, TAB_WIDTH, Terminal};
use crate::csi::Csi;
use crate::event::Event;
use crate::modes::{self, Mode};
use crate::query::Query;
use crate::settings::is_alternate_screen;
use crate::size::Size;

impl Terminal {
    pub(super) fn control(&mut self, control: u8, events: &mut Vec<Event>) {
        match control {
            0x07 if events.last() != Some(&Event::Bell) => events.push(Event::Bell),
            0x08 => self.go_to_col(self.cursor.col.saturating_sub(1)),
            b'\t' => self.tab_forward(1),
            b'\n' | 0x0b | 0x0c => {
                self.line_feed();
                if self.settings.modes.is_on(modes::NEWLINE) {
                    self.go_to_col(0);
                }
            }
            b'\r' => self.go_to_col(0),
            0x0e | 0x0f => self.cursor.shifted = control == 0x0e,
            _ => {}
        }
    }

    pub(super) fn escape(&mut self, parts: (u8, u8), events: &mut Vec<Event>) {
        self.settings.apply_escape(parts);
        match parts {
            (0, b'7') => self.save_cursor(),
            (0, b'8') => self.restore_cursor(),
            (0, b'D') => self.line_feed(),
            (0, b'E') => {
                self.line_feed();
                self.go_to_col(0);
            }
            (0, b'H') => {
                let (col, tabs) = (self.cursor.col, self.tabs.get_or_insert_with(default_tabs));
                if let Err(at) = tabs.binary_search(&col) {
                    tabs.insert(at, col);
                }
            }
            (0, b'M') if self.cursor.row == self.region.start => {
                self.cursor.wrap_pending = false;
                self.page.grid.scroll_down(self.region.clone(), 1, self.cursor.pen.background);
            }
            (0, b'M') => self.go_up(1),
            (0, b'c') => {
                (self.page, self.hidden) = (Page::new(self.size), None);
                (self.cursor, self.region) = (CursorState::default(), 0..self.rows());
                self.tabs = self.tabs.as_ref().map(|_| default_tabs());
                self.history.break_line();
            }
            (slot @ (b'(' | b')'), name) => {
                self.cursor.charsets[usize::from(slot == b')')] = match name {
                    b'0' => StandardCharset::SpecialCharacterAndLineDrawing,
                    _ => StandardCharset::Ascii,
                };
            }
            _ => self.answer(Query::from_escape(parts), events),
        }
    }

    pub(super) fn csi(&mut self, csi: &Csi, events: &mut Vec<Event>) {
        let CursorState { row, col, .. } = self.cursor;
        let (count, background) = (csi.count(0), self.cursor.pen.background);
        match csi.name {
            (0, 0, b'm') => self.cursor.pen.apply(csi),
            (0, 0, b'A') => self.go_up(count),
            (0, 0, b'B' | b'e') => self.go_down(count),
            (0, 0, b'C' | b'a') => self.go_to_col(col + count),
            (0, 0, b'D') => self.go_to_col(col.saturating_sub(count)),
            (0, 0, last @ (b'E' | b'F')) => {
                if last == b'E' {
                    self.go_down(count)
                } else {
                    self.go_up(count)
                }
                self.go_to_col(0);
            }
            (0, 0, b'G' | b'`') => self.go_to_col(count - 1),
            (0, 0, b'H' | b'f') => self.go_to(count - 1, csi.count(1) - 1),
            (0, 0, b'd') => self.go_to(count - 1, col),
            (0, 0, b'I') => self.tab_forward(count),
            (0, 0, b'Z') => self.tab_backward(count),
            (0 | b'?', 0, b'J') => self.erase_in_display(csi.value(0)),
            (0 | b'?', 0, b'K') => self.erase_in_line(csi.value(0)),
            (0, 0, last @ (b'@' | b'P' | b'X')) => {
                self.cursor.wrap_pending = false;
                let grid = &mut self.page.grid;
                match last {
                    b'@' => grid.insert_cells(row, col, count, background),
                    b'P' => grid.delete_cells(row, col, count, background),
                    _ => grid.erase(row, col..(col + count).min(grid.cols), background),
                }
            }
            (0, 0, last @ (b'L' | b'M')) if self.region.contains(&row) => {
                self.go_to_col(0);
                match last {
                    b'L' => self.page.grid.scroll_down(row..self.region.end, count, background),
                    _ => self.page.grid.scroll_up(row..self.region.end, count, background),
                }
            }
            (0, 0, b'S') => self.scroll_up(count),
            (0, 0, b'T') if csi.values().len() == 1 => {
                self.page.grid.scroll_down(self.region.clone(), count, background);
            }
            (0, 0, b'b') => {
                if let Some(character) = self.repeatable {
                    (0..count.min(self.cols())).for_each(|_| self.print(character));
                }
            }
            (0, 0, b'g') => match csi.value(0) {
                0 => self.tabs.get_or_insert_with(default_tabs).retain(|&stop| stop != col),
                3 => self.tabs = Some(Vec::new()),
                _ => {}
            },
            (0, 0, b'r') => self.set_region(count - 1, csi.value(1).into()),
            (0, 0, b's') => self.save_cursor(),
            (0, 0, b'u') => self.restore_cursor(),
            (0, 0, b't') if matches!(csi.values(), [22] | [22, 0 | 2, ..]) => self.push_title(),
            (0, 0, b't') if matches!(csi.values(), [23] | [23, 0 | 2, ..]) => {
                self.pop_title(events)
            }
            (b'?', 0, last @ (b'h' | b'l')) => {
                csi.values()
                    .iter()
                    .for_each(|&number| self.set_mode(Mode::Dec(number), last == b'h'));
            }
            (0, b'!', b'p') => {
                self.settings.apply_csi(csi);
                self.cursor = CursorState { row, col, ..CursorState::default() };
                (self.page.saved, self.region) = (SavedCursor::default(), 0..self.rows());
            }
            _ => {
                self.settings.apply_csi(csi);
                self.answer(Query::from_csi(csi), events);
            }
        }
    }

    fn set_mode(&mut self, mode: Mode, on: bool) {
        self.settings.set_mode(mode, on);
        let with_cursor = matches!(mode, Mode::Dec(1048 | 1049));
        if with_cursor && on {
            self.save_cursor();
        }
        if is_alternate_screen(mode) {
            if on && self.hidden.is_none() {
                self.hidden = Some(std::mem::replace(&mut self.page, Page::new(self.size)));
            } else if !on && let Some(primary) = self.hidden.take() {
                self.page = primary;
            }
        }
        if with_cursor && !on {
            self.restore_cursor();
        } else if mode == modes::ORIGIN {
            self.go_to(0, 0);
        }
    }

    /// `end` is 0 for the last row.
    fn set_region(&mut self, start: usize, end: usize) {
        let end = if end == 0 { self.rows() } else { end.min(self.rows()) };
        if start + 1 < end {
            self.region = start..end;
            self.go_to(0, 0);
        }
    }

    fn save_cursor(&mut self) {
        self.page.saved =
            SavedCursor { cursor: self.cursor, origin: self.settings.modes.is_on(modes::ORIGIN) };
    }

    fn restore_cursor(&mut self) {
        self.cursor = self.page.saved.cursor;
        self.settings.modes.set(modes::ORIGIN, self.page.saved.origin);
        let rows = self.addressable_rows();
        self.cursor.row = self.cursor.row.clamp(rows.start, rows.end - 1);
    }

    fn go_to(&mut self, row: usize, col: usize) {
        let rows = self.addressable_rows();
        self.cursor.row = (rows.start + row).min(rows.end - 1);
        self.go_to_col(col);
    }

    fn go_to_col(&mut self, col: usize) {
        self.cursor.col = col.min(self.cols() - 1);
        self.cursor.wrap_pending = false;
    }

    fn go_up(&mut self, count: usize) {
        let top = if self.cursor.row < self.region.start { 0 } else { self.region.start };
        self.cursor.row = self.cursor.row.saturating_sub(count).max(top);
        self.cursor.wrap_pending = false;
    }

    fn go_down(&mut self, count: usize) {
        let end = if self.cursor.row < self.region.end { self.region.end } else { self.rows() };
        self.cursor.row = (self.cursor.row + count).min(end - 1);
        self.cursor.wrap_pending = false;
    }

    /// A pending wrap stays pending.
    fn tab_forward(&mut self, count: usize) {
        let col = self.cursor.col;
        let stop = match &self.tabs {
            None => Some((col / TAB_WIDTH + count) * TAB_WIDTH),
            Some(tabs) => tabs.iter().copied().filter(|&stop| stop > col).nth(count - 1),
        };
        self.cursor.col = stop.unwrap_or(usize::MAX).min(self.cols() - 1);
    }

    fn tab_backward(&mut self, count: usize) {
        let col = self.cursor.col;
        let stop = match &self.tabs {
            None => col.div_ceil(TAB_WIDTH).checked_sub(count).map(|nth| nth * TAB_WIDTH),
            Some(tabs) => tabs.iter().copied().filter(|&stop| stop < col).nth_back(count - 1),
        };
        self.go_to_col(stop.unwrap_or(0));
    }

    fn erase_in_line(&mut self, part: u16) {
        let cols = match part {
            // As in tmux: `grep --color` would otherwise lose the character in the last column.
            0 if self.cursor.wrap_pending => return,
            0 => self.cursor.col..self.cols(),
            1 => 0..self.cursor.col + 1,
            2 => 0..self.cols(),
            _ => return,
        };
        self.page.grid.erase(self.cursor.row, cols, self.cursor.pen.background);
    }

    fn erase_in_display(&mut self, part: u16) {
        let rows = match part {
            0 => self.cursor.row + 1..self.rows(),
            1 => 0..self.cursor.row,
            2 => {
                // As in most terminals, clearing the screen loses no output.
                if self.hidden.is_none() {
                    self.keep_rows(self.page.grid.used_rows());
                    self.history.break_line();
                }
                0..self.rows()
            }
            3 => return self.history.clear(),
            _ => return,
        };
        self.erase_in_line(part);
        self.page.grid.erase_rows(rows, self.cursor.pen.background);
    }
}

/// For the widest screen, so that they hold after any resize.
fn default_tabs() -> Vec<usize> {
    (0..Size::MAX.into()).step_by(TAB_WIDTH).collect()
}
