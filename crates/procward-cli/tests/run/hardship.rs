//! Machines that lack something, and what `doctor` says about them.

use std::fs;

use procward_testkit::{Launch, Running, Signal, Value, World, sandbox};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::lease::group_of_a_command;
use crate::support::*;

// These numbers are the same on every architecture that has a filter here.
const PIDFD_OPEN: i64 = 434;
const CLONE3: i64 = 435;
const ENOSYS: u32 = 38;

/// Takes a system call away from this thread and all that it starts.
fn refuse(call: i64) {
    let (rules, machine) =
        ([(call, Vec::new())].into(), std::env::consts::ARCH.try_into().unwrap());
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(ENOSYS), machine);
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

#[track_caller]
fn assert_doctor_says(world: &World, check: &str, level: &str, words: &str) {
    let done = world.procward("doctor --json").run().assert_code((level == "broken").into());
    let findings = done.json();
    let finding = findings.as_array().unwrap().iter().find(|it| it["check"] == check).unwrap();
    assert_eq!(finding["level"], level, "{finding}");
    assert!(world.procward("doctor").run().stdout.contains(words), "{finding}");
}

#[test]
fn doctor_tells_whether_there_is_a_lease() {
    sandbox!([Cgroup], |world| {
        assert_doctor_says(world, "lease", "ok", "Each run gets a cgroup");
        assert_nothing_left(world);
        world.forbid_leases();
        assert_doctor_says(world, "lease", "limited", "Runs are ended as surely");
    });
}

#[test]
fn without_clone3_the_root_is_still_leased_before_it_executes() {
    sandbox!([Cgroup], |world| {
        refuse(CLONE3);
        assert_doctor_says(world, "lease", "limited", "clone3 is refused");
        assert!(group_of_a_command(world).starts_with("procward-"));
        let (mut run, _) = Tree::start(world, "");
        run.send("0\n");
        run.finish().assert_code(0);
        assert_nothing_left(world);
    });
}

#[test]
fn without_children_files_every_member_is_still_found() {
    sandbox!([Namespace], |world| {
        world.forbid_leases();
        let (mut run, tree) = Tree::start(world, "");
        for process in run.descendants() {
            mount_tmpfs(world, "size=4k", format!("/proc/{}/task", process.pid));
        }
        run.signal(Signal::TERM);
        run.finish().assert_signal(Signal::TERM);
        assert!(tree.sleepers.iter().all(|it| !signal_sent(&report(world), it).is_null()));
        assert_clean(&report(world), "stop", "kernel");
        assert_nothing_left(world);
    });
}

#[test]
fn without_pidfds_nothing_starts() {
    sandbox!(|world| {
        // The test needs pidfds itself, so the filter goes on a thread.
        let output = |words: &str| {
            let mut command = world.procward(words);
            let filtered = std::thread::spawn(move || {
                refuse(PIDFD_OPEN);
                command.output().unwrap()
            });
            filtered.join().unwrap()
        };
        let (run, doctor) = (output("run -- touch started"), output("doctor"));
        assert_eq!((run.status.code(), doctor.status.code()), (Some(125), Some(1)));
        for text in [run.stderr, doctor.stdout] {
            assert!(String::from_utf8_lossy(&text).contains("pidfds are not available"));
        }
        assert!(!world.path("started").exists());
    });
}

#[test]
fn without_a_usable_proc_nothing_starts() {
    sandbox!([Namespace], |world| {
        let run = "procward run -- touch started";
        for (script, cause) in [
            (format!("unshare --mount sh -c 'mount -n -t tmpfs none /proc; {run}'"), "mount it"),
            (format!("unshare --pid --fork {run}"), "another PID namespace"),
        ] {
            world.sh(&script).run().assert_code(125).assert_says("/proc").assert_says(cause);
            assert!(!world.path("started").exists());
        }
    });
}

#[test]
fn a_teardown_needs_no_other_program() {
    sandbox!([Namespace], |world| {
        let (mut run, _) = Tree::start(world, "");
        mount_tmpfs(world, "size=4k", "/usr/bin");
        run.signal(Signal::TERM);
        run.finish().assert_signal(Signal::TERM);
        assert_clean(&report(world), "stop", "kernel");
        world.assert_empty();
    });
}

