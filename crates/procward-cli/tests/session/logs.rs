//! `logs`, also when the host is gone.

use std::fs;

use procward_testkit::{Launch, sandbox};

use crate::support::{Session, numbers};

#[test]
fn a_log_is_raw_or_plain_and_resumes_at_an_offset() {
    sandbox!(|world| {
        let session = Session::script(world, "", r"printf '\033[1ma\377\033[0m\n'; head -n1");
        session.expect("\n");
        assert_eq!(session.command("logs", "--raw").run().bytes, b"\x1b[1ma\xff\x1b[0m\r\n");
        let page = session.command("logs", "--json").json();
        assert_eq!(page["text"], "a\u{fffd}\n");
        session.enter("b");
        session.report();
        assert_eq!(session.output("logs", &format!("--from {}", page["next"])), "b\nb\n");
        assert_eq!(session.output("logs", "--from 999999"), "");
    });
}

#[test]
fn following_gives_everything_and_ends_with_the_session() {
    sandbox!(|world| {
        let session = Session::script(world, "", "echo ready; read go; seq 100000");
        let mut follower = session.command("logs", "--follow").start();
        follower.stdout.expect("ready\n");
        session.enter("");
        assert!(follower.finish().assert_code(0).stdout == format!("\n{}", numbers(100_000)));
    });
}

#[test]
fn a_full_log_drops_its_head_and_says_so() {
    sandbox!(|world| {
        let session = Session::start(world, "--max-log 64KiB seq 100000");
        session.report();
        let log = session.command("logs", "").run().assert_says("no longer in the log").stdout;
        assert!((32 << 10..=64 << 10).contains(&log.len()) && numbers(100_000).ends_with(&log));
    });
}

#[test]
fn the_log_outlives_the_host_the_runtime_folder_and_a_torn_tail() {
    sandbox!(|world| {
        let session = Session::script(world, "--name web", "echo one; printf 'two é'; cat");
        session.expect("é");
        session.output("resize", "30x9");
        session.view();
        session.process("front").kill();
        assert_eq!(session.view()["size"], "30x9");
        assert_eq!(session.output("logs", "--follow"), "one\ntwo é");
        assert_eq!(session.output("screen", ""), "one\ntwo é\n");

        // As after a restart of the machine.
        world.processes().iter().for_each(|process| process.kill());
        fs::remove_dir_all(world.runtime_folder()).unwrap();
        let state = world.state_folder().join("procward");
        let _ = fs::remove_dir_all(state.join("finished"));
        let log = state.join(format!("logs/{}/{:020}.log", session.id, 0));
        fs::File::options().write(true).open(log).unwrap().set_len(10).unwrap();
        assert!(world.procward("logs web").run().assert_code(0).stdout.starts_with("one\ntwo "));
        assert_eq!(session.output("screen", ""), "one\ntwo\n");
    });
}

#[test]
fn a_full_disk_costs_the_log_and_not_the_session() {
    sandbox!([Namespace], |world| {
        let mount = "mount -t tmpfs -o size=64k,mode=700 none $XDG_STATE_HOME";
        world.sh(mount).run().assert_code(0);
        for _ in ["fills up", "full from the start"] {
            let session = Session::script(world, "", "seq 200000; read x; echo got $x; cat");
            session.expect("^200000$");
            let mut client = session.attach("");
            client.type_line("it");
            client.expect("got it");
            assert!(session.output("logs", "").ends_with("200000\nit\ngot it\n"));
            let stopped = session.command("stop", "--json --force").json();
            assert_eq!(stopped[0]["cleanup"]["verdict"], "clean");
            assert!(client.leader.wait().success());
        }
    });
}

#[test]
fn a_fifo_in_place_of_a_stored_file_hangs_nothing() {
    sandbox!(|world| {
        let session = Session::script(world, "", "echo hi");
        session.report();
        world.wait_empty();
        let folder = world.state_folder().join("procward/logs").join(&session.id);
        let replace = r#"cd "$0"; for file in *; do rm "$file"; mkfifo "$file"; done"#;
        world.sh(replace).arg(folder).run().assert_code(0);
        for verb in ["screen", "logs"] {
            assert!(!session.command(verb, "").run().stdout.contains("hi"));
        }
    });
}

#[test]
fn with_a_full_disk_a_follower_gets_the_end_or_is_told() {
    sandbox!([Namespace], |world| {
        let mut mount = world.command("mount");
        mount.args(["-t", "tmpfs", "-o", "size=64k,mode=700", "none"]).arg(world.state_folder());
        mount.run().assert_code(0);
        let session = Session::script(world, "", "echo ready; read go; seq 9000; echo last words");
        let mut follower = session.command("logs", "--follow").start();
        follower.stdout.expect("ready");
        world.sh("cat /dev/zero > \"$XDG_STATE_HOME/filling\"").run().assert_code(1);
        session.enter("");
        let seen = follower.finish();
        assert!(seen.stdout.contains("last words") || !seen.stderr.is_empty(), "{seen:?}");
    });
}

#[test]
fn a_log_that_was_deleted_does_not_read_as_an_empty_one() {
    sandbox!(|world| {
        let session = Session::script(world, "", "echo hi");
        session.report();
        world.wait_empty();
        world.sh(r#"rm "$XDG_STATE_HOME"/procward/logs/*/*.log"#).run().assert_code(0);
        session.command("logs", "").run().assert_says("bytes 0 to 4 are no longer in the log");
    });
}
