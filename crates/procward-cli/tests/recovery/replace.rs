//! `--replace`, and the locks on names.

use procward_testkit::{Launch, sandbox, wait_until};

use crate::run::*;

#[test]
fn nothing_is_ended_for_a_run_that_cannot_start() {
    sandbox!(|world| {
        let old = Run::start(world, "--name web", IDLE);
        world.write("folder/file", "");
        let mut program = std::fs::read("/bin/true").unwrap();
        let loader = program.windows(3).position(|bytes| bytes == b"/ld").unwrap();
        program[loader + 1] = b'x';
        world.write("unloadable", program);
        let owned_by_old = format!("--owner {} -- true", old.root.pid);
        for verb in ["run", "capture", "start"] {
            for (rest, cause) in [
                ("--report missing/report.json -- true", "missing"),
                ("--cwd missing -- true", "missing"),
                ("--owner 4000000 -- true", "4000000"),
                ("-- no-such-program", "no-such-program"),
                ("-- ./folder", "folder"),
                ("-- ./unloadable", "unloadable"),
                (&owned_by_old, "would go with"),
            ] {
                let refused = world.procward(&format!("{verb} --name web --replace {rest}")).run();
                assert!(!refused.assert_says(cause).status.success());
                assert!(old.root.is_alive(), "{verb} {rest}");
            }
        }
    });
}

#[test]
fn of_many_at_once_none_is_refused_and_one_is_left() {
    sandbox!(|world| {
        let start = |_| world.procward("start --name web --replace -- sleep 600").start();
        for mut start in Vec::from_iter((0..10).map(start)) {
            start.finish().assert_code(0);
        }
        let entries = world.procward("ls --json").json();
        assert_eq!(rows(&entries).iter().filter(|it| it["state"] != "exited").count(), 1);
    });
}

#[test]
fn a_replacement_that_waits_holds_up_no_other_name() {
    sandbox!(|world| {
        let script = "trap 'echo asked' TERM; echo ready; while :; do sleep 1; done";
        let mut old = Run::start(world, "--name web --grace 1h", script);
        old.front.stdout.expect("ready");
        let mut new = world.procward("run --name web --replace -- true").start();
        old.front.stdout.expect("asked");
        world.procward("run --name other -- true").run().assert_code(0);
        old.root.kill();
        new.finish().assert_code(0);
    });
}

#[test]
fn a_fifo_without_a_writer_outlasts_no_timeout_and_holds_up_no_name() {
    sandbox!(|world| {
        world.sh("mkfifo fifo").run().assert_code(0);
        let _waiting = world.procward("capture --name a --stdin fifo -- cat").start();
        wait_until("the run", || world.procward("ls --json").json()[0]["name"] == "a");
        let result = world.procward("capture --name b --timeout 100ms --stdin fifo -- cat").json();
        assert_eq!(result["ended_by"], "timeout");
    });
}

#[test]
fn a_session_can_replace_itself_and_keep_its_exclusive_key() {
    sandbox!(|world| {
        let options = "--name web --claim key --exclusive";
        let script = format!("read go; procward start {options} --replace --as key -- sleep 600");
        world.procward(&format!("start {options} -- sh -c")).arg(script).run().assert_code(0);
        world.procward("send web --enter").run().assert_code(0);
        world.wait_process("sleep");
        wait_until("the new session", || {
            let first = &world.procward("ls --json").json()[0];
            first["command"][0] == "sleep" && first["claims"][0]["key"] == "key"
        });
    });
}
