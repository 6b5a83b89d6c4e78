//! The front that stands in for its command.

use procward_core::process::{Pid, Signal};
use procward_core::wire::{EndedBy, Error, Exit, Notice, Order, Outcome, Report, Spec};
use procward_sys::descriptors::{self, Stderr};
use procward_sys::poll::Poll;
use procward_sys::signals::{self, Received, Source};
use procward_sys::spawn::Stdio;
use procward_sys::{procfs, this_process};

use crate::channel::Channel;
use crate::error::Result;
use crate::ops::reserve_name;
use crate::record::Store;
use crate::run::{Front, FrontConfig, FrontKind};

/// How a wrapped command ended.
#[derive(Debug, Default)]
pub struct Ending {
    /// The root.
    pub root: Option<Pid>,
    /// How it exited.
    pub exit: Exit,
    /// The report, unless the keeper still holds leftovers.
    pub report: Option<Report>,
    /// Why the command was not executed, if it was not.
    pub failure: Option<Error>,
    /// Why the report is not in the file that was named for it.
    pub report_error: Option<Error>,
}

impl Ending {
    pub(super) fn note(&mut self, outcome: Outcome) {
        self.report = Some(outcome.report);
        self.report_error = outcome.report_error;
    }
}

/// Runs a command in the foreground, as if unwrapped.
pub fn wrap(store: &Store, spec: &Spec, warn: impl Fn(&str)) -> Result<Ending> {
    Ok(stand_in(start(store, spec, None)?, Stderr::Keep, warn))
}

pub(super) fn start(store: &Store, spec: &Spec, control: Option<Channel>) -> Result<Front> {
    let name_lock = reserve_name(store, spec)?;
    let config =
        FrontConfig { control, ..FrontConfig::new(FrontKind::Wrapper, Stdio::Inherit, name_lock) };
    Ok(Front::start(store, spec, config, ())?.0)
}

pub(super) fn stand_in(mut front: Front, stderr: Stderr, warn: impl Fn(&str)) -> Ending {
    descriptors::release_inherited(stderr);
    let mut ending = Ending::default();
    let mut has_root = true;
    loop {
        relay_signals(&mut front, has_root);
        while let Some(notice) = front.next_notice() {
            match notice {
                Notice::Started { pids, .. } => ending.root = pids.root,
                Notice::Warning(message) => warn(&message),
                Notice::Failed(error) => ending.failure = Some(error),
                Notice::RootStopped(signal) => front.suspend(signal),
                Notice::RootExited(exit) => {
                    // The Ctrl-C that killed the root is pending by now, and is not a second one.
                    relay_signals(&mut front, has_root);
                    (has_root, ending.exit) = (false, exit);
                }
                Notice::Finished(outcome) => ending.note(*outcome),
                _ => {}
            }
        }
        if front.is_over() {
            return ending;
        }
        let mut poll = Poll::default();
        front.watch(&mut poll, ());
        poll.wait(None);
    }
}

fn relay_signals(front: &mut Front, has_root: bool) {
    while let Some(received) = front.next_signal() {
        match received.signal {
            Signal::Term => front.order(Order::End(EndedBy::Stop)),
            _ if has_root => front.order(order_for(received)),
            _ => answer_for_root(front, received),
        }
    }
}

/// With no root to decide, a signal does to the run what it would have done to a plain program.
fn answer_for_root(front: &mut Front, Received { signal, source }: Received) {
    use Signal::*;
    match (signal, source) {
        _ if signals::is_ignored(signal) => {}
        (Int, _) => front.order(Order::Interrupt),
        (Hup | Quit, _) => front.order(Order::End(EndedBy::Stop)),
        (Tstp | Ttin | Ttou, Source::Kernel) => front.suspend(signal),
        _ => {}
    }
}

fn order_for(Received { signal, source }: Received) -> Order {
    use Signal::*;
    match (signal, source) {
        // A terminal that hangs up tells only the leader of its session.
        (Hup | Cont, Source::Kernel) if leads_session() => Order::Signal(signal),
        (Int | Quit | Tstp | Winch | Ttin | Ttou | Hup | Cont, Source::Kernel) => {
            Order::FromTerminal(signal)
        }
        _ => Order::Signal(signal),
    }
}

fn leads_session() -> bool {
    let me = this_process::pid();
    procfs::status(me).is_some_and(|status| status.session == Some(me))
}
