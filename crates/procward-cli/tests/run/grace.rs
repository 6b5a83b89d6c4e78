//! Who gets which signal during a teardown.

use procward_testkit::{Launch, Process, Signal, sandbox, wait_until};

use crate::support::*;

#[test]
fn each_member_gets_one_term_and_then_kill() {
    sandbox!([Program("perl")], |world| {
        let mut run = run_sh(world, "--grace 1h", "./witness & ./witness & read _").start();
        let members = [run.stdout.process(), run.stdout.process()];
        run.send("\n");
        assert_eq!([run.stdout.line(), run.stdout.line()], ["got TERM"; 2]);
        run.signal(Signal::TERM);
        for member in &members {
            member.signal(Signal::USR1);
            assert_eq!(run.stdout.line(), "got USR1");
        }
        settle([&run]);
        run.signal(Signal::INT);
        assert_eq!(run.finish().assert_code(0).stdout, "");
        assert_eq!(members.map(|member| signal_sent(&report(world), &member)), ["KILL"; 2]);
        assert_nothing_left(world);
    });
}

#[test]
fn a_stopped_member_is_continued_to_handle_its_term() {
    sandbox!([Program("perl")], |world| {
        let mut run = run_sh(world, "--grace 1h --quiet", "./witness TERM & read _").start();
        let member = run.stdout.process();
        member.signal(Signal::STOP);
        member.wait_state('T');
        run.send("\n");
        let done = run.finish().assert_code(0);
        assert_eq!((&*done.stdout, &*done.stderr), ("got TERM\n", ""));
    });
}

#[test]
fn a_shutdown_handlers_helper_is_left_alone_until_it_is_orphaned() {
    sandbox!([Program("perl")], |world| {
        // The pause lets the keeper list the run many times.
        let handler = "./witness TERM & sleep 0.5 && echo slept; read _; exit 3";
        let script = format!("trap '{handler}' TERM; echo ready; read _");
        let mut run = run_sh(world, "--grace 1h", &script).start();
        run.stdout.line();
        run.descendants()[1].wait_state('S');
        run.signal(Signal::TERM);
        let mut lines = [run.stdout.line(), run.stdout.line()];
        lines.sort();
        assert_eq!(lines[1], "slept");
        Process::new(lines[0].parse().unwrap()).signal(Signal::USR1);
        assert_eq!(run.stdout.line(), "got USR1");
        run.send("\n");
        assert_eq!(run.finish().assert_code(3).stdout, "got TERM\n");
        assert_nothing_left(world);
    });
}

#[test]
fn term_root_leaves_the_workers_to_the_root_until_it_exits() {
    sandbox!([Program("perl")], |world| {
        let script = "./witness TERM & read _; exec ./witness USR2";
        let mut run = run_sh(world, "--term root --grace 1h", script).start();
        let worker = run.stdout.process();
        run.send("\n");
        let root = run.stdout.process();
        run.signal(Signal::TERM);
        assert_eq!(run.stdout.line(), "got TERM");
        worker.signal(Signal::USR1);
        assert_eq!(run.stdout.line(), "got USR1");
        root.signal(Signal::USR2);
        assert_eq!(run.finish().assert_code(0).stdout, "got USR2\ngot TERM\n");
        assert_nothing_left(world);
    });
}

#[test]
fn term_root_still_kills_everything_after_the_grace() {
    sandbox!(|world| {
        let script = "sleep 600 & trap '' TERM; echo $!; wait";
        let mut run = run_sh(world, "--term root --grace 100ms", script).start();
        let worker = run.stdout.process();
        run.signal(Signal::TERM);
        run.finish().assert_signal(Signal::KILL);
        assert!(signal_sent(&report(world), &worker) != "TERM");
        assert_nothing_left(world);
    });
}

