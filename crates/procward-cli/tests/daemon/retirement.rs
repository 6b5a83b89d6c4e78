//! What holds a daemon, and how it leaves.

use std::time::Duration;

use procward_testkit::{Launch, Signal, json, sandbox, wait_until};

use crate::support::*;

#[test]
fn a_clean_install_has_no_daemon_and_asking_starts_none() {
    sandbox!(|world| {
        assert!(status(world).is_empty());
        for words in ["daemon status", "daemon retire"] {
            let told = world.procward(words).run().assert_code(0);
            assert_eq!((&*told.stdout, &*told.stderr), ("no daemon is running\n", ""));
        }
        world.assert_empty();
    });
}

#[test]
fn retire_says_what_holds_the_daemon_until_nothing_does() {
    sandbox!(|world| {
        let mut daemon = serve(world, "");
        let (mut client, mut other) = (Connection::to(world, 1), Connection::to(world, 1));
        let await_holds = |client: &mut Connection, holds: &[&str]| {
            let expected = json!({"retired": holds.is_empty(), "holds": holds});
            wait_until(&format!("{holds:?}"), || {
                client.call("shutdownIfIdle", json!({})) == expected
            });
        };
        other.start(world, "web", "cat");
        other.ask("wait", json!({"run": "web"}));
        await_holds(&mut client, &["1 other client", "1 request in flight", "1 live session"]);
        drop(other);
        await_holds(&mut client, &["1 live session"]);
        world
            .procward("daemon retire")
            .run()
            .assert_code(1)
            .assert_says("1 other client, 1 live session");

        let stranger = Connection::stranger(world, 1);
        await_holds(&mut client, &["1 connection that has not authenticated", "1 live session"]);
        drop(stranger);
        client.call("stop", json!({"runs": ["web"]}));
        await_holds(&mut client, &[]);
        assert!(!file(world, 1, "sock").exists());
        daemon.finish().assert_code(0);
        assert_nothing_left(world);
    });
}

#[test]
fn a_start_behind_a_retire_is_refused_and_has_no_effect() {
    sandbox!(|world| {
        let mut daemon = serve(world, "");
        let mut client = Connection::to(world, 1);
        client.write(request(7, "shutdownIfIdle", json!({})) + &request(8, "start", json!({})));
        assert_eq!(client.response(7)["result"]["retired"], true);
        assert_eq!(error_of(&client.response(8)), json!([-32000, "reconnect"]));
        daemon.finish().assert_code(0);
        assert_eq!(world.procward("ls --json").json(), json!([]));
    });
}

#[test]
fn a_session_holds_the_daemon_until_its_last_member_has_gone() {
    sandbox!(|world| {
        let mut client = Connection::launch(world);
        client.call("subscribe", json!({}));
        let command = ["sh", "-c", "trap '' HUP; sleep 600 &"];
        client.call("start", json!({"command": command, "leftovers": "wait"}));
        while client.notification("event")["event"] != "root-exited" {}
        drop(client);
        world.procward("daemon retire").run().assert_code(1).assert_says("1 live session");
        world.wait_process("sleep").kill();
        assert_nothing_left(world);
    });
}

#[test]
fn term_spares_the_sessions_and_sends_waits_to_the_next_daemon() {
    sandbox!(|world| {
        let mut daemon = serve(world, "");
        let mut client = Connection::to(world, 1);
        client.start(world, "web", "cat");
        let wait = client.ask("wait", json!({"run": "web"}));
        client.call("ls", json!({}));
        let mut waiter = world.procward("wait web --text ping").start();

        daemon.signal(Signal::TERM);
        assert_eq!(client.notification("reconnect"), json!({"serving": [wait]}));
        assert_eq!(error_of(&client.response(wait)), json!([-32000, "reconnect"]));
        daemon.finish().assert_code(0);
        assert_echoes(world, "web");
        waiter.finish().assert_code(0);
    });
}

#[test]
fn a_client_that_takes_no_replies_cannot_hold_a_leaving_daemon() {
    sandbox!(|world| {
        let mut daemon = serve(world, "");
        let mut client = Connection::to(world, 1);
        client.ask("capture", json!({"command": ["seq", "150000"]}));
        procward_testkit::wait_readable("the reply", client.socket.get_ref());
        daemon.signal(Signal::TERM);
        daemon.finish().assert_code(0);
    });
}

#[test]
fn strangers_delay_an_empty_daemon_but_cannot_keep_it() {
    sandbox!(|world| {
        let daemon = serve(world, "");
        let (client, mut strangers) = (Connection::to(world, 1), Vec::new());
        let _first = Connection::stranger(world, 1);
        drop(client);
        wait_until("the daemon's exit", || {
            strangers.extend(std::os::unix::net::UnixStream::connect(file(world, 1, "sock")));
            !daemon.is_alive()
        });
        assert_nothing_left(world);
    });
}

#[test]
fn a_daemon_that_nobody_adopts_exits_however_often_it_is_looked_at() {
    sandbox!(|world| {
        let mut daemon = serve(world, "--adopt-within 4s");
        wait_until("the daemon's exit", || status(world).is_empty());
        daemon.finish().assert_code(0);
        assert_nothing_left(world);
    });
}

#[test]
fn adoption_is_for_good() {
    sandbox!(|world| {
        let mut daemon = serve(world, "--adopt-within 4s");
        let mut client = Connection::to(world, 1);
        // Only the passing of the deadline can show that nothing happens then.
        std::thread::sleep(Duration::from_secs(5));
        assert_eq!(client.call("ls", json!({})), json!([]));
        drop(client);
        daemon.finish().assert_code(0);
    });
}
