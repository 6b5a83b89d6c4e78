//! Keeping names unique within a scope.

use procward_core::wire::{ErrorKind, Spec, State, Tags};

use super::claims;
use crate::error::Result;
use crate::record::{NameLock, Run, Store};
use crate::run::{self, IfUnrecorded};

/// Each round lost means that another `--replace` has won.
const MOST_REPLACEMENTS: usize = 100;

/// Returns once no run has the name, with a lock that keeps it so until the new record is written.
pub(crate) fn reserve_name(store: &Store, spec: &Spec) -> Result<Option<NameLock>> {
    reserve_name_after(store, &spec.tags, |old| run::rehearse(spec, old))
}

/// The same, where `rehearse` says whether the new run could start in place of another. No run is
/// ended for one that could not.
pub(crate) fn reserve_name_after(
    store: &Store,
    tags: &Tags,
    mut rehearse: impl FnMut(&Run) -> Result<()>,
) -> Result<Option<NameLock>> {
    run::check_tags(tags)?;
    let Some(name) = &tags.name else { return Ok(None) };
    let taken =
        |detail: String| ErrorKind::NameTaken.because(format!("the name '{name}' {detail}"));
    for _ in 0..MOST_REPLACEMENTS {
        let lock = store.lock_name(name, tags.scope.as_deref())?;
        let Some(holder) = store.holder_of(name, tags.scope.as_deref())? else {
            return Ok(Some(lock));
        };
        lock.release();
        let id = holder.id().clone();
        let is_abandoned = holder.state() == State::Abandoned;
        if is_abandoned && file_if_over(&holder)? {
            continue;
        }
        if !tags.replace {
            let abandoned = if is_abandoned { "abandoned " } else { "" };
            return Err(taken(format!(
                "is taken by {abandoned}run {id}; --replace ends that first"
            )));
        }
        rehearse(&holder)?;
        store.try_runtime("alive")?;
        claims::close_unless_held(&holder, &tags.authority)?;
        if !run::stop(holder)?.0.cleanup.is_clean() {
            return Err(taken(format!(
                "is taken by run {id}, which could not be ended; see `procward tree {id}`"
            )));
        }
    }
    Err(taken("keeps being taken by other runs".into()))
}

/// A run of which nothing is left, as after a container's restart, needs nobody's word to go.
fn file_if_over(abandoned: &Run) -> Result<bool> {
    if !run::is_provably_over(abandoned) {
        return Ok(false);
    }
    let outcome = run::recover(abandoned, IfUnrecorded::Skip)?;
    Ok(outcome.is_none_or(|outcome| outcome.report.cleanup.is_clean()))
}