#[test]
fn a_process_that_forks_and_exits_in_a_loop_is_caught() {
    sandbox!([Program("perl")], |world| {
        world.forbid_leases();
        let hopper = r#"$SIG{TERM} = "IGNORE"; syswrite STDOUT, "ready\n";
            for (1..20000) { fork and exit; select undef, undef, undef, 0.0005 }"#;
        let mut run = run_sh(world, "--grace 50ms", "perl -e \"$0\" & read _").arg(hopper).start();
        run.stdout.line();
        run.send("\n");
        run.finish().assert_code(0);
        assert_clean(&report(world), "exit", "kernel");
    });
}

#[test]
fn a_run_may_be_larger_and_deeper_than_the_descriptor_limit() {
    sandbox!([Program("perl")], |world| {
        world.forbid_leases();
        let chain =
            r#"for (1..100) { fork or sleep 600; fork and sleep 600 } syswrite STDOUT, "ready\n""#;
        let line =
            "ulimit -n 32; exec procward run --report report.json --grace 1h -- perl -e \"$0\"";
        let mut run = world.sh(line).arg(chain).start();
        run.stdout.line();
        run.signal(Signal::TERM);
        run.finish().assert_signal(Signal::TERM);
        assert_clean(&report(world), "stop", "kernel");
        assert_nothing_left(world);
    });
}

#[test]
fn zombies_neither_delay_the_end_nor_count_as_stopped() {
    sandbox!(|world| {
        let script = "sh -c 'sleep 600 & echo $!; exec sleep 601' & read _";
        let mut run = run_sh(world, "--grace 1h", script).start();
        let zombie = run.stdout.process();
        zombie.parent().wait_name("sleep");
        zombie.kill();
        zombie.wait_state('Z');
        run.send("\n");
        run.finish().assert_code(0).assert_says("stopped 1 leftover");
        assert!(signal_sent(&report(world), &zombie).is_null());
        assert_clean(&report(world), "exit", "kernel");
    });
}

#[test]
fn orphans_are_reaped_while_the_run_goes_on() {
    sandbox!(|world| {
        let mut run = run_sh(world, "", "(sleep 600 & echo $!); read _").start();
        let orphan = run.stdout.process();
        orphan.kill();
        wait_until("the orphan to be reaped", || orphan.status("State").is_empty());
        run.send("\n");
        assert_eq!(run.finish().assert_code(0).stderr, "");
    });
}

#[test]
fn a_process_without_its_main_thread_is_no_zombie() {
    sandbox!([Program("python3")], |world| {
        world.write("threads.py", include_str!("fixtures/threads.py"));
        let mut run = run_sh(world, "--grace 1h", "python3 threads.py & read _").start();
        let members = [run.stdout.process(), run.stdout.process()];
        members[0].wait_state('Z');
        run.send("\n");
        run.finish().assert_code(0);
        assert_eq!(members.map(|member| signal_sent(&report(world), &member)), ["TERM"; 2]);
        assert_nothing_left(world);
    });
}

#[test]
fn a_members_name_can_mislead_neither_the_parser_nor_the_terminal() {
    sandbox!(|world| {
        let script =
            r#"(printf 'a) Z 1 \n\033[2J\377' >/proc/self/comm; echo ready; read _ <&3) & read _"#;
        let script = format!("mkfifo never; exec 3<>never; {script}");
        let mut run = run_sh(world, "--grace 1h", &script).start();
        run.stdout.line();
        run.send("\n");
        let done = run.finish().assert_code(0).assert_says("a) Z 1");
        assert!(!done.stderr.trim_end().contains(['\n', '\x1b']), "{done:?}");
        assert_nothing_left(world);
    });
}

#[test]
fn members_in_a_pid_namespace_of_their_own_are_ended() {
    sandbox!([Namespace], |world| {
        world.forbid_leases();
        let script = "unshare --pid --fork sh -c 'sleep 600 & exec sleep 600' & read _";
        let mut run = run_sh(world, "--grace 100ms", script).start();
        wait_named(&run, "sleep", 2);
        run.send("\n");
        run.finish().assert_code(0);
        assert_clean(&report(world), "exit", "kernel");
        assert_nothing_left(world);
    });
}
