//! Keys and events of a terminal.

use procward_testkit::{Launch, Signal, sandbox};

use crate::support::*;

#[test]
fn keys_and_resizes_reach_the_command_once() {
    sandbox!([Program("perl")], |world| {
        let mut terminal = run_sh(world, "", "stty -echo; exec ./witness").start_in_terminal();
        terminal.output.line();
        for (key, name) in [("\x03", "INT"), ("\x03", "INT"), ("\x1c", "QUIT"), ("", "WINCH")] {
            if key.is_empty() {
                terminal.resize(100, 30)
            } else {
                terminal.type_keys(key)
            }
            assert_eq!(terminal.output.line(), format!("got {name}"));
            // A relayed copy would arrive before this one, which takes the same way.
            terminal.leader.wait_state('S');
            terminal.leader.signal(Signal::ALARM);
            assert_eq!(terminal.output.line(), "got ALRM");
        }
    });
}

#[test]
fn after_ctrl_c_handlers_get_time_and_another_ctrl_c_kills() {
    sandbox!([Program("perl")], |world| {
        let script = "stty -echo; ./witness & exec sleep 600";
        let mut terminal = run_sh(world, "--grace 1h", script).start_in_terminal();
        let member = terminal.output.process();
        let root = wait_named(&terminal.leader, "sleep", 1).remove(0);
        let keeper = root.parent();
        terminal.type_keys("\x03");
        assert_eq!(terminal.output.line(), "got INT");
        root.wait_gone();
        settle([&keeper, &terminal.leader]);
        member.signal(Signal::USR1);
        assert_eq!(terminal.output.line(), "got USR1");
        terminal.type_keys("\x03");
        terminal.leader.finish().assert_signal(Signal::INT);
        assert_eq!(signal_sent(&report(world), &member), "KILL");
        assert_nothing_left(world);
    });
}

#[test]
fn one_ctrl_c_is_never_taken_for_two() {
    sandbox!(|world| {
        for _ in 0..10 {
            let script = "sleep 600 & exec cat";
            let mut terminal = run_sh(world, "--grace 1h", script).start_in_terminal();
            let member = wait_named(&terminal.leader, "sleep", 1).remove(0);
            let root = wait_named(&terminal.leader, "cat", 1).remove(0);
            let keeper = root.parent();
            terminal.type_keys("\x03");
            root.wait_gone();
            settle([&keeper, &terminal.leader, &keeper]);
            member.signal(Signal::USR1);
            terminal.leader.finish().assert_signal(Signal::INT);
            assert!(signal_sent(&report(world), &member).is_null());
        }
    });
}

#[test]
fn ctrl_c_stops_the_script_that_called_it() {
    sandbox!([Program("bash")], |world| {
        let script = "procward run -- sleep 600; echo went on";
        let mut terminal = world.command("bash").args(["-c", script]).start_in_terminal();
        wait_named(&terminal.leader, "sleep", 1);
        terminal.type_keys("\x03");
        terminal.leader.finish().assert_signal(Signal::INT);
        assert_nothing_left(world);
    });
}

#[test]
fn the_command_can_open_the_terminal_in_a_pipeline() {
    sandbox!([Program("bash")], |world| {
        let mut terminal = interactive_shell(world);
        terminal.type_line(
            "echo in | procward run -- sh -c 'read a; read b </dev/tty; echo $a+$b' | cat",
        );
        terminal.type_line("typed");
        terminal.expect("in+typed");
        assert_eq!(last_status(&mut terminal), 0);
    });
}

#[test]
fn a_front_that_leads_the_session_relays_the_hang_up() {
    sandbox!(|world| {
        let script = "setsid sleep 600 & exec sleep 600";
        let terminal = run_sh(world, "--grace 1h", script).start_in_terminal();
        wait_named(&terminal.leader, "sleep", 2);
        terminal.hang_up().finish().assert_signal(Signal::HUP);
        assert_clean(&report(world), "exit", "kernel");
        assert_nothing_left(world);
    });
}

#[test]
fn closing_a_shells_terminal_ends_even_what_ignores_the_hang_up() {
    sandbox!([Program("bash")], |world| {
        let terminal = interactive_shell(world);
        terminal.type_line("procward run -- sh -c 'trap \"\" HUP; setsid sleep 600 & sleep 600'");
        wait_named(&terminal.leader, "sleep", 2);
        terminal.hang_up();
        world.wait_empty();
        assert_nothing_left(world);
    });
}
