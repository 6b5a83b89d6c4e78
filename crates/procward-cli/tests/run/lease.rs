//! The run's cgroup.

use std::fs;
use std::path::{Path, PathBuf};

use procward_testkit::{Launch, Process, Running, Signal, World, sandbox};

use crate::support::*;

/// A run that ends when it reads a line, and its lease.
fn leased_run(world: &World) -> (Running, PathBuf) {
    let mut run = run_sh(world, "--grace 1h", "echo ready; read _").start();
    run.stdout.line();
    let [lease] = world.leases().try_into().unwrap();
    (run, lease)
}

fn put_in(group: &Path, process: &Process) {
    fs::write(group.join("cgroup.procs"), process.pid.to_string()).unwrap();
}

/// The name of the cgroup in which a command finds itself.
pub fn group_of_a_command(world: &World) -> String {
    let done = world.procward("run -- grep ^0:: /proc/self/cgroup").run().assert_code(0);
    done.stdout.trim().rsplit('/').next().unwrap().into()
}

#[test]
fn each_root_starts_inside_a_new_lease() {
    sandbox!([Cgroup], |world| {
        let [first, second] = [(); 2].map(|()| group_of_a_command(world));
        assert!(first.starts_with("procward-") && second.starts_with("procward-"), "{first}");
        assert_ne!(first, second);
        assert_nothing_left(world);
    });
}

#[test]
fn nested_groups_are_emptied_and_removed() {
    sandbox!([Cgroup], |world| {
        let (mut run, lease) = leased_run(world);
        fs::create_dir_all(lease.join("a/b c/d")).unwrap();
        let guest = world.command("cat").start();
        put_in(&lease.join("a/b c"), &guest);
        run.send("\n");
        run.finish().assert_code(0);
        guest.wait_gone();
        assert_nothing_left(world);
    });
}

#[test]
fn a_member_that_leaves_the_lease_is_still_ended() {
    sandbox!([Cgroup], |world| {
        let (mut run, tree) = Tree::start(world, "");
        tree.sleepers.iter().for_each(|sleeper| put_in(world.cgroup(), sleeper));
        run.signal(Signal::TERM);
        run.finish();
        assert_clean(&report(world), "stop", "kernel");
        assert_nothing_left(world);
    });
}

#[test]
fn a_frozen_lease_is_killed() {
    sandbox!([Cgroup], |world| {
        let (mut run, _) = Tree::start(world, "");
        fs::write(world.leases()[0].join("cgroup.freeze"), "1").unwrap();
        run.signal(Signal::TERM);
        run.finish();
        assert_nothing_left(world);
    });
}

#[test]
fn a_lease_that_refills_is_killed_again_and_one_that_stays_is_reported() {
    sandbox!([Cgroup, Namespace], |world| {
        let (mut run, lease) = leased_run(world);
        let obstacle = lease.join("mounted");
        fs::create_dir(&obstacle).unwrap();
        mount_tmpfs(world, "size=4k", &obstacle);
        let guests = [(); 2].map(|()| world.command("cat").start());
        run.send("\n");
        for guest in &guests {
            put_in(&lease, guest);
            guest.wait_gone();
        }
        run.finish().assert_code(125).assert_says("lease-not-removed");
        let cleanup = &report(world)["cleanup"];
        assert_eq!(cleanup["verdict"], "incomplete");
        let [only] = &cleanup["unresolved"].as_array().unwrap()[..] else { panic!("{cleanup}") };
        assert!(only["reason"] == "lease-not-removed" && only["pid"].is_null(), "{only}");

        world.command("umount").arg("-n").arg(obstacle).run().assert_code(0);
        assert_eq!(world.procward("sweep --json").json()[0]["cleanup"]["verdict"], "clean");
        assert_nothing_left(world);
    });
}

#[test]
fn the_lease_is_found_through_a_mount_of_a_subtree_with_an_odd_name() {
    sandbox!([Cgroup, Namespace], |world| {
        let script = r#"mkdir 'my \groups' && hidden=$(findmnt -fnt cgroup2 -o TARGET) &&
            mount -n --bind "$0" 'my \groups' && mount -n -t tmpfs none "$hidden""#;
        world.sh(script).arg(world.cgroup()).run().assert_code(0);
        assert!(group_of_a_command(world).starts_with("procward-"));
    });
}
