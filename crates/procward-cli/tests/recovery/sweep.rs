//! Which runs a sweep finishes, and which it leaves alone.

use std::fs;

use procward_testkit::{Launch, Process, Signal, World, json, sandbox};

use crate::run::*;

/// A child, a detached orphan, a stopped child and one without a token that ignores TERM.
const FAMILY: &str = "sleep 600 & echo $!; (setsid sleep 600 & echo $!); sleep 600 & echo $!
    trap '' TERM; env -i sleep 600 & echo $!; wait";

fn crash_and_sweep(world: &World, leases: usize) {
    let mut run = Run::start(world, "--grace 100ms --report report.json", FAMILY);
    let members = [(); 4].map(|()| run.sleeper());
    assert_eq!(world.leases().len(), leases);
    run.crash();
    members[2].signal(Signal::STOP);
    assert_eq!(run.entry(world)["state"], "abandoned");
    assert!(members.iter().all(Process::is_alive));

    let cleanup = sweep_one(world, 0);
    world.assert_empty();
    assert_eq!((&cleanup["verdict"], &cleanup["proof"]), (&json!("clean"), &json!("observed")));
    assert_eq!(rows(&cleanup["stopped"]).len(), 5, "{cleanup}");
    assert_eq!(world.read_json("report.json")["ended_by"], "guard-lost");
    assert_eq!((world.leases(), run.record.exists()), (vec![], false));
    assert_eq!(world.procward("sweep").run().assert_code(0).stdout, "no run is abandoned\n");
}

#[test]
fn both_guards_are_killed_with_a_lease() {
    sandbox!([Cgroup], |world| crash_and_sweep(world, 1));
}

#[test]
fn both_guards_are_killed_without_a_lease() {
    sandbox!([Namespace], |world| {
        world.forbid_leases();
        crash_and_sweep(world, 0);
    });
}

#[test]
fn live_runs_and_stopped_guards_are_left_alone() {
    sandbox!([Namespace], |world| {
        let mut dead = Run::start(world, "", IDLE);
        let [live, frozen, half] = [(); 3].map(|()| Run::start(world, "", IDLE));
        for guard in [&frozen.keeper, &frozen.front, &half.front] {
            guard.signal(Signal::STOP);
            guard.wait_state('T');
        }
        half.keeper.kill();
        dead.crash();
        assert_eq!(column(&world.procward("sweep --json").json(), "id"), json!([dead.id]));
        assert!([&live, &frozen, &half].iter().all(|run| run.root.is_alive()));
        assert_eq!(frozen.entry(world)["state"], "running");

        world.procward("stop").args([&frozen.id, &half.id]).run().assert_code(0);
        assert!(!frozen.root.is_alive() && !half.root.is_alive() && live.root.is_alive());
    });
}

#[test]
fn two_sweeps_at_once_finish_each_run_once() {
    sandbox!([Namespace], |world| {
        let mut runs = [(); 4].map(|()| Run::start(world, "--grace 200ms", FAMILY));
        for run in &mut runs {
            let _members = [(); 4].map(|()| run.sleeper());
            run.crash();
        }
        let sweeps = [(); 2].map(|()| world.procward("sweep --json").start());
        let reports = sweeps.map(|mut sweep| sweep.finish().assert_code(0).json());
        assert_eq!(reports.iter().map(|each| rows(each).len()).sum::<usize>(), 4);
        world.assert_empty();
        assert_eq!(world.procward("ls --json").json(), json!([]));
    });
}

#[test]
fn a_cancelled_sweep_or_stop_finishes_its_teardown() {
    sandbox!([Namespace], |world| {
        let script = "trap 'echo term' TERM; echo ready; while :; do sleep 600 & wait; done";
        for words in ["sweep", "stop web"] {
            let mut run = Run::start(world, "--name web --grace 2s", script);
            run.front.stdout.expect("ready");
            run.crash();
            let mut command = world.procward(words).start();
            run.front.stdout.expect("term");
            command.signal(Signal::INT);
            command.wait();
            world.assert_empty();
            assert!(!run.record.exists());
        }
    });
}

