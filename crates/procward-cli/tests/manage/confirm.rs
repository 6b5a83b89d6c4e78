//! `stop` and `--replace` on sessions that others hold.

use procward_testkit::{Launch, json, sandbox};

use crate::session::{Session, api};

const ENDINGS: [&str; 4] = [
    "stop web",
    "stop --label app=ide",
    "start --name web --replace {} sleep 600",
    "run --name web --replace {} true",
];

fn with(ending: &str, options: &str) -> String {
    if ending.contains("{}") {
        ending.replace("{}", options)
    } else {
        format!("{ending} {options}")
    }
}

const CLAIMED: &str = "--name web --replace --label app=ide --claim agent-7 sleep 600";

#[test]
fn without_a_terminal_it_takes_force_or_the_holders_key() {
    sandbox!(|world| {
        for ending in ENDINGS {
            for authority in ["--force", "--as agent-7"] {
                let session = Session::start(world, CLAIMED);
                let refused = world.procward(&with(ending, "--as another")).run();
                assert!(
                    !refused
                        .assert_says("claimed by agent-7")
                        .assert_says("--force")
                        .status
                        .success()
                );
                assert!(session.root.is_alive());
                world.procward(&with(ending, authority)).run().assert_code(0);
                assert!(!session.root.is_alive());
            }
        }
    });
}

#[test]
fn on_a_terminal_it_names_the_holder_and_asks() {
    sandbox!(|world| {
        for ending in ENDINGS {
            let session = Session::start(world, CLAIMED);
            for (answer, ends) in [("", false), ("y", true)] {
                let mut user = world.procward(&with(ending, "")).start_in_terminal();
                assert!(user.expect("[y/N]").contains("claimed by agent-7"));
                user.type_line(answer);
                assert_eq!((user.leader.wait().success(), !session.root.is_alive()), (ends, ends));
            }
        }
    });
}

#[test]
fn one_attached_client_saves_a_whole_selection() {
    sandbox!(|world| {
        let [free, used] = [(); 2].map(|()| Session::start(world, "--label app=ide sleep 600"));
        let client = used.attach("--as me");
        let holder = format!("a client is attached (PID {})", client.leader.pid);
        world.procward("stop --label app=ide").run().assert_code(1).assert_says(&holder);
        assert!(free.root.is_alive() && used.root.is_alive());
        world.procward("stop --label app=ide --as me").run().assert_code(0);
        assert!(!free.root.is_alive() && !used.root.is_alive());
    });
}

#[test]
fn the_api_refuses_alike() {
    sandbox!(|world| {
        for (method, mut params) in [
            ("stop", json!({"runs": ["web"]})),
            ("stop", json!({"labels": {"app": "ide"}})),
            ("start", json!({"name": "web", "replace": true, "command": ["sleep", "600"]})),
        ] {
            let session = Session::start(world, CLAIMED);
            let refusal = api(world, method, params.clone());
            assert!(refusal["error"].to_string().contains("claimed by agent-7"), "{refusal}");
            assert!(session.root.is_alive());
            params["force"] = true.into();
            let response = api(world, method, params);
            assert!(response["error"].is_null() && !session.root.is_alive(), "{response}");
        }
    });
}
