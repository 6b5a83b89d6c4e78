//! Sweeping after dead guards, and leaving the caller's systemd unit.

use std::fs;

use procward_testkit::{Launch, Process, Signal, World, json, sandbox};

use crate::support::*;

/// Starts a session whose root survives a hang-up, and returns its root, host and keeper.
fn start_stubborn(world: &World, client: &mut Connection) -> [Process; 3] {
    let started = client.start(world, "web", "trap '' HUP; exec sleep 600");
    let processes =
        ["root", "front", "keeper"].map(|role| Process::from_json(&started["pids"][role]));
    processes[0].wait_name("sleep");
    processes
}

/// Stops them first, so that neither can clean up after the other.
fn kill_together(guards: &[Process]) {
    guards.iter().for_each(|guard| guard.signal(Signal::STOP));
    guards.iter().for_each(|guard| guard.wait_state('T'));
    guards.iter().rev().for_each(Process::kill);
}

#[test]
fn the_daemon_sweeps_as_soon_as_host_and_keeper_have_died() {
    sandbox!(|world| {
        let mut client = Connection::launch(world);
        let [root, guards @ ..] = start_stubborn(world, &mut client);
        client.call("subscribe", json!({}));
        kill_together(&guards);
        let mut events = std::iter::repeat_with(|| client.notification("event"));
        let last = events.find(|event| event["event"] == "run-empty").unwrap();
        assert_eq!(last["report"]["ended_by"], "guard-lost");
        assert!(!root.is_alive());
        drop(client);
        assert_nothing_left(world);
    });
}

#[test]
fn the_daemon_sweeps_when_it_starts() {
    sandbox!(|world| {
        let mut client = Connection::launch(world);
        let [root, guards @ ..] = start_stubborn(world, &mut client);
        client.daemon().kill();
        kill_together(&guards);
        assert!(root.is_alive());
        world.procward("daemon launch").run().assert_code(0);
        assert_nothing_left(world);
    });
}

/// A daemon that sees a user manager, whose `busctl` is this script.
fn launch_under_systemd(world: &World, busctl: &str) -> Connection {
    world.write("xdg/systemd/private", "");
    world.write("mock/busctl", format!("#!/bin/sh\n{busctl}"));
    let path = format!("{}:{}", world.path("mock").display(), std::env::var("PATH").unwrap());
    let mut command = world.procward("");
    Connection::launch_with(
        world,
        command.env("XDG_RUNTIME_DIR", world.path("xdg")).env("PATH", path),
    )
}

#[test]
fn daemon_and_hosts_move_to_a_scope_of_their_own() {
    sandbox!([Cgroup], |world| {
        let manager = format!(
            r#"while [ "$1" != StartTransientUnit ]; do shift; done
            [ "$6 $7 $8" = "PIDs au 1" ] && cd '{}' && mkdir "$3" && echo "$9" > "$3/cgroup.procs""#,
            world.cgroup().display()
        );
        let mut client = launch_under_systemd(world, &manager);
        let pids = client.start(world, "web", "cat")["pids"].take();
        let scope =
            format!("/procward-daemon-{}.scope", &client.welcome["nonce"].as_str().unwrap()[..12]);
        for pid in [&client.welcome["pid"], &pids["front"], &pids["keeper"], &pids["root"]] {
            let groups = fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap();
            assert!(groups.contains(&scope), "{groups}");
        }
        assert!(client.call("doctor", json!({})).to_string().contains("scope of their own"));
    });
}

#[test]
fn a_user_manager_that_refuses_costs_only_the_scope() {
    sandbox!(|world| {
        let refusal = format!("echo asked > '{}'; exit 1", world.path("asked").display());
        launch_under_systemd(world, &refusal).start(world, "web", "cat");
        assert_eq!(world.read("asked"), "asked\n");
        assert_echoes(world, "web");
    });
}
