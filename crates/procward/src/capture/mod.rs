//! Running a command for its output: feeding its input, and keeping what it writes within bounds.

mod audience;
mod kept;
mod yielding;

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::time::Duration;

use procward_core::Moment;
use procward_core::process::{ProcessState, Signal};
use procward_core::wire::{
    Capture, CaptureOptions, EndedBy, Error, Millis, Notice, Order, Outcome, Output, Process, Spec,
    Stream,
};
use procward_sys::descriptors::set_nonblocking;
use procward_sys::machine::now;
use procward_sys::poll::Poll;
use procward_sys::spawn::Stdio;
use procward_sys::terminal;

use crate::chore;
use crate::error::{Context, Result};
use crate::feed::{self, Feed, Source};
use crate::record::{NameLock, Store};
use crate::run::{Front, FrontConfig, FrontKind};
pub use audience::{Audience, Library, Printer};
pub use kept::whole_characters;
use kept::{Chunker, Kept};
use yielding::Yielding;
pub use yielding::may_yield;

const READ_BYTES: usize = 64 * 1024;
/// Empties the largest pipe, and still ends when a spared process goes on writing.
const FINAL_READS: usize = 512;
/// How long a front that was told to end waits for an audience that takes nothing.
const STALL_TIMEOUT: Duration = Duration::from_secs(1);

/// A capture in progress.
pub struct Capturer {
    store: Store,
    front: Front,
    outlets: Vec<Outlet>,
    feed: Feed,
    terminal: Option<Terminal>,
    idle_timeout: Option<Millis>,
    began: Moment,
    last_output: Moment,
    has_started: bool,
    was_told_to_end: bool,
    error: Option<Error>,
    buffer: Vec<u8>,
    yielding: Option<Yielding>,
}

struct Terminal {
    master: File,
    /// Held open, so that the terminal lasts while its programs have it closed.
    _side: OwnedFd,
}

/// Our ends of the command's input and outputs.
struct Ends {
    input: File,
    outputs: Vec<File>,
    terminal: Option<Terminal>,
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
    /// `reserve_name` comes after all else that can fail, since it may end another run.
    pub fn start(
        store: &Store,
        spec: &Spec,
        mut options: CaptureOptions,
        reserve_name: impl FnOnce() -> Result<Option<NameLock>>,
        audience: &mut impl Audience,
    ) -> Result<Self> {
        let mut source = feed::open_source(&options)?;
        let (stdio, Ends { input, outputs, terminal }) =
            connect(&options, &mut source).context("connect the command")?;
        let feed = Feed::new(input, source.map(|source| source.file), &mut options)?;
        let (store, mut yielding) = Yielding::prepare(store, spec, &options, audience);
        let config = FrontConfig::new(FrontKind::Server, stdio, reserve_name()?);
        let began = now();
        let (front, (mut feed, outputs, terminal)) =
            Front::start(&store, &yielding::for_keeper(spec), config, (feed, outputs, terminal))?;
        feed.begin();
        if let Some(yielding) = &mut yielding {
            yielding.begin(&store, &front.record.id, began);
        }
        let outlet = |(stream, source)| Outlet {
            stream,
            source: Some(source),
            kept: Kept::new(options.max_output),
            chunker: options.stream.then(Chunker::default),
        };
        Ok(Self {
            store,
            front,
            outlets: [Stream::Stdout, Stream::Stderr]
                .into_iter()
                .zip(outputs)
                .map(outlet)
                .collect(),
            feed,
            terminal,
            idle_timeout: options.idle_timeout,
            began,
            last_output: began,
            has_started: false,
            was_told_to_end: false,
            error: None,
            buffer: vec![0; READ_BYTES],
            yielding,
        })
    }

    /// Serves the command until its run is over, or `None` when it is to go on as a session.
    pub fn finish(&mut self, audience: &mut impl Audience) -> Result<Option<Capture>> {
        loop {
            self.take_signals();
            if audience.is_behind() {
                // It is we who have kept the command silent.
                self.last_output = now();
            }
            audience.flush();
            if !audience.is_behind() {
                self.read_outlets(audience);
            }
            self.feed.advance(&mut self.front);
            while let Some(notice) = self.front.next_notice() {
                self.has_started |= matches!(notice, Notice::Started { .. });
                match notice {
                    Notice::Finished(outcome) => {
                        return Ok(Some(self.conclude(*outcome, audience)));
                    }
                    Notice::Lingering => {
                        if let Some(yielding) = &mut self.yielding {
                            yielding.on_leftovers();
                        }
                    }
                    Notice::Promoted => {
                        self.drain(audience);
                        return Ok(None);
                    }
                    Notice::Failed(error) if self.front.is_over() => return Err(error),
                    // After the start, only the promotion to a session can fail.
                    Notice::Failed(error) if self.has_started => {
                        self.end_unyielded(&error, audience)
                    }
                    Notice::Failed(error) => self.error = Some(error),
                    Notice::Started { .. } | Notice::Warning(_) | Notice::RootExited(_) => {
                        audience.tell(notice)
                    }
                    _ => {}
                }
            }
            while let Some(order) = audience.next_order() {
                self.front.order(order);
            }
            if self.idle_deadline().is_some_and(|deadline| now() >= deadline) {
                self.idle_timeout = None;
                self.front.order(Order::End(EndedBy::IdleTimeout));
            }
            self.yield_if_due(audience);
            self.wait(audience);
        }
    }

