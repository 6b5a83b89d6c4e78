//! `--stdin` and `--script`.

use procward_testkit::{Launch, json, sandbox};

use crate::capture;

#[test]
fn by_default_there_is_no_input_and_no_terminal_to_prompt_on() {
    sandbox!(|world| {
        let script = "cat; (: </dev/tty) 2>/dev/null || echo no terminal";
        let mut terminal = capture(world, "", script).start_in_terminal();
        assert_eq!(terminal.output.json()["stdout"]["text"], "no terminal\n");
    });
}

#[test]
fn a_file_larger_than_any_pipe_is_passed_on_or_may_be_ignored() {
    sandbox!(|world| {
        world.write("input", "line\n".repeat(1 << 20));
        assert_eq!(capture(world, "--stdin input", "cat").json()["stdout"]["bytes"], 5 << 20);
        assert_eq!(capture(world, "--stdin input", "true").json()["exit"]["code"], 0);
        world.write("unfinished", "abc");
        let typed = capture(world, "--pty --stdin unfinished", "wc -c").json();
        assert_eq!(typed["stdout"]["text"], "abc3\r\n");
        capture(world, "--stdin missing", "touch ran")
            .run()
            .assert_code(125)
            .assert_says("missing");
        assert!(!world.path("ran").exists());
    });
}

#[test]
fn a_script_types_resizes_and_signals() {
    sandbox!(|world| {
        let steps = json!([{"after": "50ms", "resize": "50x10"}, {"input": "go\n"}]);
        world.write("steps.json", steps.to_string());
        let result = capture(world, "--pty --script steps.json", "read x; stty size").json();
        assert_eq!(result["stdout"]["text"], "go\r\n10 50\r\n");
        assert!(result["duration_ms"].as_u64().unwrap() >= 50);

        world.write("steps.json", r#"{"at": "20ms", "signal": "INT"}"#);
        let result = world.procward("capture --script steps.json sleep 600").json();
        assert_eq!([&result["exit"]["signal"], &result["ended_by"]], ["INT", "exit"]);
    });
}

#[test]
fn a_wrong_script_is_refused_before_the_command_starts() {
    sandbox!(|world| {
        for (steps, cause) in [
            (r#"[{"input": "a"}, {"signal": "NOPE"}]"#, "step 2: not a signal"),
            (r#"[{"after": 100}]"#, "such as 500ms"),
            (r#"[{"resize": [80, 24]}]"#, "COLUMNSxROWS"),
            ("", "it is empty"),
            (r#"[{"resize": "80x24"}]"#, "--pty"),
            (r#"[{"input": "a"}"#, "line 1"),
        ] {
            world.write("steps.json", steps);
            capture(world, "--script steps.json", "touch ran")
                .run()
                .assert_code(2)
                .assert_says(cause);
        }
        assert!(!world.path("ran").exists());
    });
}
