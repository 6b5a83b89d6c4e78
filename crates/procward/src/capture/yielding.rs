//! A capture that goes on as a session.

use std::borrow::Cow;

use std::time::Duration;

use procward_core::Moment;
use procward_core::wire::{
    CaptureOptions, EndedBy, Error, Leftovers, Millis, Notice, Order, Owner, Phase, RunId, SCHEMA,
    Size, Spec, Yielded,
};
use procward_sys::machine::now;
use procward_sys::{cgroup, terminal, this_process};

use super::{Audience, Capturer};
use crate::error::{Context, Result};
use crate::placement::{Placement, Purpose};
use crate::record::Store;
use crate::session::{Archive, Console, Host, HostEndpoint, Log};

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
    /// Kept from the start, so that the session's offsets count all of the output.
    log: Option<Log>,
    after: Option<Duration>,
    due_at: Option<Moment>,
    keeps_leftovers: bool,
    placement: Placement,
    /// From when the promotion is asked for.
    endpoint: Option<HostEndpoint>,
}

impl Yielding {
    /// Does what cannot be done once the command runs, and gives the store that the run is to use.
    pub fn prepare(
        store: &Store,
        spec: &Spec,
        options: &CaptureOptions,
        audience: &mut impl Audience,
    ) -> (Store, Option<Self>) {
        if !may_yield(spec, options) {
            return (store.clone(), None);
        }
        let mut yielding = Self {
            log: None,
            after: options.yield_after.map(|delay| delay.0),
            due_at: None,
            keeps_leftovers: spec.policy.leftovers == Leftovers::Keep,
            placement: Placement::default(),
            endpoint: None,
        };
        if let Err(error) = HostEndpoint::try_out(store) {
            audience
                .tell(Notice::Warning(format!("the command cannot go on as a session: {error}")));
            return (store.clone(), Some(yielding));
        }
        let (store, warning) = store.with_writable_state();
        yielding.placement = Placement::find(&store, this_process::pid(), Purpose::Session);
        let is_meant_to_last = spec.policy.owner == Owner::None;
        for warning in yielding.placement.warnings().filter(|_| is_meant_to_last).chain(warning) {
            audience.tell(Notice::Warning(warning));
        }
        (store, Some(yielding))
    }

    pub fn begin(&mut self, store: &Store, id: &RunId, began: Moment) {
        self.log = Some(Archive::create_log(store, id, None));
        self.due_at = self.after.map(|delay| began + delay);
    }

    pub fn append(&mut self, bytes: &[u8]) {
        if let Some(log) = &mut self.log {
            log.append(bytes);
        }
    }

    pub fn on_leftovers(&mut self) {
        if self.keeps_leftovers && self.endpoint.is_none() {
            self.due_at = Some(now());
        }
    }

    /// The run has ended as a plain capture.
    pub fn discard(self, store: &Store, id: &RunId) {
        if let Some(mut endpoint) = self.endpoint {
            endpoint.close();
        }
        let _ = std::fs::remove_dir_all(store.log_folder(id));
    }
}

impl Capturer {
    /// The command may still fail to execute, so that comes first.
    pub(super) fn yield_deadline(&self) -> Option<Moment> {
        let is_running = self.has_started && self.front.record.phase == Phase::Running;
        self.yielding.as_ref().filter(|_| is_running)?.due_at
    }

    pub(super) fn yield_if_due(&mut self, audience: &mut impl Audience) {
        if self.yield_deadline().is_none_or(|due| now() < due) {
            return;
        }
        let Some(yielding) = &mut self.yielding else { return };
        yielding.due_at = None;
        match HostEndpoint::listen(&self.store, &self.front.record.id, None) {
            Ok(endpoint) => {
                yielding.endpoint = Some(endpoint);
                self.front.order(Order::Promote);
            }
            Err(error) => self.end_unyielded(&error, audience),
        }
    }

    /// The caller was promised a result by now, and nobody could find what was left running.
    pub(super) fn end_unyielded(&mut self, cause: &Error, audience: &mut impl Audience) {
        audience.tell(Notice::Warning(format!(
            "the run is ended, as it cannot become a session: {cause}"
        )));
        let has_exited = self.front.record.exit.is_some();
        self.front.order(Order::End(if has_exited { EndedBy::Exit } else { EndedBy::Timeout }));
    }

    /// The result so far, and the host that this process goes on as.
    pub fn into_host(mut self) -> Result<(Yielded, Host)> {
        let parts = self.yielding.take().and_then(|it| Some((it.log?, it.endpoint?, it.placement)));
        let (log, mut endpoint, placement) =
            parts.ok_or("it was not prepared").context("go on as a session")?;
        let record = &self.front.record;
        endpoint.register(record).inspect_err(|_| endpoint.close())?;
        // A front that leads its process group was started that way, apart from its caller.
        let _ = (this_process::leave_session(), cgroup::leave_leases());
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
        let size = self.terminal.as_ref().and_then(|it| terminal::size(&it.master));
        let size = size.and_then(|(columns, rows)| Size::new(columns, rows));
        let outputs = self.outlets.into_iter().filter_map(|outlet| outlet.source).collect();
        let console = Console::new(outputs, self.terminal.map(|it| it.master), size, None, log);
        Ok((
            yielded,
            Host::new(&self.store, self.front, console, endpoint, placement).with_feed(self.feed),
        ))
    }
}
