//! No request holds up a connection, and each kind of input has its limit.

use procward_testkit::{Launch, Value, json, sandbox};

use crate::support::*;

#[test]
fn a_stuck_send_holds_up_nothing_and_a_cancelled_one_types_nothing() {
    sandbox!(|world| {
        world.sh("mkfifo go").run().assert_code(0);
        let mut client = Connection::launch(world);
        let script = "stty raw -echo; echo ready; read go < go; tr -d x";
        client.start(world, "web", script);
        client.call("wait", json!({"run": "web", "until": {"text": "ready"}}));
        client.call("send", json!({"run": "web", "text": "x".repeat(200_000)}));
        let stuck = client.ask("send", json!({"run": "web", "text": "cancelled"}));
        client.call("ls", json!({}));
        client.write(
            json!({"jsonrpc": "2.0", "method": "cancel", "params": {"id": stuck}}).to_string()
                + "\n",
        );
        assert_eq!(error_of(&client.response(stuck))[1], "cancelled");
        world.sh("echo > go").run().assert_code(0);
        client.call("send", json!({"run": "web", "text": "last\n"}));
        client.call("wait", json!({"run": "web", "until": {"text": "last"}}));
        assert_eq!(world.procward("logs web").run().stdout, "ready\nlast\n");
    });
}

#[test]
fn hundreds_of_waits_leave_a_session_usable() {
    sandbox!(|world| {
        let mut client = Connection::launch(world);
        client.start(world, "web", "cat");
        let wait = json!({"run": "web", "until": {"text": "ping"}, "from": 0});
        (0..300).for_each(|_| _ = client.ask("wait", wait.clone()));
        client.call("screen", json!({"run": "web"}));
        assert_echoes(world, "web");
        assert!((0..300).all(|_| client.read()["result"]["line"] == "ping"));
    });
}

#[test]
fn a_null_id_is_an_id() {
    sandbox!(|world| {
        let mut api = world.procward("api").start();
        api.send(r#"{"jsonrpc": "2.0", "id": null, "method": "ls"}"#);
        api.stdin = None;
        let answer = api.finish().assert_code(0).json();
        assert_eq!(answer, json!({"jsonrpc": "2.0", "id": null, "result": []}));
    });
}

#[test]
fn input_past_a_limit_is_refused_with_that_limit() {
    sandbox!(|world| {
        let mut client = Connection::launch(world);
        client.start(world, "web", "cat");
        let long = "k".repeat(4097);
        for (method, params, limit) in [
            ("wait", json!({"run": "web", "until": {"text": long}}), "4096"),
            ("start", json!({"command": ["true"], "key": long}), "4096"),
            ("start", json!({"command": ["true"], "key": ""}), "4096"),
            ("ls", json!({"x": vec![json!({}); 140_000]}), "131072"),
        ] {
            client.ask(method, params);
            let refusal: Value = client.read();
            assert!(refusal["error"]["message"].as_str().unwrap().contains(limit), "{refusal}");
        }
        assert_echoes(world, "web");
    });
}

#[test]
fn a_slow_pattern_does_not_outlast_its_timeout() {
    sandbox!(|world| {
        // A Thue-Morse word never repeats enough for a search to keep its states.
        let word: String =
            (0..2_000_000u32).map(|at| if at.count_ones() % 2 == 0 { 'a' } else { 'b' }).collect();
        world.write("word", word);
        Connection::launch(world).start(world, "web", "cat word; echo END; cat");
        world.procward("wait web --text END").run().assert_code(0);
        world
            .procward("wait web --timeout 100ms --text [ab]*a[ab]{9000}[cd]")
            .run()
            .assert_code(124);
    });
}

#[test]
fn start_takes_any_environment_that_exec_does() {
    sandbox!(|world| {
        use std::os::unix::ffi::OsStringExt;
        let latin =
            |index| (format!("X{index}"), std::ffi::OsString::from_vec(vec![0xe9; 100_000]));
        let mut start = world.procward("start --name web -- sh -c");
        start.arg("printf %s $X11 | wc -c").envs((0..12).map(latin)).run().assert_code(0);
        world.procward("wait web --text 100000").run().assert_code(0);
    });
}
