//! The invariants, judged from the model's truth and never from the ledger's own rules.

use crate::kernel::{HOME, INIT, KEEPER, Kernel, Key, LEASE, OUR_TOKEN, SPARED_PROGRAM};

/// No stranger is signalled, nor anything that is spared or has another run's token.
pub fn check_signal(kernel: &Kernel, key: Key) {
    let process = &kernel[key];
    assert!(process.truth.is_member, "signalled stranger {key}: {process:?}");
    assert!(!process.truth.was_always_foreign, "signalled foreign {key}: {process:?}");
    let is_spared = |key: Key| kernel[key].is_service || kernel[key].command == SPARED_PROGRAM;
    let is_protected = is_spared(key) || (kernel.is_alive(key) && kernel.above(key).any(is_spared));
    assert!(!is_protected, "signalled spared {key}: {process:?}");
}

/// `clean` leaves no member that is in the lease, was ever `noted`, or was always within reach.
pub fn check_clean(kernel: &Kernel, noted: &[Key]) {
    for key in kernel.living() {
        let process = &kernel[key];
        let is_reachable =
            process.cgroup == LEASE || noted.contains(&key) || !process.truth.was_out_of_reach;
        let is_left = process.truth.is_member && !process.truth.may_live && is_reachable;
        assert!(!is_left || has_twins(kernel), "clean, but member {key} lives: {process:?}");
    }
}

/// Marks the members to which no evidence leads now. Call it after every change.
pub fn survey(kernel: &mut Kernel) {
    for index in 0..kernel.listed.len() {
        let key = kernel.listed[index];
        kernel[key].truth.could_be_candidate |= could_be_candidate(kernel, key);
        let line = std::iter::once(key).chain(kernel.above(key));
        if let Some(top) = line.take_while(|key| kernel[*key].truth.is_member).last()
            && kernel.is_alive(key)
        {
            let is_lost = kernel[top].truth.was_out_of_reach || !is_evident(kernel, top);
            kernel[key].truth.was_out_of_reach |= is_lost;
        }
    }
}

/// Whether a member whose parent is no member shows what it may be: `docs/guarantees.md`.
fn is_evident(kernel: &Kernel, key: Key) -> bool {
    let process = &kernel[key];
    let is_readable = !process.hides_environment && !process.is_other_user;
    let has_token = is_readable && process.tokens.contains(&OUR_TOKEN);
    let is_foreign = !process.tokens.is_empty() && !process.tokens.contains(&OUR_TOKEN);
    let looks_orphaned =
        process.parent == INIT || process.session != kernel[process.parent].session;
    let is_candidate = could_be_candidate(kernel, key) && !is_foreign && looks_orphaned;
    process.parent == KEEPER || process.cgroup == LEASE || has_token || is_candidate
}

/// Any other stranger must not spoil a verdict.
fn could_be_candidate(kernel: &Kernel, key: Key) -> bool {
    let process = &kernel[key];
    !kernel.has_lease && key > KEEPER && !process.is_other_user && process.cgroup == HOME
}

/// Whether two processes had one identity, which takes a kernel without inodes that reuses a PID
/// within a tick. Then no verdict is promised, but still no stranger is signalled.
pub fn has_twins(kernel: &Kernel) -> bool {
    let is_twin = |key| (0..key).any(|earlier| kernel.identity(earlier) == kernel.identity(key));
    (0..kernel.all.len()).any(is_twin)
}
