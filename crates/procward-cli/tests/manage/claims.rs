//! Claims, holds on labels and exclusive keys.

use procward_testkit::{Launch, Process, json, sandbox};

use crate::session::{Session, api};

#[test]
fn a_claim_survives_the_daemon_and_lasts_until_released() {
    sandbox!(|world| {
        let shell = Session::idle(world, "dash");
        shell.tell("claim", "--as agent-7");
        Process::from_json(&world.procward("daemon status --json").json()[0]["pid"]).kill();
        assert_eq!(shell.assert_kept("busy", "claimed by agent-7")["ownership"], "present");
        let release = |key| api(world, "release", json!({"run": shell.id, "key": key}));
        assert_eq!(release("another")["result"]["released"], false);
        assert_eq!(release("agent-7")["result"]["released"], true);
        shell.assert_pruned("");
    });
}

#[test]
fn a_claim_lapses_with_its_process_or_its_time() {
    sandbox!(|world| {
        let (shell, mut agent) = (Session::idle(world, "dash"), world.stranger().start());
        shell.tell("claim", &format!("--as agent --pid {}", agent.pid));
        shell.assert_kept("busy", "claimed by agent");
        shell.tell("claim", "--as lease --for 1h");
        agent.kill();
        agent.wait();
        let claims = &shell.assert_kept("busy", "claimed by lease")["claims"];
        assert_eq!(claims.as_array().unwrap().len(), 1);
        let late = format!("claim {} --as agent --pid {}", shell.id, agent.pid);
        world.procward(&late).run().assert_code(1).assert_says("is not running");
        shell.tell("claim", "--as lease --for 50ms");
        shell.assert_pruned("");
    });
}

#[test]
fn a_client_that_restarts_finds_its_sessions_after_a_prune_in_the_gap() {
    sandbox!([Program("bash"), Program("zsh")], |world| {
        let start = |shell| Session::start(world, &format!("--label app=ide --claim ide {shell}"));
        let sessions = ["bash", "zsh", "dash"].map(start);
        for session in &sessions {
            session.type_keys("kept=yes\r");
            let client = session.attach("--as ide");
            client.leader.kill();
        }
        let forgotten = Session::idle(world, "dash");
        forgotten.assert_pruned("");

        // The restarted client holds everything before it has listed anything.
        let mut app = world.stranger().start();
        world
            .procward(&format!("claim --label app=ide --as restore --pid {}", app.pid))
            .run()
            .assert_code(0);
        for session in &sessions {
            session.tell("release", "--as ide");
            session.assert_kept("busy", "held by restore");
            let mut client = session.attach("");
            client.type_line("echo \"<$kept>\"");
            client.expect("<yes>");
            client.hang_up();
        }
        Session::start(world, "--label app=ide dash").assert_kept("busy", "held by restore");
        Session::idle(world, "--label app=other dash").assert_pruned("");
        app.kill();
        app.wait();
        sessions.iter().for_each(|session| _ = session.wait_idle());
    });
}

#[test]
fn a_hold_is_released_and_one_that_cannot_be_read_protects() {
    sandbox!(|world| {
        let shell = Session::idle(world, "--label app=ide dash");
        world.procward("claim --label app=ide --as ide").run().assert_code(0);
        shell.assert_kept("busy", "held by ide");
        assert_eq!(
            world.procward("release --label app=ide --as ide --json").json()["released"],
            true
        );
        shell.wait_idle();
        std::fs::write(world.runtime_folder().join("claims/holds.json"), "{").unwrap();
        shell.assert_kept("unknown", "damaged");
    });
}

#[test]
fn an_exclusive_key_is_on_one_session_at_a_time() {
    sandbox!(|world| {
        let mut rivals =
            [(); 4].map(|()| world.procward("start --claim talk --exclusive dash").start());
        let (won, lost): (Vec<_>, Vec<_>) =
            rivals.iter_mut().map(|rival| rival.finish()).partition(|it| it.status.success());
        let [winner] = &won[..] else { panic!("{won:?}") };
        lost.into_iter().for_each(|loser| _ = loser.assert_says("the exclusive key 'talk'"));

        let (holder, other) = (winner.stdout.trim(), Session::idle(world, "dash"));
        world
            .procward(&format!("claim {} --as talk", other.id))
            .run()
            .assert_code(1)
            .assert_says(holder);
        let beside = format!("claim {holder} --as talk --pid {}", world.bystander().pid);
        world.procward(&beside).run().assert_code(1).assert_says("is held on this session");
        world.procward(&format!("release {holder} --as talk")).run().assert_code(0);
        other.tell("claim", "--as talk --exclusive");

        other.mock_old_host();
        world
            .procward(&format!("claim {holder} --as talk"))
            .run()
            .assert_code(1)
            .assert_says("may still be held");
    });
}
