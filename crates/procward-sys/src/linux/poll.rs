//! Waiting for descriptors and a deadline.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use procward_core::Moment;
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{PollFd, PollFlags, Timespec};

use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime,
};

use super::machine::now;

/// The time-out of `poll` stands still during a suspend. Up to this long, being late by the rest of
/// it costs less than a timer for each wait.
const LONGEST_UNTIMED_WAIT: Duration = Duration::from_secs(5);

/// What to wait for. Errors and hang-ups always count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Something to read; for a process handle, its exit.
    Read,
    /// Room to write.
    Write,
    /// The other side's last write, whatever is still unread.
    HangUp,
    /// Nothing but the end of both directions.
    Closed,
}

/// A set of descriptors, each with a key of the caller's.
pub struct Poll<'a, K> {
    keys: Vec<(K, Interest)>,
    watches: Vec<PollFd<'a>>,
    alarms: Vec<(K, Moment)>,
}

impl<K> Default for Poll<'_, K> {
    fn default() -> Self {
        Self { keys: Vec::new(), watches: Vec::new(), alarms: Vec::new() }
    }
}

impl<'a, K> Poll<'a, K> {
    /// Adds a descriptor.
    pub fn add(&mut self, key: K, fd: BorrowedFd<'a>, interest: Interest) {
        let flags = match interest {
            Interest::Read => PollFlags::IN,
            Interest::Write => PollFlags::OUT,
            Interest::HangUp => PollFlags::RDHUP,
            Interest::Closed => PollFlags::empty(),
        };
        self.keys.push((key, interest));
        self.watches.push(PollFd::from_borrowed_fd(fd, flags));
    }

    /// Adds a descriptor to read from, if there is one.
    pub fn read(&mut self, key: K, fd: Option<&'a impl AsFd>) {
        if let Some(fd) = fd {
            self.add(key, fd.as_fd(), Interest::Read);
        }
    }

    /// Makes `key` ready at this moment, if there is one.
    pub fn alarm(&mut self, key: K, moment: Option<Moment>) {
        self.alarms.extend(moment.map(|moment| (key, moment)));
    }

    /// The keys that are ready, in the order they were added and alarms last; none at the
    /// deadline, and sometimes before it.
    pub fn wait(self, deadline: Option<Moment>) -> Vec<K> {
        let deadline = self.alarms.iter().map(|(_, moment)| *moment).chain(deadline).min();
        let left = deadline.map(|deadline| deadline.since(now()));
        let timer = match deadline {
            Some(deadline) if left > Some(LONGEST_UNTIMED_WAIT) => timer_for(deadline).ok(),
            _ => None,
        };
        let mut watches = self.watches;
        watches.extend(timer.as_ref().map(|timer| PollFd::new(timer, PollFlags::IN)));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        let _ = rustix::event::poll(&mut watches, timeout.as_ref());
        let mut ready = Vec::new();
        for ((key, _), watch) in self.keys.into_iter().zip(&watches) {
            if !watch.revents().is_empty() {
                ready.push(key);
            }
        }
        for (key, moment) in self.alarms {
            if now() >= moment {
                ready.push(key);
            }
        }
        ready
    }

    /// Has the kernel remember the set, which makes each of many waits cheaper.
    pub fn prepare(self) -> io::Result<PreparedPoll<K>> {
        if !self.alarms.is_empty() {
            return Err(io::Error::other("a prepared set has no alarms"));
        }
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let mut watches: Vec<(K, u64, EventFlags)> = Vec::new();
        for ((key, interest), watch) in self.keys.into_iter().zip(&self.watches) {
            let number = watch.as_fd().as_raw_fd() as u64;
            let flags = match interest {
                Interest::Read => EventFlags::IN,
                Interest::Write => EventFlags::OUT,
                Interest::HangUp => EventFlags::RDHUP,
                Interest::Closed => EventFlags::empty(),
            };
            // The kernel has one entry for a descriptor.
            let earlier = watches.iter().filter(|(_, other, _)| *other == number);
            let data = EventData::new_u64(number);
            match earlier.map(|(.., flags)| *flags).reduce(EventFlags::union) {
                Some(earlier) => epoll::modify(&epoll, watch, data, earlier | flags)?,
                None => epoll::add(&epoll, watch, data, flags)?,
            }
            watches.push((key, number, flags | EventFlags::ERR | EventFlags::HUP));
        }
        Ok(PreparedPoll { epoll, watches })
    }
}

/// A timer on the clock of [`now`], which goes on while the machine is suspended.
fn timer_for(deadline: Moment) -> io::Result<OwnedFd> {
    let timer = timerfd_create(TimerfdClockId::Boottime, TimerfdFlags::CLOEXEC)?;
    let it_value = deadline.since(Moment::default()).try_into().map_err(io::Error::other)?;
    let once = Itimerspec { it_interval: Timespec::default(), it_value };
    timerfd_settime(&timer, TimerfdTimerFlags::ABSTIME, &once)?;
    Ok(timer)
}

/// What [`Poll::prepare`] makes. It misses a descriptor that was closed and opened again since.
pub struct PreparedPoll<K> {
    epoll: OwnedFd,
    watches: Vec<(K, u64, EventFlags)>,
}

impl<K: Copy> PreparedPoll<K> {
    /// Like [`Poll::wait`] without a deadline.
    pub fn wait(&self) -> Vec<K> {
        let mut room = [MaybeUninit::uninit(); 16];
        let Ok((events, _)) = epoll::wait(&self.epoll, &mut room, None) else { return Vec::new() };
        let is_ready = |(_, number, wanted): &&(K, u64, EventFlags)| {
            events.iter().any(|it| { it.data }.u64() == *number && wanted.intersects(it.flags))
        };
        self.watches.iter().filter(is_ready).map(|(key, ..)| *key).collect()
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
