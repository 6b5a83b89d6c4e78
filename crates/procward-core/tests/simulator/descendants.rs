//! The walk below a live keeper.

use procward_core::listing::DescendantWalk;
use procward_core::wire::{Discovery, Reason};

use crate::attempt::*;
use crate::kernel::*;
use crate::table::{Call, Table};

#[test]
fn everything_below_the_keeper_is_a_member_whatever_it_shows() {
    let table = Table::new(Kernel::with_run(true, false));
    table.kernel().orphan(ROOT, |it| (it.tokens, it.cgroup) = (&["theirs"], "/elsewhere"));
    let stranger = table.kernel().spawn(SHELL, |it| it.tokens = &[OUR_TOKEN]);
    assert!(keep(&table, PLAN).is_clean());
    assert_eq!(survivors(&table), [stranger]);
}

#[test]
fn a_zombie_that_nobody_reaps_does_not_keep_discovery_from_finishing() {
    let table = Table::new(Kernel::with_run(true, false));
    let zombie = table.kernel().fork(ROOT);
    table.kernel().exit(zombie);
    let mut walk = DescendantWalk::default();
    assert_eq!(list_descendants(&table, &mut walk).discovery, Discovery::Raced);
    let second = list_descendants(&table, &mut walk);
    assert_eq!((second.discovery, second.members.len()), (Discovery::Finished, 1));
}

#[test]
fn the_child_of_a_spared_process_stays_spared_as_an_orphan() {
    let table = Table::new(Kernel::with_run(true, false));
    let agent = table.kernel().spawn(ROOT, |it| it.command = SPARED_PROGRAM);
    table.kernel().spawn(agent, |it| it.command = "program");
    let mut walk = DescendantWalk::default();
    list_descendants(&table, &mut walk);
    table.kernel().vanish(agent);
    let listing = list_descendants(&table, &mut walk);
    assert_eq!((listing.members.len(), listing.spared.len()), (1, 1));
}

#[test]
fn the_root_is_never_spared() {
    let table = Table::new(Kernel::with_run(true, false));
    table.kernel()[ROOT].command = SPARED_PROGRAM;
    assert_eq!(list_descendants(&table, &mut DescendantWalk::default()).members.len(), 1);
    table.kernel().vanish(KEEPER);
    assert_eq!(ledger(&table).refresh(&table, AMPLE).members.len(), 1);
}

#[test]
fn an_unreadable_child_is_unresolved() {
    let table = Table::new(Kernel::with_run(true, false));
    let child = table.kernel().fork(ROOT);
    let pid = table.kernel()[child].pid;
    table.deny(&[Call::Status(pid)]);
    assert_eq!(obstacles(&table, &keep(&table, PLAN)), [(child, Reason::IdentityUnavailable)]);
}
