//! Each way in which a run ends leaves nothing, with a lease and without.

use std::thread;

use procward_testkit::{Launch, Signal, World, json, sandbox};

use crate::support::*;

fn with_and_without_a_lease(world: &World, scenario: impl Fn()) {
    for _ in 0..2 {
        scenario();
        assert_nothing_left(world);
        std::fs::remove_file(world.path("report.json")).unwrap();
        world.forbid_leases();
    }
}

#[test]
fn the_root_exits() {
    sandbox!(|world| with_and_without_a_lease(world, || {
        let (mut run, tree) = Tree::start(world, "");
        run.send("7\n");
        let done = run.finish().assert_code(7).assert_says("stopped 5 leftovers: ");
        assert_eq!((&*done.stdout, done.stderr.matches("procward:").count()), ("", 1));
        let report = report(world);
        assert_clean(&report, "exit", "kernel");
        assert_eq!(report["exit"], json!({"code": 7, "signal": null}));
        assert!(tree.sleepers.iter().any(|sleeper| signal_sent(&report, sleeper) == "KILL"));
    }));
}

#[test]
fn the_front_gets_term() {
    sandbox!(|world| with_and_without_a_lease(world, || {
        let (mut run, _) = Tree::start(world, "");
        run.signal(Signal::TERM);
        run.finish().assert_signal(Signal::TERM);
        assert_clean(&report(world), "stop", "kernel");
        assert_eq!(report(world)["exit"], json!({"code": null, "signal": "TERM"}));
    }));
}

#[test]
fn the_time_runs_out() {
    sandbox!(|world| with_and_without_a_lease(world, || {
        let mut run = run_sh(world, "--timeout 300ms --grace 100ms", "exec ./tree").start();
        run.finish().assert_code(124).assert_says("timed out");
        assert_clean(&report(world), "timeout", "kernel");
    }));
}

#[test]
fn the_owner_is_killed() {
    sandbox!(|world| with_and_without_a_lease(world, || {
        let line = "procward run --report report.json --grace 300ms -- ./tree";
        let mut owner = owner_of(world, line).start();
        let tree = Tree::grown(&mut owner);
        owner.kill();
        owner.finish().assert_says("--no-owner");
        tree.front.wait_gone();
        assert_clean(&report(world), "owner-lost", "kernel");
    }));
}

#[test]
fn the_front_is_killed() {
    sandbox!(|world| with_and_without_a_lease(world, || {
        let (run, tree) = Tree::start(world, "");
        run.kill();
        tree.keeper.wait_gone();
        assert_clean(&report(world), "guard-lost", "kernel");
    }));
}

#[test]
fn the_keeper_is_killed() {
    sandbox!(|world| with_and_without_a_lease(world, || {
        let (mut run, tree) = Tree::start(world, "");
        tree.keeper.kill();
        run.finish().assert_code(125).assert_says("a procward process supervising it died");
        assert_clean(&report(world), "guard-lost", "kernel");
    }));
}

#[test]
fn the_keeper_is_killed_during_the_teardown() {
    sandbox!([Program("perl")], |world| {
        let mut run = run_sh(world, "--grace 1h", "exec ./witness USR1").start();
        let root = run.stdout.process();
        run.signal(Signal::TERM);
        run.stdout.expect("got TERM");
        root.parent().kill();
        root.signal(Signal::USR1);
        run.finish().assert_code(0);
        assert_clean(&report(world), "stop", "kernel");
        assert_nothing_left(world);
    });
}

#[test]
fn the_callers_whole_group_is_killed() {
    sandbox!(|world| {
        let line = "setsid procward run --report report.json --grace 300ms -- ./tree";
        let mut owner = owner_of(world, line).start();
        let tree = Tree::grown(&mut owner);
        world.sh(&format!("kill -9 -{}", tree.front.pid)).run().assert_code(0);
        tree.keeper.wait_gone();
        assert_eq!(report(world)["cleanup"]["verdict"], "clean");
        owner.wait();
        assert_nothing_left(world);
    });
}

