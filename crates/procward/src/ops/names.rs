//! Keeping names unique within a scope.

use std::time::Duration;

use procward_core::wire::{ErrorKind, State, Tags};

use crate::error::Result;
use crate::record::{Lock, Store};
use crate::run::{self, RequestedStop};

const LOCK_PATIENCE: Duration = Duration::from_secs(10);
/// Each round lost means that another `--replace` has won.
const MOST_REPLACEMENTS: usize = 100;

/// Returns once no run has the name, with a lock that keeps it so until the new record is written.
pub(crate) fn reserve_name(store: &Store, tags: &Tags) -> Result<Option<Lock>> {
    run::check_tags(tags)?;
    let Some(name) = &tags.name else { return Ok(None) };
    let machine = run::identify()?;
    let taken =
        |detail: String| ErrorKind::NameTaken.because(format!("the name '{name}' {detail}"));
    for _ in 0..MOST_REPLACEMENTS {
        let lock = store.lock("names", LOCK_PATIENCE)?;
        let Some(holder) = store.load_named(name, tags.scope.as_deref())? else {
            return Ok(Some(lock));
        };
        drop(lock);
        let id = holder.id.clone();
        if !tags.replace && holder.machine.boot_id == machine.boot_id {
            let abandoned = if run::state_of(&holder, &machine) == State::Abandoned {
                "abandoned "
            } else {
                ""
            };
            return Err(taken(format!(
                "is taken by {abandoned}run {id}; --replace ends that first"
            )));
        }
        super::claims::check_unheld(
            store,
            std::slice::from_ref(&holder),
            &tags.authority,
            &machine,
        )?;
        if !RequestedStop::ask(holder, &machine)?.wait(store, &machine)?.cleanup.is_clean() {
            return Err(taken(format!(
                "is taken by run {id}, which could not be ended; see `procward tree {id}`"
            )));
        }
    }
    Err(taken("keeps being taken by other runs".into()))
}
