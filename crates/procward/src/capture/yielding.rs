//! A capture that goes on as a session.

use std::borrow::Cow;

use procward_core::Moment;
use procward_core::wire::{CaptureOptions, Leftovers, Millis, RunId, SCHEMA, Size, Spec, Yielded};
use procward_sys::machine::now;
use procward_sys::{cgroup, terminal, this_process};

use super::Capturer;
use crate::error::Result;
use crate::record::Store;
use crate::session::{Archive, Console, Host, Log, Outpost};

pub fn may_yield(spec: &Spec, options: &CaptureOptions) -> bool {
    options.yield_after.is_some() || spec.policy.leftovers == Leftovers::Keep
}

/// The front stays to drain the leftovers' output, so to the keeper, keeping them is waiting.
pub(super) fn for_keeper(spec: &Spec) -> Cow<'_, Spec> {
    let mut spec = Cow::Borrowed(spec);
    if spec.policy.leftovers == Leftovers::Keep {
        spec.to_mut().policy.leftovers = Leftovers::Wait;
    }
    spec
}

pub(super) struct Yielding {
    store: Store,
    id: RunId,
    /// Kept from the start, so that the session's offsets count all of the output.
    pub log: Log,
    pub due_at: Option<Moment>,
    keeps_leftovers: bool,
}

impl Yielding {
    pub fn new(
        store: &Store,
        id: &RunId,
        spec: &Spec,
        options: &CaptureOptions,
        began: Moment,
    ) -> Option<Self> {
        may_yield(spec, options).then(|| Self {
            store: store.clone(),
            id: id.clone(),
            log: Archive::create_log(store, id, None),
            due_at: options.yield_after.map(|delay| began + delay.0),
            keeps_leftovers: spec.policy.leftovers == Leftovers::Keep,
        })
    }

    pub fn on_leftovers(&mut self) {
        if self.keeps_leftovers {
            self.due_at = Some(now());
        }
    }

    /// The run has ended as a plain capture.
    pub fn discard(self) {
        let _ = std::fs::remove_dir_all(self.store.log_folder(&self.id));
    }
}

impl Capturer {
    /// The result so far, and the host that this process goes on as.
    pub fn into_host(mut self, store: &Store) -> Result<(Yielded, Host)> {
        let record = &self.front.record;
        let outpost = Outpost::open(store, record, None)?;
        // A front that leads its process group was started that way, apart from its caller.
        let _ = (this_process::leave_session(), cgroup::leave_leases());
        let log = self
            .yielding
            .take()
            .map_or_else(|| Archive::create_log(store, &record.id, None), |it| it.log);
        let yielded = Yielded {
            schema: SCHEMA,
            id: record.id.clone(),
            name: record.name.clone(),
            running: true,
            exit: record.exit.unwrap_or_default(),
            stdout: self.output(0),
            stderr: self.output(1),
            duration: Millis(now().since(self.began)),
            offset: log.end(),
        };
        let input = self.feed.into_sink();
        let size = input
            .as_ref()
            .and_then(terminal::size)
            .and_then(|(columns, rows)| Size::new(columns, rows));
        let outputs = self.outlets.into_iter().filter_map(|outlet| outlet.source).collect();
        Ok((
            yielded,
            Host::new(store, self.front, Console::new(outputs, input, size, None, log), outpost),
        ))
    }
}
