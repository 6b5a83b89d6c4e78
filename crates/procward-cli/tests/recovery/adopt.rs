//! `adopt`.

use procward_testkit::{Launch, Process, Running, Value, World, json, sandbox};

use crate::run::*;

/// A shell with one child, which starts a second when it reads a line, and exits at the next.
fn tree(world: &World) -> (Running, Process) {
    let mut root = world.sh("sleep 600 & echo $!; read x; sleep 600 & echo $!; read x").start();
    let child = root.stdout.process();
    (root, child)
}

fn adopt(world: &World, root: &Process, options: &str) -> Value {
    let output = world.procward(&format!("adopt {} --json {options}", root.pid)).run();
    output.assert_code(0).assert_says("detached before now are missed").json()
}

#[test]
fn an_adopted_tree_is_a_run_with_observed_proof() {
    sandbox!([Namespace], |world| {
        let (mut root, child) = tree(world);
        let id = &adopt(world, &root, "--name old")["id"];
        root.send("\n");
        let later = root.stdout.process();
        let members = &world.procward("tree old --json").json()["members"];
        assert_eq!(column(members, "pid"), json!([root.pid, child.pid, later.pid]));
        assert_eq!(
            world.procward(&format!("who {} --json", later.pid)).json()[0]["run"]["id"],
            *id
        );
        let cleanup = &world.procward("stop old --json").json()[0]["cleanup"];
        assert_eq!([&cleanup["verdict"], &cleanup["proof"]], ["clean", "observed"]);
        world.assert_empty();
    });
}

#[test]
fn the_roots_exit_ends_what_it_left() {
    sandbox!([Namespace], |world| {
        let (root, _child) = tree(world);
        adopt(world, &root, "--report report.json");
        root.kill();
        world.wait_empty();
        assert_eq!(world.read_json("report.json")["ended_by"], "exit");
    });
}

#[test]
fn an_owners_death_or_a_time_limit_ends_it() {
    sandbox!([Namespace], |world| {
        let owner = world.sh(IDLE).start();
        let (root, _child) = tree(world);
        adopt(world, &root, "--timeout 100ms --report a.json");
        assert_eq!(world.read_json("a.json")["ended_by"], "timeout");
        let (root, _child) = tree(world);
        adopt(world, &root, &format!("--owner {} --report b.json", owner.pid));
        owner.kill();
        world.wait_empty();
        assert_eq!(world.read_json("b.json")["ended_by"], "owner-lost");
    });
}

#[test]
fn one_watcher_does_not_spoil_anothers_verdict() {
    sandbox!([Namespace], |world| {
        let trees = [tree(world), tree(world)];
        adopt(world, &trees[0].0, "--name first");
        adopt(world, &trees[1].0, "--name second");
        world.procward("stop first").run().assert_code(0);
        assert!(!trees[0].1.is_alive() && trees[1].1.is_alive());
    });
}

#[test]
fn a_stop_that_is_a_child_of_init_does_not_spoil_its_own_verdict() {
    sandbox!([Namespace], |world| {
        let (root, _child) = tree(world);
        adopt(world, &root, "--name old");
        let script = "(while kill -0 $$; do :; done; exec procward stop old --json) &";
        let cleanup = &world.sh(script).json()[0]["cleanup"];
        assert_eq!(cleanup["verdict"], "clean", "{cleanup}");
        assert_eq!(rows(&cleanup["stopped"]).len(), 2);
    });
}

#[test]
fn a_sweep_finishes_it_after_its_watcher_was_killed() {
    sandbox!([Namespace], |world| {
        let (root, _child) = tree(world);
        let id = adopt(world, &root, "")["id"].as_str().unwrap().to_owned();
        let record = world.read_json(world.runtime_folder().join(format!("runs/{id}.json")));
        Process::from_json(&record["keeper"]["pid"]).kill();
        if record["root"]["inode"].is_null() {
            assert_eq!(sweep_one(world, 1)["unresolved"][0]["reason"], "identity-unavailable");
        } else {
            root.kill();
            sweep_one(world, 0);
            world.assert_empty();
        }
    });
}

#[test]
fn what_cannot_be_adopted_is_refused_with_the_cause() {
    sandbox!([Root], |world| {
        let run = Run::start(world, "", IDLE);
        let nobody = world.unprivileged();
        for (user, pid, cause) in [
            (world, i32::MAX as u32, "no such process"),
            (world, std::process::id(), "an ancestor"),
            (world, run.root.pid, "already"),
            (&nobody, run.root.pid, "another user"),
        ] {
            user.procward(&format!("adopt {pid}")).run().assert_code(1).assert_says(cause);
        }
    });
}
