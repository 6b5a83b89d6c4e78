//! Those who hear from a keeper and give it orders: its front, and a library.

use std::time::Duration;

use procward_core::wire::{Notice, Order};
use procward_sys::machine::now;
use procward_sys::poll::Poll;
use procward_sys::this_process::exit_now;
use serde::{Deserialize, Serialize};

use crate::channel::Channel;

/// How long the last notice waits for a listener that is not reading.
pub const LAST_NOTICE_TIMEOUT: Duration = Duration::from_secs(5);

/// What a keeper is told. A library can only give orders.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Message {
    /// A session's host was sent TERM.
    HostGotTerm { by_system: bool },
    /// The runtime folder may have been deleted.
    CheckRecord,
    #[serde(untagged)]
    Order(Order),
}

pub struct Listeners {
    pub front: Channel,
    pub control: Option<Channel>,
}

impl Listeners {
    fn all(&mut self) -> impl Iterator<Item = &mut Channel> {
        std::iter::once(&mut self.front).chain(&mut self.control)
    }

    pub fn watch<'a, K: Copy>(&'a self, poll: &mut Poll<'a, K>, key: K) {
        self.front.watch(poll, key);
        if let Some(control) = &self.control {
            control.watch(poll, key);
        }
    }

    pub fn flush(&mut self) {
        for channel in self.all() {
            channel.flush();
        }
    }

    pub fn next_message(&mut self) -> Option<Message> {
        self.all().find_map(Channel::receive)
    }

    pub fn tell(&mut self, notice: &Notice) {
        for channel in self.all() {
            channel.send(notice);
        }
    }

    /// Sends the last notice, and ends this process.
    pub fn exit_with(&mut self, notice: &Notice) -> ! {
        self.tell(notice);
        let deadline = now() + LAST_NOTICE_TIMEOUT;
        for channel in self.all() {
            channel.flush_until(Some(deadline));
        }
        exit_now(0)
    }
}
