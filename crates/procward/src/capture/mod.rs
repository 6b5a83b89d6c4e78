//! Running a command for its output: feeding its input, and keeping what it writes within bounds.

mod feed;
mod kept;
mod yielding;

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use procward_core::Moment;
use procward_core::process::{ProcessState, Signal};
use procward_core::wire::{
    Capture, CaptureOptions, EndedBy, Error, Millis, Notice, Order, Outcome, Output, Phase,
    Process, Spec, Stream,
};
use procward_sys::descriptors::set_nonblocking;
use procward_sys::machine::now;
use procward_sys::poll::Poll;
use procward_sys::spawn::Stdio;
use procward_sys::terminal;

use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::record::{Lock, Store};
use crate::run::{Front, Manner, Setting};
use feed::Feed;
pub use kept::whole_characters;
use kept::{Chunker, Kept};
use yielding::Yielding;
pub use yielding::may_yield;

const READ_BYTES: usize = 64 * 1024;
/// Empties the largest pipe, and still ends when a spared process goes on writing.
const FINAL_READS: usize = 512;

/// A capture in progress.
pub struct Capturer {
    front: Front,
    outlets: Vec<Outlet>,
    feed: Feed,
    idle_timeout: Option<Millis>,
    began: Moment,
    last_output: Moment,
    has_started: bool,
    error: Option<Error>,
    buffer: Vec<u8>,
    yielding: Option<Yielding>,
}

/// One of the command's outputs.
struct Outlet {
    stream: Stream,
    /// Until its end.
    source: Option<File>,
    kept: Kept,
    chunker: Option<Chunker>,
}

impl Capturer {
    pub fn start(
        store: &Store,
        spec: &Spec,
        options: &CaptureOptions,
        name_lock: Option<Lock>,
    ) -> Result<Self> {
        let mut source = feed::open_source(options)?;
        let (stdio, input, outputs) =
            connect(options, &mut source).context("connect the command")?;
        let feed = Feed::new(input, source, options)?;
        let setting = Setting::new(Manner::Server, stdio, name_lock);
        let began = now();
        let (front, (feed, outputs)) =
            Front::start(store, &yielding::for_keeper(spec), setting, (feed, outputs))?;
        let yielding = Yielding::new(store, &front.record.id, spec, options, began);
        let outlet = |(stream, source)| Outlet {
            stream,
            source: Some(source),
            kept: Kept::new(options.max_output),
            chunker: options.stream.then(Chunker::default),
        };
        Ok(Self {
            front,
            outlets: [Stream::Stdout, Stream::Stderr]
                .into_iter()
                .zip(outputs)
                .map(outlet)
                .collect(),
            feed,
            idle_timeout: options.idle_timeout,
            began,
            last_output: began,
            has_started: false,
            error: None,
            buffer: vec![0; READ_BYTES],
            yielding,
        })
    }

    /// Serves the command until its run is over, or `None` when it is to go on as a session. `tell`
    /// gets the news meanwhile, and cancels the run by failing; `control` may bring orders.
    pub fn finish(
        &mut self,
        control: &mut Option<Channel>,
        tell: &mut impl FnMut(&mut Option<Channel>, Notice) -> Result<()>,
    ) -> Result<Option<Capture>> {
        loop {
            self.relay_requests(control);
            let mut is_heard = true;
            let mut tell = |notice| is_heard &= tell(control, notice).is_ok();
            self.read_outlets(&mut tell);
            self.feed.advance(now().since(self.began), &mut self.front);
            while let Some(notice) = self.front.next_notice() {
                self.has_started |= matches!(notice, Notice::Started { .. });
                match notice {
                    Notice::Finished(outcome) => {
                        self.drain(&mut tell);
                        self.yielding.take().into_iter().for_each(Yielding::discard);
                        return Ok(Some(self.result(*outcome)));
                    }
                    Notice::Lingering => self.yielding.iter_mut().for_each(Yielding::on_leftovers),
                    Notice::Promoted => {
                        self.drain(&mut tell);
                        return Ok(None);
                    }
                    Notice::Failed(error) if self.front.is_over() => return Err(error),
                    Notice::Failed(error) => self.error = Some(error),
                    Notice::Started { .. } | Notice::Warning(_) | Notice::RootExited(_) => {
                        tell(notice)
                    }
                    _ => {}
                }
            }
            if !is_heard {
                self.front.order(Order::End(EndedBy::Stop));
            }
            if self.idle_deadline().is_some_and(|deadline| now() >= deadline) {
                self.idle_timeout = None;
                self.front.order(Order::End(EndedBy::IdleTimeout));
            }
            if let Some(yielding) =
                self.yield_deadline().filter(|due| now() >= *due).and(self.yielding.as_mut())
            {
                yielding.due_at = None;
                self.front.order(Order::Promote);
            }
            self.wait(control.as_ref());
        }
    }

