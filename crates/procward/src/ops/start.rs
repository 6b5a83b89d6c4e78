//! `start`.

use std::os::unix::net::UnixStream;
use std::process::Stdio;

use procward_core::wire::{ErrorKind, RUN_ID_VARIABLE, Start, Started, TOKEN_VARIABLE};
use procward_sys::descriptors;

use super::{Context, claims};
use crate::channel::Channel;
use crate::error::{Context as _, Result};
use crate::session::{self, Opening, Patience};

/// Starts a host, and returns once the session's command has been executed.
pub(crate) fn start(context: &Context<'_>, mut start: Start) -> Result<Started> {
    let key = start.key.take().map_or_else(crate::random_secret, Ok)?;
    let id = session::id_for(context.store, &key);
    start.key = Some(key);
    let _keys = start
        .claim
        .as_ref()
        .map(|terms| claims::reserve_key(context.store, terms, &id))
        .transpose()?;

    let mut host = crate::command::procward(context.binary);
    let (ours, theirs) = UnixStream::pair().context("make a socket")?;
    let fd = descriptors::pass(&mut host, theirs.into()).context("pass a socket")?;
    host.args(["host", &fd.to_string()])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    if let Some(environment) = start.caller.environment.take() {
        host.env_clear().envs(environment.into_iter().map(|(name, value)| (name.0, value.0)));
    }
    host.env_remove(TOKEN_VARIABLE).env_remove(RUN_ID_VARIABLE);
    let folder = start
        .caller
        .folder
        .take()
        .map(|folder| folder.0)
        .or_else(|| std::env::var_os("HOME"))
        .unwrap_or("/".into());
    // Locked first, so that even a host that exits at once is on the list when it is looked for.
    let mut children = context.children.lock().context("note the host")?;
    children
        .push(host.current_dir(&folder).spawn().context_at("start a session in", folder.as_ref())?);
    drop((children, host));

    let mut channel = Channel::new(ours);
    channel.send(&Opening {
        store: context.store.folders(),
        start,
        descriptor_limit: context.descriptor_limit,
    });
    let answer = Patience::default().receive(&mut channel)?;
    answer.unwrap_or_else(|| {
        Err(ErrorKind::Failed.because("the session's host died while it was starting"))
    })
}
