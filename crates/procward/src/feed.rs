//! A captured command's input: a file, and the steps of a script.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;

use procward_core::Moment;
use procward_core::wire::{Action, CaptureOptions, ErrorKind, Order, Step};
use procward_sys::machine::now;
use procward_sys::poll::{self, Interest, Poll};
use procward_sys::{descriptors, files, terminal};

use crate::error::{Context, Result};
use crate::run::Front;

/// A terminal's end-of-file key.
const CTRL_D: u8 = 4;

pub struct Feed {
    /// The command's input, until that is closed.
    sink: Option<File>,
    is_terminal: bool,
    /// The file to pass on, until its end.
    source: Option<File>,
    steps: VecDeque<Step>,
    pending: VecDeque<u8>,
    /// Whether to end the input once all that is pending has been written.
    is_ending: bool,
    is_mid_line: bool,
    /// What the steps are counted from.
    began: Moment,
}

impl Feed {
    /// Takes the script out of `options`, since it can be large.
    pub fn new(sink: File, source: Option<File>, options: &mut CaptureOptions) -> Result<Self> {
        let is_terminal = options.pty.is_some();
        let mut steps = std::mem::take(&mut options.script);
        if !is_terminal && steps.iter().any(|step| matches!(step.action, Action::Resize(_))) {
            return Err(
                ErrorKind::Invalid.because("the script resizes a terminal, so it needs --pty")
            );
        }
        steps.sort_by_key(|step| step.at.0);
        // A terminal stays open, as it would in front of a person, unless a file is all its input.
        if !is_terminal || (source.is_some() && steps.is_empty()) {
            steps.push(Step {
                at: steps.last().map(|last| last.at).unwrap_or_default(),
                action: Action::Eof,
            });
        }
        Ok(Self {
            sink: Some(sink),
            is_terminal,
            source,
            steps: steps.into(),
            pending: VecDeque::new(),
            is_ending: false,
            is_mid_line: false,
            began: now(),
        })
    }

    /// Counts the steps from now.
    pub fn begin(&mut self) {
        self.began = now();
    }

    fn next_step(&self) -> Option<Moment> {
        self.steps.front().map(|step| self.began + step.at.0)
    }

    /// Whether there is nothing more to feed.
    pub fn is_done(&self) -> bool {
        let is_flushed = self.source.is_none() && self.pending.is_empty() && !self.is_ending;
        self.steps.is_empty() && (self.sink.is_none() || is_flushed)
    }

    pub fn watch<'a, K: Copy>(&'a self, poll: &mut Poll<'a, K>, key: K) {
        match &self.sink {
            Some(sink) if !self.pending.is_empty() => poll.add(key, sink.as_fd(), Interest::Write),
            Some(_) => poll.read(key, self.source.as_ref()),
            None => {}
        }
        poll.alarm(key, self.next_step());
    }

    /// Does all that is due and possible without waiting.
    pub fn advance(&mut self, front: &mut Front) {
        let moment = now();
        while self.next_step().is_some_and(|at| at <= moment) {
            match self.steps.pop_front().map(|step| step.action) {
                Some(Action::Input(text)) => self.pending.extend(text.as_bytes()),
                Some(Action::Signal(signal)) => front.order(Order::Signal(signal)),
                Some(Action::Resize(size)) => {
                    if let Some(sink) = &self.sink {
                        // A terminal that cannot be resized is gone, which the run's end will show.
                        let _ = terminal::resize(sink, size.columns(), size.rows());
                    }
                }
                Some(Action::Eof) | None => self.is_ending = true,
            }
        }
        self.refill();
        self.write();
        if self.pending.is_empty() && self.source.is_none() && std::mem::take(&mut self.is_ending) {
            if self.is_terminal {
                // The first one only hands over an unfinished line.
                self.pending.extend(std::iter::repeat_n(CTRL_D, 1 + usize::from(self.is_mid_line)));
            } else {
                self.sink = None;
            }
        }
    }

    fn refill(&mut self) {
        let is_ready = |source: &&mut File| poll::wait_for(&**source, Interest::Read, Some(now()));
        let Some(source) =
            self.source.as_mut().filter(|_| self.pending.is_empty()).filter(is_ready)
        else {
            return;
        };
        let mut buffer = [0; 16 * 1024];
        match source.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => self.source = None,
            Ok(count) => self.pending.extend(&buffer[..count]),
        }
    }

    fn write(&mut self) {
        let Some(sink) = self.sink.as_mut().filter(|_| !self.pending.is_empty()) else { return };
        match sink.write(self.pending.as_slices().0) {
            Ok(count) => {
                self.is_mid_line =
                    !matches!(self.pending.drain(..count).next_back(), Some(b'\n' | b'\r' | CTRL_D))
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(_) => (self.sink, self.source) = (None, None),
        }
    }
}

/// The file that a command is to read.
pub struct Source {
    pub file: File,
    /// A FIFO that has had no writer yet would read as empty, so we wait for it in the command's place.
    pub needs_relay: bool,
}

/// Never waits, not even for a FIFO's writer.
pub fn open_source(options: &CaptureOptions) -> Result<Option<Source>> {
    let path = options.stdin_file.as_ref().map(|file| file.as_path());
    path.map(|path| open(path).context_at("read", path)).transpose()
}

fn open(path: &Path) -> io::Result<Source> {
    if path == Path::new("-") {
        let file = io::stdin().as_fd().try_clone_to_owned()?.into();
        return Ok(Source { file, needs_relay: false });
    }
    let file = files::nonblocking_options().open(path)?;
    if file.metadata()?.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let needs_relay = descriptors::is_pipe(&file);
    if !needs_relay {
        descriptors::set_blocking(&file)?;
    }
    Ok(Source { file, needs_relay })
}