#[test]
fn only_the_empty_leases_of_dead_keepers_are_removed() {
    sandbox!([Cgroup, Namespace], |world| {
        let [mut empty, mut occupied, live] = [(); 3].map(|()| Run::start(world, "", IDLE));
        let lease =
            |run: &Run| std::path::PathBuf::from(run.read_record()["lease"].as_str().unwrap());
        let mut kept = vec![lease(&occupied), lease(&live), world.cgroup().join("unrelated")];
        fs::create_dir(&kept[2]).unwrap();
        fs::write(kept[2].with_file_name("cgroup.procs"), live.root.pid.to_string()).unwrap();
        kept.push(world.cgroup().join("procward-k3v9x2ab-1-30000-5"));
        fs::create_dir(&kept[3]).unwrap();
        for run in [&mut empty, &mut occupied] {
            run.crash();
            world.procward("sweep --forget").arg(&run.id).run().assert_code(0);
        }
        empty.root.kill();
        wait_reaped(&empty.root);

        world.procward("sweep").run().assert_code(0);
        let mut left = world.leases();
        left.sort();
        kept.sort();
        assert_eq!(left, kept);
        assert!(occupied.root.is_alive());
    });
}

#[test]
fn forget_drops_only_an_unguarded_run_and_signals_nothing() {
    sandbox!(|world| {
        let mut run = Run::start(world, "--name web", IDLE);
        world.procward("sweep --forget web").run().assert_code(1).assert_says("still guarded");
        run.crash();
        world.procward("sweep --forget web").run().assert_code(0);
        assert!(run.root.is_alive() && run.entry(world).is_null());
    });
}

#[test]
fn a_crashed_run_takes_its_nested_run_with_it() {
    sandbox!([Namespace], |world| {
        let inner = "procward run -- sh -c 'echo $$; exec sleep 600'; :";
        let mut run = Run::start(world, "", inner);
        run.sleeper();
        run.crash();
        assert_eq!(sweep_one(world, 0)["verdict"], "clean");
        world.assert_empty();
        assert_eq!(world.procward("ls --json").json(), json!([]));
    });
}

#[test]
fn many_runs_are_in_their_grace_together() {
    sandbox!([Namespace], |world| {
        let script = "trap 'echo asked' TERM; echo ready; while :; do read line; done";
        let mut runs = Vec::from_iter((0..40).map(|_| Run::start(world, "--grace 1h", script)));
        // Waiting for a front closes its input.
        let _inputs = Vec::from_iter(runs.iter_mut().map(|run| run.front.stdin.take()));
        for run in &mut runs {
            run.front.stdout.expect("ready");
            run.crash();
        }
        let mut sweep = world.procward("sweep").start();
        runs.iter_mut().for_each(|run| _ = run.front.stdout.expect("asked"));
        runs.iter().for_each(|run| run.root.kill());
        sweep.finish().assert_code(0);
    });
}

#[test]
fn stop_and_sweep_need_no_thread_and_no_process() {
    sandbox!([Root, Namespace], |world| {
        let user = world.unprivileged();
        let mut runs = [(); 4].map(|()| Run::start(&user, "--label a=b", IDLE));
        let starved =
            |words: &str| user.sh(&format!("exec prlimit --nproc=1 procward {words}")).run();
        runs[0].crash();
        runs[1].crash();
        starved("sweep").assert_code(0);
        starved("stop --label a=b").assert_code(0);
        assert!(runs.iter().all(|run| !run.root.is_alive()));
    });
}

#[test]
fn the_grace_of_an_abandoned_run_outlasts_neither_a_timeout_nor_term() {
    sandbox!([Namespace], |world| {
        let script = "trap 'echo asked' TERM; echo ready; while :; do sleep 600 & wait; done";
        let mut run = Run::start(world, "--name web --grace 1h", script);
        run.front.stdout.expect("ready");
        run.crash();
        world.procward("wait web --timeout 2s").run().assert_code(124);
        run.front.stdout.expect("asked");
        assert!(run.root.is_alive());
        let mut sweep = world.procward("sweep").start();
        run.front.stdout.expect("asked");
        sweep.signal(Signal::TERM);
        sweep.finish().assert_signal(Signal::TERM);
        world.assert_empty();
    });
}
