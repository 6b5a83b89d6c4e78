//! A run ends although something that it depends on does not move.

use procward_testkit::{Launch, Signal, sandbox};

use crate::support::*;

#[test]
fn a_stopped_keeper_switches_off_neither_the_timeout_nor_term() {
    sandbox!(|world| {
        for (options, cause) in [("--timeout 2s", "timeout"), ("", "stop")] {
            let mut run = run_sh(world, options, "echo $$; exec sleep 600").start();
            let root = run.stdout.process();
            root.parent().signal(Signal::STOP);
            if options.is_empty() {
                run.signal(Signal::TERM);
            }
            run.finish();
            assert!(!root.is_alive());
            assert_clean(&report(world), cause, "kernel");
        }
    });
}

#[test]
fn a_stream_that_nobody_reads_switches_off_neither() {
    sandbox!(|world| {
        for options in ["--timeout 1s", ""] {
            let (_reader, writer) = std::io::pipe().unwrap();
            let mut capture = world.procward(&format!("capture --stream {options} -- yes"));
            let mut capture = capture.stdout(writer).start();
            let root = world.wait_process("yes");
            root.wait_state('S');
            if !options.is_empty() {
                root.wait_gone();
            }
            capture.signal(Signal::TERM);
            assert!(!capture.wait().success());
            world.wait_empty();
        }
    });
}

#[test]
fn a_report_that_cannot_be_written_is_a_failure() {
    sandbox!(|world| {
        for verb in ["run", "capture"] {
            std::fs::create_dir(world.path("gone")).unwrap();
            let output =
                world.procward(&format!("{verb} --report gone/report -- rm -r gone")).run();
            output.assert_code(125).assert_says("gone/report");
        }
        std::fs::create_dir(world.path("gone")).unwrap();
        world.procward("start --name s --report gone/report -- cat").run().assert_code(0);
        std::fs::remove_dir(world.path("gone")).unwrap();
        world.procward("stop s").run().assert_code(1).assert_says("gone/report");
    });
}
