//! `send`, `screen`, `resize`, `logs` and `attach`.

use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use procward_core::wire::{
    ErrorKind, Frame, Input, Kind, Page, Report, RunId, Size, View, to_text,
};
use procward_screen::{PlainText, QueryFilter};

use super::Target;
use super::select::Found;
use crate::capture::whole_characters;
use crate::channel::encode;
use crate::error::{Context, Result};
use crate::record::Store;
use crate::run;
use crate::session::{Archive, Handover, Patience, Request, Session, Stretch};

/// How long a program gets to make room for input.
const INPUT_PATIENCE: Duration = Duration::from_secs(30);
/// How long a client of a finished session may leave its output unread.
const REPLAY_PATIENCE: Duration = Duration::from_secs(10);
pub(super) const PAGE_BYTES: usize = 256 << 10;

/// A session that is live, finished, or known only by its log.
pub(super) fn find_session<'a>(store: &'a Store, target: &Target) -> Result<Session<'a>> {
    let record = match target.find(store) {
        Ok(Found::Finished(finished)) => finished.record,
        Ok(found) => found.unfinished()?,
        Err(error) if error.kind == ErrorKind::NoSuchRun => {
            find_archived(store, target).ok_or(error)?.record
        }
        Err(error) => return Err(error),
    };
    if record.kind != Kind::Session {
        return Err(ErrorKind::Refused.because(format!(
            "{} is a run, not a session; `procward start` makes sessions",
            record.id
        )));
    }
    Ok(Session { store, record, machine: run::identify()? })
}

fn find_archived(store: &Store, target: &Target) -> Option<Archive> {
    let is_meant = |Archive { record, runtime, .. }: &Archive| {
        let is_named = record.name.as_ref() == Some(&target.run) && record.scope == target.scope;
        record.id.as_str() == target.run || (is_named && runtime.as_path() == store.runtime())
    };
    let archives = store.logged_ids().into_iter().filter_map(|id| Archive::load(store, &id));
    archives.filter(is_meant).max_by_key(|archive| archive.record.started_at_ms)
}

fn archive(session: &Session<'_>) -> Result<Archive> {
    let id = &session.record.id;
    Archive::load(session.store, id).ok_or_else(|| {
        ErrorKind::Ended.because(format!("session {id} has ended, and its log was not kept"))
    })
}

pub(crate) fn send(
    store: &Store,
    target: &Target,
    input: Input,
    patience: Patience<'_>,
) -> Result<u64> {
    let session = find_session(store, target)?;
    match session.await_answer(&Request::Send(input), patience.at_most(Some(INPUT_PATIENCE))) {
        Err(error) if error.kind == ErrorKind::TimedOut => Err(error.kind.because(format!(
            "session {} is not reading its input, so this was not sent",
            session.record.id
        ))),
        answer => answer?.ok_or_else(|| session.ended()),
    }
}

pub(crate) fn screen(store: &Store, target: &Target, history: bool) -> Result<View> {
    let session = find_session(store, target)?;
    let live = session.ask(&Request::Screen { history }, None)?;
    live.map_or_else(|| Ok(archive(&session)?.view(store, history)), Ok)
}

pub(crate) fn resize(store: &Store, target: &Target, size: Size) -> Result<()> {
    let session = find_session(store, target)?;
    session.ask(&Request::Resize(size), None)?.ok_or_else(|| session.ended())
}

/// Raw output. With `patience`, waits for some unless the session is over.
pub(super) fn read_log(
    session: &Session<'_>,
    from: Option<u64>,
    limit: usize,
    patience: Option<Patience<'_>>,
) -> Result<Stretch> {
    let request = Request::Log { from, limit, wait: patience.is_some() };
    let live = match patience {
        Some(patience) => session.await_answer(&request, patience)?,
        None => session.ask(&request, None)?,
    };
    live.map_or_else(|| Ok(archive(session)?.read(session.store, from, limit)), Ok)
}

/// One page of the log. A page that the limit cuts ends at a line's end, if it holds one, so that
/// the next page does not begin inside a character or an escape sequence.
pub(crate) fn logs(
    store: &Store,
    target: &Target,
    from: u64,
    limit: Option<usize>,
    raw: bool,
    patience: Option<Patience<'_>>,
) -> Result<Page> {
    let session = find_session(store, target)?;
    let mut stretch = read_log(
        &session,
        Some(from),
        limit.unwrap_or(PAGE_BYTES).clamp(4, 4 * PAGE_BYTES),
        patience,
    )?;
    if stretch.next() < stretch.end {
        let line_end = stretch.bytes.iter().rposition(|byte| *byte == b'\n').map(|index| index + 1);
        stretch.bytes.truncate(line_end.unwrap_or(whole_characters(&stretch.bytes).max(1)));
    }
    let next = stretch.next();
    let (text, base64) = to_text(if raw { stretch.bytes } else { plain(&stretch.bytes) });
    Ok(Page {
        id: session.record.id,
        text,
        base64,
        from: stretch.from,
        next,
        end: stretch.end,
        finished: stretch.finished,
    })
}

pub(super) fn plain(raw: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    PlainText::new().push(raw, &mut text);
    text
}

/// Hands the socket to the session's host. For a finished session, plays the host's part.
/// After an error, nothing has been written to it.
pub(crate) fn attach(
    store: &Store,
    target: &Target,
    handover: impl FnOnce(&RunId) -> Handover,
    socket: &UnixStream,
    patience: Patience<'_>,
) -> Result<()> {
    let session = find_session(store, target)?;
    let handover = handover(&session.record.id);
    if session.ask::<()>(&Request::Attach(handover.clone()), Some(socket.as_fd()))?.is_none() {
        let (archive, report) = (archive(&session)?, super::wait::for_end(&session, patience)?);
        socket.set_write_timeout(Some(REPLAY_PATIENCE)).context("use the socket")?;
        // A client that has gone needs no more.
        let _ = replay(store, &archive, &report, &handover, socket);
    }
    Ok(())
}

fn replay(
    store: &Store,
    archive: &Archive,
    report: &Report,
    handover: &Handover,
    mut socket: &UnixStream,
) -> std::io::Result<()> {
    socket.write_all(handover.greeting.as_bytes())?;
    let mut write = |frame: Frame| {
        let mut bytes = Vec::new();
        frame.encode(&mut bytes);
        socket.write_all(&bytes)
    };
    let (log, mut filter) = (archive.log(store), QueryFilter::new());
    let mut offset = handover.attach.from.unwrap_or(u64::MAX).min(log.end());
    if handover.attach.from.is_none() {
        write(Frame::Snapshot { end: offset, bytes: archive.screen(store).restore() })?;
    }
    while offset < log.end() {
        let stretch = log.read(offset, PAGE_BYTES);
        if stretch.from != offset {
            write(Frame::Resync {
                end: log.end(),
                bytes: archive.screen(store).restore_visible(),
            })?;
            break;
        }
        offset = stretch.next();
        let mut filtered = Vec::new();
        filter.filter(&stretch.bytes, &mut filtered);
        write(match handover.attach.raw {
            true => Frame::Output { end: offset, bytes: stretch.bytes },
            false => Frame::Output { end: filter.resume_at(offset), bytes: filtered },
        })?;
    }
    write(Frame::Exit(encode(report)))
}
