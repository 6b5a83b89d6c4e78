//! Who becomes the owner, and who is refused.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use procward_testkit::{Launch, Process, Signal, sandbox, wait_until};

use crate::fixture::*;

#[test]
fn the_first_client_with_the_token_is_the_only_owner() {
    sandbox!(|world| {
        let _front = start(world, "", "exec cat");
        let (password, mut early) = (token(world) + "\n", connect(world));
        let mut owner = claim(world);
        assert!(!world.path("t").exists());
        let _ = early.write_all(password.as_bytes());
        assert_refused(early);
        assert_refused(greet(world, &password));
        assert_echoes(&mut owner);
        wait_until("the owner on record", || entry(world)["pids"]["owner"] == std::process::id());
    });
}

#[test]
fn of_many_simultaneous_claims_one_wins() {
    sandbox!(|world| {
        let front = start(world, "", "exec cat");
        front.signal(Signal::STOP);
        let mut rivals: Vec<_> = (0..40).map(|_| greet(world, token(world) + "\n")).collect();
        front.signal(Signal::CONT);
        let mut winner = rivals.remove(0);
        assert_receives(&mut winner, "ok\n");
        rivals.into_iter().for_each(assert_refused);
        assert_echoes(&mut winner);
    });
}

#[test]
fn near_misses_are_refused_and_reach_nothing() {
    sandbox!(|world| {
        let _front = start(world, "", "exec cat");
        let token = token(world);
        let (head, tail) = (&token[..token.len() - 1], &token[1..]);
        for wrong in ["", head, &format!("{head}x"), &format!("x{tail}"), &format!("{token}x")] {
            assert_refused(greet(world, format!("{wrong}\nsmuggled\n")));
        }
        assert_refused(greet(world, b"\xff\0\n"));
        assert_echoes(&mut claim(world));
    });
}

#[test]
fn the_token_may_come_in_pieces_and_with_the_first_request() {
    sandbox!(|world| {
        let _front = start(world, "", "exec cat");
        let token = token(world);
        let mut owner = greet(world, &token[..10]);
        // By the time of this refusal, the front has heard the first piece.
        assert_refused(greet(world, "wrong\n"));
        owner.write_all(format!("{}\nfirst\n", &token[10..]).as_bytes()).unwrap();
        assert_receives(&mut owner, "ok\nfirst\n");
    });
}

#[test]
fn silent_and_endless_peers_do_not_delay_the_owner() {
    sandbox!(|world| {
        let _front = start(world, "", "exec cat");
        let silent: Vec<_> = (0..300).map(|_| connect(world)).collect();
        let mut endless = connect(world);
        let flood = std::thread::spawn(move || while endless.write_all(&[b'a'; 4096]).is_ok() {});
        assert_echoes(&mut claim(world));
        flood.join().unwrap();
        silent.into_iter().for_each(assert_refused);
    });
}

#[test]
fn a_silent_peer_is_refused_while_the_helper_still_waits() {
    sandbox!(|world| {
        let _front = start(world, "--claim-within 10m", "exec cat");
        assert_refused(connect(world));
        assert_echoes(&mut claim(world));
    });
}

#[test]
fn an_unclaimed_helper_ends_however_many_peers_knock() {
    sandbox!(|world| {
        let mut front = start(world, "--claim-within 2s", DEAF_TREE);
        let mut peers = Vec::new();
        wait_until("the front's exit", || {
            peers.extend(std::os::unix::net::UnixStream::connect(world.path("s")));
            !front.is_alive()
        });
        assert!(!peers.is_empty());
        front.finish().assert_code(124).assert_says("nobody claimed the helper");
        assert_eq!(conclusion(world), "timeout");
        world.assert_empty();
    });
}

#[test]
fn a_claimed_helper_outlives_the_deadline_without_waking() {
    sandbox!(|world| {
        let front = start(world, "--claim-within 3s", "exec cat");
        let mut owner = claim(world);
        wait_until("the owner on record", || !entry(world)["pids"]["owner"].is_null());
        let keeper = Process::from_json(&entry(world)["pids"]["keeper"]);
        let wakings = || {
            [&*front, &keeper].map(|guard| {
                guard.wait_state('S');
                guard.status("voluntary_ctxt_switches")
            })
        };
        // Only time can show that nothing happens. The first pause lets the claim settle.
        std::thread::sleep(Duration::from_secs(1));
        let before = wakings();
        std::thread::sleep(Duration::from_secs(3));
        assert_eq!(wakings(), before);
        assert_echoes(&mut owner);
    });
}

#[test]
fn the_launcher_may_exit_and_hang_up() {
    sandbox!(|world| {
        let script = "procward helper --socket s --token-file t -- cat 2>&- & echo $!
                      until [ -S s ]; do sleep 0.01; done";
        let launcher = world.sh(script).run().assert_code(0);
        Process::new(launcher.stdout.trim().parse().unwrap()).signal(Signal::HUP);
        assert_echoes(&mut claim(world));
    });
}

#[test]
fn a_named_owner_bounds_the_helper_only_until_the_claim() {
    sandbox!(|world| {
        let launcher = world.sh("exec sleep 600").start();
        let mut front = start(world, &format!("--owner {}", launcher.pid), "exec cat");
        launcher.kill();
        front.finish();
        assert_eq!(conclusion(world), "owner-lost");

        let launcher = world.sh("exec sleep 600").start();
        let _front = start(world, &format!("--owner {}", launcher.pid), "exec cat");
        let mut owner = claim(world);
        launcher.kill();
        assert_eq!(entry(world)["state"], "running");
        assert_echoes(&mut owner);
    });
}

#[test]
fn peer_exe_admits_only_that_program() {
    sandbox!([Program("python3")], |world| {
        std::os::unix::fs::symlink(std::env::current_exe().unwrap(), "link").unwrap();
        let _front = start(world, "--peer-exe link", "exec cat");
        client(world, "").finish().assert_code(1).assert_says("Error");
        assert_echoes(&mut claim(world));
    });
}

#[test]
fn another_user_is_refused_even_with_the_token() {
    sandbox!([Root], |world| {
        // Root passes the socket's permissions, so only the check of the user id stands in its way.
        let nobody = world.unprivileged();
        let front = start(&nobody, "", "exec cat");
        assert_refused(greet(&nobody, token(&nobody) + "\n"));
        assert!(front.is_alive() && nobody.path("t").exists());
    });
}

#[test]
fn the_token_is_fresh_private_and_whole_before_the_socket_appears() {
    sandbox!(|world| {
        let mut tokens = std::collections::BTreeSet::new();
        for _ in 0..10 {
            let script = "umask 0; exec procward helper --socket s --token-file t -- cat";
            let mut front = world.sh(script).start();
            while !world.path("s").exists() {
                assert!(front.is_alive());
                std::thread::yield_now();
            }
            assert_eq!(token(world).len(), 64);
            assert!(tokens.insert(token(world)));
            for name in ["s", "t"] {
                assert_eq!(fs::metadata(name).unwrap().permissions().mode() & 0o777, 0o600);
            }
            // No moment of the start is too early for a request to stop.
            front.signal(Signal::TERM);
            front.finish();
            assert_paths_removed(world);
        }
    });
}