#[test]
fn a_pattern_that_matches_the_command_misses_the_keeper() {
    sandbox!(|world| {
        let (_run, tree) = Tree::start(world, "");
        let title = |pid: u32| std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap();
        assert!(title(tree.front.pid).contains("./tree"));
        assert!(!title(tree.keeper.pid).contains("./tree"));
    });
}

#[test]
fn an_unprivileged_owner_is_killed() {
    sandbox!([Root], |world| {
        let world = &world.unprivileged();
        let line = "procward run --report report.json --grace 300ms -- ./tree";
        let mut owner = owner_of(world, line).start();
        let tree = Tree::grown(&mut owner);
        owner.kill();
        tree.front.wait_gone();
        assert_clean(&report(world), "owner-lost", "kernel");
        assert_nothing_left(world);
    });
}

#[test]
fn a_named_owner_bounds_the_run() {
    sandbox!(|world| {
        let owner = world.command("cat").start();
        let (mut run, _) = Tree::start(world, &format!("--owner {}", owner.pid));
        owner.kill();
        run.finish().assert_says("owner is gone");
        assert_clean(&report(world), "owner-lost", "kernel");
        assert_nothing_left(world);
    });
}

#[test]
fn a_run_without_an_owner_outlives_its_caller() {
    sandbox!(|world| {
        let mut caller = owner_of(world, "procward run --no-owner -- cat").start();
        caller.send("before\n");
        caller.stdout.expect("before");
        caller.kill();
        caller.send("after\n");
        caller.stdout.expect("after");
        caller.stdin = None;
        assert_eq!(caller.finish().stderr, "");
    });
}

#[test]
fn the_owner_is_the_process_and_not_the_thread() {
    sandbox!(|world| {
        let start = || {
            let mut run = run_sh(world, "", "echo ready; cat").start();
            run.stdout.line();
            run
        };
        let mut run = thread::scope(|scope| scope.spawn(start).join().unwrap());
        run.send("still here\n");
        run.stdout.expect("still here");
        run.stdin = None;
        run.finish().assert_code(0);
        assert_clean(&report(world), "exit", "kernel");
    });
}

#[test]
fn a_guard_or_owner_that_is_killed_during_the_start_leaves_no_process() {
    sandbox!(|world| {
        for round in 0..120 {
            let owner = world.command("cat").start();
            let mut run =
                world.procward(&format!("run --owner {} -- sleep 600", owner.pid)).start();
            // This varies the moment; it waits for nothing.
            thread::sleep(std::time::Duration::from_micros(round * 40));
            match round % 3 {
                0 => run.kill(),
                1 => run.descendants().iter().take(1).for_each(|keeper| keeper.kill()),
                _ => {}
            }
            owner.kill();
            run.finish();
            world.wait_empty();
        }
    });
}

#[test]
fn as_pid_1_it_ends_gracefully_and_reports_a_signal_as_a_shell_would() {
    sandbox!([Namespace, Program("perl")], |world| {
        install_fixtures(world);
        let container = "unshare --pid --fork --mount-proc procward run --report report.json";
        let line =
            format!("exec {container} --grace 1h -- sh -c './witness TERM & exec sleep 600'");
        let mut unshare = world.sh(&line).start();
        unshare.stdout.line();
        unshare.descendants()[0].signal(Signal::TERM);
        assert_eq!(unshare.finish().assert_code(143).stdout, "got TERM\n");
        assert_clean(&report(world), "stop", "kernel");
        assert_nothing_left(world);
    });
}

#[test]
fn as_pid_1_it_survives_its_keeper() {
    sandbox!([Namespace, Program("perl")], |world| {
        install_fixtures(world);
        let container = "unshare --pid --fork --mount-proc procward run --report report.json";
        let mut unshare = world.sh(&format!("exec {container} -- ./witness TERM")).start();
        unshare.stdout.line();
        unshare.descendants()[1].kill();
        assert_eq!(unshare.finish().assert_code(125).stdout, "got TERM\n");
        assert_clean(&report(world), "guard-lost", "kernel");
        assert_nothing_left(world);
    });
}
