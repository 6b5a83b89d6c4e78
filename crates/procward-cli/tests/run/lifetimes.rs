//! `--leftovers`, `--spare` and `--until-eof`.

use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use procward_testkit::{Launch, Process, Signal, Value, World, sandbox};

use crate::support::*;

#[test]
fn wait_returns_the_roots_status_when_the_last_member_exits() {
    sandbox!([Program("perl")], |world| {
        let script = "./witness USR1 & read _; echo $$; read _; exit 4";
        let mut run = run_sh(world, "--leftovers wait", script).start();
        let member = run.stdout.process();
        run.send("\n");
        let root = run.stdout.process();
        run.send("\n");
        root.wait_gone();
        member.signal(Signal::USR2);
        assert_eq!(run.stdout.line(), "got USR2");
        assert!(run.is_alive());
        member.signal(Signal::USR1);
        assert_eq!(run.finish().assert_code(4).stderr, "");
        assert_clean(&report(world), "exit", "kernel");
        assert_nothing_left(world);
    });
}

#[test]
fn wait_is_bounded_by_the_timeout() {
    sandbox!(|world| {
        run_sh(world, "--leftovers wait --timeout 200ms", "sleep 600 &").run().assert_code(124);
        assert_nothing_left(world);
    });
}

#[test]
fn a_hang_up_ends_the_wait_unless_the_caller_ignores_it() {
    sandbox!([Program("perl")], |world| {
        install_fixtures(world);
        for (env, ended_by) in [("--default-signal=HUP", "stop"), ("--ignore-signal=HUP", "exit")] {
            let line = "procward run --report report.json --leftovers wait -- sh -c";
            let script = "echo $$; ./witness TERM & read _";
            let mut run = world.command("env").arg(env).args(line.split(' ')).arg(script).start();
            let (root, member) = (run.stdout.process(), run.stdout.process());
            run.send("\n");
            root.wait_gone();
            settle([&member.parent(), &run]);
            run.signal(Signal::HUP);
            if ended_by == "exit" {
                settle([&run, &member.parent()]);
                member.kill();
            }
            run.finish().assert_code(0);
            assert_clean(&report(world), ended_by, "kernel");
        }
    });
}

#[test]
fn keep_returns_at_once_and_holds_the_rest_until_the_owner_goes() {
    sandbox!(|world| {
        let owner = world.command("cat").start();
        let options = format!("--leftovers keep --owner {}", owner.pid);
        let done = run_sh(world, &options, "sleep 600 >&- 2>&- & echo $!; exit 4").run();
        let member = Process::new(done.assert_code(4).stdout.trim().parse().unwrap());
        let keeper = member.parent();
        assert_eq!(world.procward("ls --json").json()[0]["state"], "running");
        assert!(member.is_alive());
        owner.kill();
        keeper.wait_gone();
        assert_clean(&report(world), "owner-lost", "kernel");
        assert_eq!(report(world)["exit"]["code"], 4);
        assert_nothing_left(world);
    });
}

#[test]
fn keep_with_nothing_to_keep_leaves_no_keeper() {
    sandbox!(|world| {
        run_sh(world, "--leftovers keep", "exit 4").run().assert_code(4);
        assert_nothing_left(world);
    });
}

/// A script named `daemon` with one child, and a root that also leaves a sleeper.
fn run_with_daemon(world: &World, options: &str) -> (Value, [Process; 2]) {
    world.write("daemon", "#!/bin/sh\nsleep 600 >&- 2>&- &\necho $!\nexec >&- 2>&-\nwait\n");
    let script = "setsid ./daemon & env --ignore-signal=TERM sleep 600 & read _";
    let mut run = run_sh(world, options, script).start();
    let child = run.stdout.process();
    let daemon = child.parent();
    wait_named(&run, "sleep", 2);
    run.send("\n");
    run.finish().assert_code(0).assert_says("spared daemon");
    (report(world), [daemon, child])
}

#[test]
fn a_spared_program_and_its_descendants_outlive_even_the_kill() {
    sandbox!(|world| {
        for rule in ["daemon", "./daemon"] {
            let (report, spared) = run_with_daemon(world, &format!("--spare {rule} --grace 50ms"));
            assert_clean(&report, "exit", "observed");
            let pids = spared.each_ref().map(|process| process.pid);
            let named = report["cleanup"]["spared"].as_array().unwrap().iter().map(|it| &it["pid"]);
            assert_eq!(Vec::from_iter(named), Vec::from_iter(pids));
            assert_eq!(Vec::from_iter(world.processes().iter().map(|process| process.pid)), pids);
            spared.iter().for_each(Process::kill);
            assert_nothing_left(world);
        }
    });
}

#[test]
fn the_root_is_never_spared() {
    sandbox!(|world| {
        world.procward("run --spare sleep --timeout 100ms -- sleep 600").run().assert_code(124);
        assert_nothing_left(world);
    });
}

#[test]
fn wait_does_not_wait_for_a_member_that_becomes_a_spared_program() {
    sandbox!(|world| {
        let script = "exec 3<&0; echo $$; read _; (read _ <&3; exec sleep 600 >&- 2>&-) &";
        let mut run = run_sh(world, "--leftovers wait --spare sleep", script).start();
        let root = run.stdout.process();
        let keeper = root.parent();
        run.send("\n");
        root.wait_gone();
        settle([&keeper, &run]);
        run.send("\n");
        run.finish().assert_code(0).assert_says("spared sleep");
    });
}

#[test]
fn until_eof_passes_the_whole_stream_to_a_server_that_exits_by_itself() {
    sandbox!(|world| {
        let mut run = run_sh(world, "--until-eof --grace 1h", "sleep 600 & wc -c").start();
        run.send(vec![b'x'; 1 << 20]);
        run.stdin = None;
        assert_eq!(run.finish().assert_code(0).stdout, "1048576\n");
        assert_nothing_left(world);
    });
}

#[test]
fn until_eof_ends_a_server_that_ignores_its_input() {
    sandbox!(|world| {
        let mut run = run_sh(world, "--until-eof --grace 200ms", "exec sleep 600").start();
        run.send("never read\n");
        wait_named(&run, "sleep", 1);
        run.stdin = None;
        run.finish().assert_signal(Signal::TERM);
        assert_clean(&report(world), "eof", "kernel");
    });
}

#[test]
fn until_eof_notices_a_socket_that_is_shut_for_writing() {
    sandbox!(|world| {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let mut command = run_sh(world, "--until-eof --grace 200ms", "exec sleep 600");
        let mut run = command.stdin(OwnedFd::from(theirs)).start();
        ours.shutdown(Shutdown::Write).unwrap();
        run.finish();
        assert_clean(&report(world), "eof", "kernel");
    });
}