/// A front that may not signal other users, and a member that becomes another user.
fn run_with_a_foreign_member(world: &World) -> Running {
    let script = "exec setpriv --bounding-set=-kill --inh-caps=-kill \
        procward run --report report.json --grace 100ms -- \
        sh -c 'setpriv --reuid=65534 sleep 600 >&- 2>&- & sleep 600 & read _'";
    world.sh(script).start()
}

#[test]
fn a_member_that_cannot_be_killed_is_reported_and_kept_on_record() {
    sandbox!([Root], |world| {
        world.forbid_leases();
        let mut run = run_with_a_foreign_member(world);
        wait_named(&run, "sleep", 2);
        run.send("\n");
        let done = run.finish().assert_code(125).assert_says("signal-denied");
        let [survivor] = world.processes().try_into().unwrap();
        done.assert_says(&format!("sleep ({})", survivor.pid));
        let cleanup = &report(world)["cleanup"];
        assert_eq!(cleanup["verdict"], "incomplete");
        assert_eq!(cleanup["unresolved"][0]["pid"], survivor.pid);
        assert_eq!(world.procward("ls --json").json()[0]["state"], "abandoned");
        world.procward("sweep").run().assert_code(0);
        assert_nothing_left(world);
    });
}

#[test]
fn the_lease_reaches_a_member_that_signals_do_not() {
    sandbox!([Root, Cgroup], |world| {
        let mut run = run_with_a_foreign_member(world);
        wait_named(&run, "sleep", 2);
        run.send("\n");
        run.finish().assert_code(0);
        assert_clean(&report(world), "exit", "kernel");
        assert_eq!(report(world)["cleanup"]["stopped"].as_array().map(Vec::len), Some(2));
        assert_nothing_left(world);
    });
}

/// The run goes ahead with a warning, and is ended whole even when its keeper dies.
fn assert_guarded_without_a_record(world: &World, cause: &str) {
    for kills_keeper in [false, true] {
        let (mut run, tree) = Tree::start(world, "");
        if kills_keeper {
            tree.keeper.kill()
        } else {
            run.signal(Signal::TERM)
        }
        run.finish().assert_says(cause).assert_says("will not see this run");
        assert_eq!(report(world)["cleanup"]["verdict"], "clean");
        world.assert_empty();
        assert!(world.leases().is_empty());
    }
    world.procward("run --name web -- touch started").run().assert_code(125).assert_says(cause);
    assert!(!world.path("started").exists());
}

fn fill(world: &World, folder: &std::path::Path) {
    mount_tmpfs(world, "size=4k,mode=700", folder);
    fs::write(folder.join("filler"), [0; 1 << 20]).unwrap_err();
}

#[test]
fn a_full_runtime_folder_does_not_cost_the_teardown() {
    sandbox!([Namespace], |world| {
        fill(world, &world.runtime_folder());
        fill(world, &world.state_folder());
        assert_guarded_without_a_record(world, "No space left");
    });
}

#[test]
fn an_unwritable_runtime_folder_does_not_cost_the_teardown() {
    sandbox!([Namespace], |world| {
        mount_tmpfs(world, "ro,mode=700", world.runtime_folder());
        assert_guarded_without_a_record(world, "Read-only");
        assert_doctor_says(world, "runtime-folder", "broken", "Runs are guarded");
    });
}

#[test]
fn a_report_that_does_not_fit_is_said_to_be_lost() {
    sandbox!([Namespace], |world| {
        fs::create_dir(world.path("full")).unwrap();
        fill(world, &world.path("full"));
        let mut command = world.procward("run --report full/report.json -- sh -c");
        command.arg("sleep 600 &").run().assert_says("full/report.json").assert_says("No space");
        assert_eq!(fs::read_dir(world.path("full")).unwrap().count(), 1);
        assert_nothing_left(world);
    });
}

#[test]
fn a_limit_on_descriptors_fails_the_start_cleanly_or_not_at_all() {
    sandbox!(|world| {
        let mut outcomes = std::collections::BTreeSet::new();
        for limit in 4..24 {
            let mut command = world.command("prlimit");
            command.arg(format!("--nofile={limit}")).arg(world.binary());
            let done =
                command.args(["run", "--grace", "1h", "--", "sh", "-c", "sleep 600 &"]).run();
            outcomes.insert(done.status.code());
            world.wait_empty();
            assert_eq!(world.procward("ls --json").json(), Value::Array(Vec::new()));
        }
        assert_eq!(outcomes, [Some(0), Some(125)].into());
    });
}
