//! What one death or deletion costs.

use std::fs;

use procward_testkit::{Launch, Process, sandbox, wait_until};

use crate::support::Session;

const ECHO: &str = "setsid sleep 600 & echo ready; while read x; do echo got $x; done";

#[track_caller]
fn assert_answers(session: &Session) {
    session.enter("ping");
    session.expect("got ping");
}

#[test]
fn killing_the_daemon_costs_no_session_and_no_client() {
    sandbox!(|world| {
        let session = Session::script(world, "", ECHO);
        let mut client = session.attach("");
        let mut follower = session.command("logs", "--follow").start();
        follower.stdout.expect("ready\n");
        Process::from_json(&world.procward("daemon status --json").json()[0]["pid"]).kill();
        client.type_line("one");
        client.expect("got one");
        assert_eq!([follower.stdout.line(), follower.stdout.line()], ["one", "got one"]);
        assert_answers(&session);
    });
}

#[test]
fn the_death_of_a_host_ends_its_tree_and_no_other() {
    sandbox!(|world| {
        let [victim, other] = [(); 2].map(|()| Session::script(world, "", ECHO));
        victim.expect("ready");
        let tree = victim.process("front").descendants();
        victim.process("front").kill();
        assert_eq!(victim.report()["ended_by"], "guard-lost");
        assert!(tree.len() == 3 && !tree.iter().any(Process::is_alive), "{tree:?}");
        assert_answers(&other);
    });
}

#[test]
fn a_deleted_socket_or_runtime_folder_is_made_again() {
    sandbox!(|world| {
        let session = Session::script(world, "--name web", ECHO);
        let socket = world.runtime_folder().join(format!("sessions/{}/socket", session.id));
        fs::remove_file(&socket).unwrap();
        assert_answers(&session);
        for _ in 0..2 {
            wait_until("the deletion", || fs::remove_dir_all(world.runtime_folder()).is_ok());
            wait_until("the socket", || socket.exists());
            assert_answers(&session);
            assert_eq!(world.procward("ls --json").json()[0]["name"], "web");
        }
        assert_eq!(world.procward("stop web --json").json()[0]["cleanup"]["verdict"], "clean");
    });
}

#[test]
fn a_session_outlives_the_run_or_session_that_started_it() {
    sandbox!(|world| {
        let session =
            Session::of(world, world.procward("run procward start --json sh -c").arg(ECHO));
        assert_answers(&session);
        let outer =
            Session::script(world, "", &format!("procward start --json sh -c '{ECHO}' >inner"));
        outer.report();
        assert_answers(&Session::from_json(world, &world.read_json("inner")));
    });
}

#[test]
fn a_deep_runtime_folder_works() {
    sandbox!(|world| {
        let deep = world.runtime_folder().join("deep".repeat(40));
        let script = "procward start --name it cat && procward send it hello --enter &&
            procward wait it --text hello && procward stop it";
        world.sh(script).env("PROCWARD_DIR", deep).run().assert_code(0);
    });
}