    /// Waits until the audience has taken everything, or this process is told to end.
    pub fn deliver(&mut self, audience: &mut impl Audience) {
        let mut progressed = now();
        while audience.backlog() > 0 {
            self.take_signals();
            let deadline = self.was_told_to_end.then(|| progressed + STALL_TIMEOUT);
            if deadline.is_some_and(|deadline| now() >= deadline) {
                return;
            }
            let mut poll = Poll::default();
            self.front.watch_signals(&mut poll, ());
            audience.watch(&mut poll);
            poll.wait(deadline);
            while audience.next_order().is_some() {}
            let before = audience.backlog();
            audience.flush();
            if audience.backlog() < before {
                progressed = now();
            }
        }
    }

    fn take_signals(&mut self) {
        while let Some(received) = self.front.next_signal() {
            match received.signal {
                Signal::Int | Signal::Term | Signal::Hup | Signal::Quit => {
                    self.was_told_to_end = true;
                    self.front.order(Order::End(EndedBy::Stop));
                }
                signal @ (Signal::Usr1 | Signal::Usr2) => self.front.order(Order::Signal(signal)),
                _ => {}
            }
        }
    }

    fn idle_deadline(&self) -> Option<Moment> {
        self.idle_timeout.map(|timeout| self.last_output + timeout.0)
    }

    fn wait(&self, audience: &impl Audience) {
        let mut poll = Poll::default();
        self.front.watch(&mut poll, ());
        audience.watch(&mut poll);
        self.feed.watch(&mut poll, ());
        poll.alarm((), self.yield_deadline());
        if !audience.is_behind() {
            for outlet in &self.outlets {
                poll.read((), outlet.source.as_ref());
            }
            poll.alarm((), self.idle_deadline());
        }
        poll.wait(None);
    }

    fn conclude(&mut self, outcome: Outcome, audience: &mut impl Audience) -> Capture {
        self.drain(audience);
        self.terminal = None;
        if let Some(yielding) = self.yielding.take() {
            yielding.discard(&self.store, &self.front.record.id);
        }
        if !outcome.report.cleanup.spared.is_empty() {
            let outputs = self.outlets.iter_mut().filter_map(|outlet| outlet.source.take());
            if let Err(error) = chore::drain(&self.store, outputs.collect()) {
                audience.tell(Notice::Warning(format!(
                    "the spared programs lose their output: {error}"
                )));
            }
        }
        self.result(outcome)
    }

    /// Reads once from each output, and says whether there was anything.
    fn read_outlets(&mut self, audience: &mut impl Audience) -> bool {
        let mut has_read = false;
        for outlet in &mut self.outlets {
            match outlet.source.as_mut().map(|source| source.read(&mut self.buffer)) {
                None => {}
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
                Some(Ok(0) | Err(_)) => outlet.source = None,
                Some(Ok(count)) => {
                    let bytes = &self.buffer[..count];
                    outlet.kept.push(bytes);
                    if let Some(yielding) = &mut self.yielding {
                        yielding.append(bytes);
                    }
                    let chunk = outlet
                        .chunker
                        .as_mut()
                        .and_then(|chunker| chunker.push(outlet.stream, bytes));
                    if let Some(chunk) = chunk {
                        audience.tell(Notice::Output(chunk));
                    }
                    (has_read, self.last_output) = (true, now());
                }
            }
        }
        has_read
    }

    fn drain(&mut self, audience: &mut impl Audience) {
        for _ in 0..FINAL_READS {
            if !self.read_outlets(audience) {
                break;
            }
        }
        let rest = |outlet: &mut Outlet| outlet.chunker.take()?.finish(outlet.stream);
        for chunk in self.outlets.iter_mut().filter_map(rest) {
            audience.tell(Notice::Output(chunk));
        }
    }

    fn output(&self, index: usize) -> Output {
        self.outlets.get(index).map(|outlet| outlet.kept.output()).unwrap_or_default()
    }

    fn result(&mut self, outcome: Outcome) -> Capture {
        let Outcome { report, usage, mut lineage, report_error } = outcome;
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
            report_error,
        }
    }
}

/// The command's descriptors, and our ends of them.
fn connect(options: &CaptureOptions, source: &mut Option<Source>) -> io::Result<(Stdio, Ends)> {
    if let Some(size) = options.pty {
        let (master, side) = terminal::open_pty(size.columns(), size.rows())?;
        let (input, outputs) = (master.try_clone()?, vec![master.try_clone()?]);
        let terminal = Some(Terminal { master, _side: side.try_clone()? });
        return Ok((Stdio::Terminal(side), Ends { input, outputs, terminal }));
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
    let direct = source.take_if(|source| options.script.is_empty() && !source.needs_relay);
    let stdin = direct.map_or(stdin.into(), |source| source.file.into());
    let ends = Ends { input: ours(input.into())?, outputs, terminal: None };
    Ok((Stdio::Detached([stdin, stdout.into(), stderr.into()]), ends))
}
