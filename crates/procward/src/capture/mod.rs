//! Running a command for its output: feeding its input, and keeping what it writes within bounds.

mod feed;
mod kept;

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use procward_core::Moment;
use procward_core::process::{ProcessState, Signal};
use procward_core::wire::{
    Capture, CaptureOptions, EndedBy, Error, Millis, Notice, Order, Outcome, Process, Spec, Stream,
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
use kept::{Chunker, Kept};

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
    error: Option<Error>,
    buffer: Vec<u8>,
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
        let (stdio, input, outputs) = connect(options).context("connect the command")?;
        let feed = Feed::new(input, options)?;
        let setting = Setting { manner: Manner::Server, stdio, name_lock, control: None };
        let began = now();
        let (front, (feed, outputs)) = Front::start(store, spec, setting, (feed, outputs))?;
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
            error: None,
            buffer: vec![0; READ_BYTES],
        })
    }

    /// Serves the command until its run is over. `tell` gets the news meanwhile, and cancels the
    /// run by failing; `control` may bring orders.
    pub fn finish(
        &mut self,
        control: &mut Option<Channel>,
        tell: &mut impl FnMut(&mut Option<Channel>, Notice) -> Result<()>,
    ) -> Result<Capture> {
        loop {
            self.relay_requests(control);
            let mut is_heard = true;
            let mut tell = |notice| is_heard &= tell(control, notice).is_ok();
            self.read_outlets(&mut tell);
            self.feed.advance(now().since(self.began), &mut self.front);
            while let Some(notice) = self.front.next_notice() {
                match notice {
                    Notice::Finished(outcome) => {
                        self.drain(&mut tell);
                        return Ok(self.result(*outcome));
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
        poll.wait(next_step.into_iter().chain(self.idle_deadline()).min());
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
        let output = |index: usize| {
            self.outlets.get(index).map(|outlet| outlet.kept.output()).unwrap_or_default()
        };
        Capture {
            report,
            stdout: output(0),
            stderr: output(1),
            duration: Millis(now().since(self.began)),
            usage,
            lineage,
            error: self.error.take(),
        }
    }
}

/// The command's descriptors, our end of its input, and our ends of its outputs.
fn connect(options: &CaptureOptions) -> io::Result<(Stdio, File, Vec<File>)> {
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
    Ok((
        Stdio::Detached([stdin.into(), stdout.into(), stderr.into()]),
        ours(input.into())?,
        outputs,
    ))
}
