//! Telling a logout or a shutdown from somebody's `stop`. Both arrive as TERM.

use procward_core::wire::EndedBy;
use procward_sys::service_manager;
use procward_sys::signals::Source;

/// Who has been told to end a session, and by whom.
#[derive(Default)]
pub struct Terms {
    at_keeper: bool,
    at_host: bool,
    by_system: bool,
    was_ordered: bool,
}

impl Terms {
    pub fn note_at_keeper(&mut self, by_system: bool) {
        self.at_keeper = true;
        self.by_system |= by_system;
    }

    pub fn note_at_host(&mut self, by_system: bool) {
        self.at_host = true;
        self.by_system |= by_system;
    }

    pub fn note_order(&mut self) {
        self.was_ordered = true;
    }

    /// A `stop` signals one guard. The system signals every process, and so its root can also
    /// be the first to go.
    pub fn show_shutdown(&self, first_reason: EndedBy) -> bool {
        let is_sweeping = self.by_system || (self.at_keeper && self.at_host);
        is_sweeping && !self.was_ordered && matches!(first_reason, EndedBy::Stop | EndedBy::Exit)
    }
}

/// Whether the service manager sent a signal.
pub fn is_from_system(source: Source) -> bool {
    matches!(source, Source::Process(Some(sender)) if service_manager::is_manager(sender))
}
