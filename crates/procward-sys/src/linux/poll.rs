//! Waiting for descriptors and a deadline.

use std::os::fd::{AsFd, BorrowedFd};

use procward_core::Moment;
use rustix::event::{PollFd, PollFlags, Timespec};

use super::machine::now;

/// What to wait for. Errors and hang-ups always count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Something to read; for a process handle, its exit.
    Read,
    /// Room to write.
    Write,
    /// The other side's last write, whatever is still unread.
    HangUp,
}

/// A set of descriptors, each with a key of the caller's.
pub struct Poll<'a, K> {
    keys: Vec<K>,
    watches: Vec<PollFd<'a>>,
}

impl<K> Default for Poll<'_, K> {
    fn default() -> Self {
        Self { keys: Vec::new(), watches: Vec::new() }
    }
}

impl<'a, K> Poll<'a, K> {
    /// Adds a descriptor.
    pub fn add(&mut self, key: K, fd: BorrowedFd<'a>, interest: Interest) {
        let flags = match interest {
            Interest::Read => PollFlags::IN,
            Interest::Write => PollFlags::OUT,
            Interest::HangUp => PollFlags::RDHUP,
        };
        self.keys.push(key);
        self.watches.push(PollFd::from_borrowed_fd(fd, flags));
    }

    /// Adds a descriptor to read from, if there is one.
    pub fn read(&mut self, key: K, fd: Option<&'a impl AsFd>) {
        if let Some(fd) = fd {
            self.add(key, fd.as_fd(), Interest::Read);
        }
    }

    /// The keys that are ready, in the order they were added; none at the deadline, and
    /// sometimes before it.
    pub fn wait(mut self, deadline: Option<Moment>) -> Vec<K> {
        let timeout = deadline.and_then(|deadline| Timespec::try_from(deadline.since(now())).ok());
        let _ = rustix::event::poll(&mut self.watches, timeout.as_ref());
        let keys = self.keys.into_iter().zip(&self.watches);
        keys.filter(|(_, watch)| !watch.revents().is_empty()).map(|(key, _)| key).collect()
    }
}

/// Waits for one descriptor, and says whether it became ready before the deadline.
pub fn wait_for(fd: impl AsFd, interest: Interest, deadline: Option<Moment>) -> bool {
    loop {
        let mut poll = Poll::default();
        poll.add((), fd.as_fd(), interest);
        if !poll.wait(deadline).is_empty() {
            return true;
        }
        if deadline.is_some_and(|deadline| now() >= deadline) {
            return false;
        }
    }
}
