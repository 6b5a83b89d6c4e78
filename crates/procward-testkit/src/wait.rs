//! Waiting with a deadline.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;

/// How long any one wait may take. It is generous, because tests run on loaded machines.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn is_readable_within(fd: impl AsFd, limit: Duration) -> bool {
    let limit = Timespec::try_from(limit).unwrap();
    retry_on_intr(|| poll(&mut [PollFd::new(&fd, PollFlags::IN)], Some(&limit))).unwrap() > 0
}

/// Waits until a pipe, socket, listener or pidfd is readable.
#[track_caller]
pub fn wait_readable(what: &str, fd: impl AsFd) {
    assert!(is_readable_within(fd, PATIENCE), "gave up waiting for {what}");
}

/// Asks until there is an answer. This is for facts that no descriptor announces.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep((start.elapsed() / 8).max(Duration::from_millis(2)));
    }
}

/// [`wait_for`] a condition.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