    fn relay_requests(&mut self, control: &mut Option<Channel>) {
        while let Some(received) = self.front.next_signal() {
            match received.signal {
                Signal::Int | Signal::Term | Signal::Hup | Signal::Quit => {
                    self.front.order(Order::End(EndedBy::Stop))
                }
                signal @ (Signal::Usr1 | Signal::Usr2) => self.front.order(Order::Signal(signal)),
                _ => {}
            }
        }
        while let Some(order) = control.as_mut().and_then(Channel::receive) {
            self.front.order(order);
        }
        // Nobody would learn the session's id.
        if self.yielding.is_some() && control.take_if(|control| control.is_closed()).is_some() {
            self.front.order(Order::End(EndedBy::GuardLost));
        }
    }

    /// The command may still fail to execute, and a host feeds no script, so both come first.
    fn yield_deadline(&self) -> Option<Moment> {
        let is_free = self.has_started
            && self.feed.is_done()
            && self.error.is_none()
            && self.front.record.phase == Phase::Running;
        self.yielding.as_ref().filter(|_| is_free)?.due_at
    }

    fn idle_deadline(&self) -> Option<Moment> {
        self.idle_timeout.map(|timeout| self.last_output + timeout.0)
    }

    fn wait(&self, control: Option<&Channel>) {
        let mut poll = Poll::default();
        self.front.watch(&mut poll, ());
        control.iter().for_each(|control| control.watch(&mut poll, ()));
        self.outlets.iter().for_each(|outlet| poll.read((), outlet.source.as_ref()));
        self.feed.watch(&mut poll);
        let next_step = self.feed.next_step().map(|at| self.began + at);
        poll.wait(
            next_step.into_iter().chain(self.idle_deadline()).chain(self.yield_deadline()).min(),
        );
    }

    /// Reads once from each output, and says whether there was anything.
    fn read_outlets(&mut self, tell: &mut impl FnMut(Notice)) -> bool {
        let mut has_read = false;
        for outlet in &mut self.outlets {
            match outlet.source.as_mut().map(|source| source.read(&mut self.buffer)) {
                None => {}
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
                Some(Ok(0) | Err(_)) => outlet.source = None,
                Some(Ok(count)) => {
                    let bytes = &self.buffer[..count];
                    outlet.kept.push(bytes);
                    self.yielding.iter_mut().for_each(|yielding| yielding.log.append(bytes));
                    let chunk = outlet
                        .chunker
                        .as_mut()
                        .and_then(|chunker| chunker.push(outlet.stream, bytes));
                    chunk.map(Notice::Output).into_iter().for_each(&mut *tell);
                    (has_read, self.last_output) = (true, now());
                }
            }
        }
        has_read
    }

    fn drain(&mut self, tell: &mut impl FnMut(Notice)) {
        for _ in 0..FINAL_READS {
            if !self.read_outlets(tell) {
                break;
            }
        }
        let rest = |outlet: &mut Outlet| outlet.chunker.take()?.finish(outlet.stream);
        self.outlets.iter_mut().filter_map(rest).map(Notice::Output).for_each(tell);
    }

    fn output(&self, index: usize) -> Output {
        self.outlets.get(index).map(|outlet| outlet.kept.output()).unwrap_or_default()
    }

    fn result(&mut self, outcome: Outcome) -> Capture {
        let Outcome { report, usage, mut lineage } = outcome;
        let record = &self.front.record;
        if let Some(root) =
            record.root.filter(|root| lineage.iter().all(|seen| seen.pid != root.pid))
        {
            let command = record
                .command
                .first()
                .and_then(|path| path.rsplit('/').next())
                .unwrap_or_default()
                .into();
            let (parent, group) = (Some(record.keeper.pid), Some(root.pid));
            lineage.insert(
                0,
                Process { pid: root.pid, parent, group, command, state: ProcessState::Exited },
            );
        }
        Capture {
            report,
            stdout: self.output(0),
            stderr: self.output(1),
            duration: Millis(now().since(self.began)),
            usage,
            lineage,
            error: self.error.take(),
        }
    }
}

/// The command's descriptors, our end of its input, and our ends of its outputs.
fn connect(
    options: &CaptureOptions,
    source: &mut Option<File>,
) -> io::Result<(Stdio, File, Vec<File>)> {
    if let Some(size) = options.pty {
        let (master, side) = terminal::open_pty(size.columns(), size.rows())?;
        return Ok((Stdio::Terminal(side), master.try_clone()?, vec![master]));
    }
    let ours = |end: OwnedFd| set_nonblocking(&end).map(|()| File::from(end));
    let ((stdin, input), (output, stdout)) = (io::pipe()?, io::pipe()?);
    let mut outputs = vec![ours(output.into())?];
    let stderr = if options.merge_output {
        stdout.try_clone()?
    } else {
        let (errors, stderr) = io::pipe()?;
        outputs.push(ours(errors.into())?);
        stderr
    };
    // A file that is all of the input needs nobody to pass it on.
    let stdin = source.take_if(|_| options.script.is_empty()).map_or(stdin.into(), OwnedFd::from);
    Ok((Stdio::Detached([stdin, stdout.into(), stderr.into()]), ours(input.into())?, outputs))
}
