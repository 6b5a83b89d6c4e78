//! How a capture ends, and what it says then.

use procward_testkit::{Launch, Process, Signal, Value, World, json, sandbox};

use crate::capture;

const SLOW: &str = "echo begun; echo $PPID >keeper; exec sleep 600";

fn keeper(world: &World) -> Process {
    Process::new(world.read("keeper").trim().parse().unwrap())
}

fn summary(result: &Value) -> [&Value; 3] {
    [&result["ended_by"], &result["cleanup"]["verdict"], &result["stdout"]["text"]]
}

#[test]
fn it_returns_although_a_leftover_holds_the_pipe() {
    sandbox!(|world| {
        let script = "setsid sleep 600 & until grep -q sleep /proc/$!/comm; do :; done; echo done";
        for (options, fate) in [("", "stopped"), ("--spare sleep", "spared")] {
            let result = capture(world, options, script).json();
            assert_eq!(summary(&result), ["exit", "clean", "done\n"]);
            assert_eq!(result["cleanup"][fate][0]["command"], "sleep");
        }
        // The spared one, and the drain that keeps its pipes open.
        world.wait_process("sleep").kill();
        world.wait_empty();
    });
}

#[test]
fn time_limits_end_the_run_with_a_whole_result() {
    sandbox!(|world| {
        for limit in ["timeout", "idle-timeout"] {
            let result = capture(world, &format!("--{limit} 100ms"), "exec sleep 600").json();
            assert_eq!(summary(&result), [limit, "clean", ""]);
            assert_eq!(result["exit"]["signal"], "TERM");
        }
        let chatty =
            capture(world, "--idle-timeout 2s --timeout 3s", "while sleep 0.05; do echo; done")
                .json();
        assert_eq!(chatty["ended_by"], "timeout");
        world.assert_empty();
    });
}

#[test]
fn a_cancelled_capture_prints_what_it_has_and_exits_125() {
    sandbox!(|world| {
        let mut front = capture(world, "", SLOW).start();
        keeper(world);
        front.signal(Signal::INT);
        let result = front.finish().assert_code(125).json();
        assert_eq!(summary(&result), ["stop", "clean", "begun\n"]);
        assert_eq!(result["exit"]["signal"], "TERM");
        world.assert_empty();
    });
}

#[test]
fn the_keepers_death_costs_no_output() {
    sandbox!(|world| {
        let mut front = capture(world, "", SLOW).start();
        keeper(world).kill();
        let result = front.finish().assert_code(125).json();
        assert_eq!(summary(&result), ["guard-lost", "clean", "begun\n"]);
        world.assert_empty();
    });
}

#[test]
fn an_incomplete_cleanup_prints_the_output_and_exit_code_and_exits_125() {
    sandbox!([Namespace], |world| {
        let script =
            r#"mkdir "$TMPDIR/busy"; mount -t tmpfs none "$TMPDIR/busy"; echo done; exit 4"#;
        let output = capture(world, "--scratch", script).run().assert_code(125);
        let result = output.assert_says("scratch-not-removed").json();
        assert_eq!(summary(&result), ["exit", "incomplete", "done\n"]);
        assert_eq!(result["exit"]["code"], 4);
        world.sh(r#"umount "$TMPDIR"/*/busy"#).run().assert_code(0);
        assert_eq!(world.procward("sweep --json").json()[0]["exit"]["code"], 4);
    });
}

#[test]
fn a_reader_that_leaves_cancels_a_stream() {
    sandbox!(|world| {
        world.sh("procward capture --stream yes | head -c 1").run().assert_code(0);
        world.assert_empty();
    });
}

/// Children that exit by themselves, fork, or answer TERM with a helper, all during the cleanup.
const RESTLESS: &str = "true & sleep 0.001 & (sleep 0.002 & ) & env -i setsid sleep 0.003 &
    (trap 'env true; exit' TERM; sleep 0.004 & wait) & sleep 600 & echo done";

fn capture_restless(world: &World, times: usize) {
    for _ in 0..times {
        let result = capture(world, "--grace 200ms", RESTLESS).json();
        assert_eq!(summary(&result), ["exit", "clean", "done\n"], "{result}");
    }
    world.assert_empty();
    assert_eq!(world.procward("ls --json").json(), json!([]));
}

#[test]
fn five_hundred_captures_give_no_false_incomplete() {
    sandbox!(|world| capture_restless(world, 500));
}

#[test]
fn five_hundred_more_without_a_lease_give_none_either() {
    sandbox!(|world| {
        world.forbid_leases();
        capture_restless(world, 500);
    });
}
