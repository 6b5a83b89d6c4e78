//! Many descriptors that are waited for as one.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use rustix::buffer::spare_capacity;
use rustix::event::Timespec;
use rustix::event::epoll::{self, EventData, EventFlags};

/// Readable while one of its descriptors is. A wait costs the same however many there are.
pub struct PollSet<K> {
    epoll: OwnedFd,
    keys: BTreeMap<u64, K>,
}

impl<K: Clone> PollSet<K> {
    /// An empty one.
    pub fn new() -> io::Result<Self> {
        Ok(Self { epoll: epoll::create(epoll::CreateFlags::CLOEXEC)?, keys: BTreeMap::new() })
    }

    /// Adds a descriptor to read from.
    pub fn add(&mut self, key: K, fd: impl AsFd) -> io::Result<()> {
        epoll::add(&self.epoll, &fd, EventData::new_u64(number(&fd)), EventFlags::IN)?;
        self.keys.insert(number(&fd), key);
        Ok(())
    }

    /// Closing a descriptor is not enough, since a child that was just forked may hold it too.
    pub fn remove(&mut self, fd: impl AsFd) {
        let _ = epoll::delete(&self.epoll, &fd);
        self.keys.remove(&number(&fd));
    }

    /// The keys of those that are readable now.
    pub fn ready(&self) -> Vec<K> {
        let mut events = Vec::with_capacity(self.keys.len().max(1));
        let _ = epoll::wait(&self.epoll, spare_capacity(&mut events), Some(&Timespec::default()));
        events.iter().filter_map(|event| self.keys.get(&{ event.data }.u64()).cloned()).collect()
    }
}

impl<K> AsFd for PollSet<K> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.epoll.as_fd()
    }
}

fn number(fd: impl AsFd) -> u64 {
    fd.as_fd().as_raw_fd() as u64
}
