//! `send`, `screen`, `resize` and `wait`.

use procward_testkit::{Launch, json, sandbox};

use crate::support::{Session, numbers};

/// A session that puts so many bytes of raw input into the file `got`.
fn receiver<'a>(world: &'a procward_testkit::World, modes: &str, bytes: usize) -> Session<'a> {
    let script = format!("stty raw -echo; printf '{modes}ready'; head -c {bytes} >got");
    let session = Session::script(world, "", &script);
    session.expect("ready");
    session
}

#[test]
fn keys_and_pastes_are_encoded_as_the_program_asked() {
    sandbox!(|world| {
        for (modes, expected) in
            [("", "é\x1b[A\x03\r"), (r"\033[?1h\033[?2004h", "\x1b[200~é\x1b[201~\x1bOA\x03\r")]
        {
            let session = receiver(world, modes, expected.len());
            session.command("send", "lost --key nonsense").run().assert_code(2);
            session.output("send", "é --paste --key up --key ctrl-c --enter");
            session.report();
            assert_eq!(world.read("got"), expected);
        }
    });
}

#[test]
fn a_large_paste_arrives_whole() {
    sandbox!(|world| {
        let text = numbers(300_000);
        world.write("text", &text);
        let session = receiver(world, r"\033[?2004h", text.len() + 12);
        world.sh(&format!("procward send {} --paste - <text", session.id)).run().assert_code(0);
        session.report();
        assert!(world.read("got") == format!("\x1b[200~{text}\x1b[201~"));
    });
}

#[test]
fn standard_input_is_typed_as_it_comes() {
    sandbox!(|world| {
        let session = Session::script(world, "", "read line; echo got $line");
        let mut sender = session.command("send", "--stdin").start();
        sender.send("early\n");
        session.expect("got early");
        session.report();
        sender.stdin = None;
        sender.finish().assert_code(0);
    });
}

#[test]
fn the_screen_tells_cursor_title_folder_and_foreground() {
    sandbox!(|world| {
        let script =
            r"mkdir in; cd in; printf '\033]2;hello\007\033[31mred\033[0m\n日本'; exec cat";
        let session = Session::script(world, "", script);
        session.process("root").wait_name("cat");
        assert_eq!(session.output("screen", ""), "red\n日本\n");
        let view = session.view();
        assert_eq!(view["cursor"], json!({"row": 1, "column": 4, "visible": true}));
        assert_eq!([&view["title"], &view["foreground"]["command"]], ["hello", "cat"]);
        assert_eq!(view["folder"], json!(world.path("in")));
    });
}

#[test]
fn a_resize_reaches_the_program() {
    sandbox!(|world| {
        let session =
            Session::script(world, "", "trap 'stty size' WINCH; echo ready; sleep 600 & wait");
        session.expect("ready");
        for wrong in ["0x5", "1001x5", "80"] {
            session.command("resize", wrong).run().assert_code(2);
        }
        session.output("resize", "33x11");
        session.expect("^11 33$");
    });
}

#[test]
fn a_pattern_is_looked_for_since_the_last_send() {
    sandbox!(|world| {
        let script =
            r#"stty -echo; echo ready; while read x; do printf "\033[1mgot\033[0m $x\n"; done"#;
        let session = Session::script(world, "", script);
        session.expect("ready");
        session.enter("one");
        assert_eq!([session.expect("got one"), session.expect("^got.*\n")], ["got one"; 2]);
        session.enter("two");
        assert_eq!(session.expect("^got.*\n"), "got two");
        session.command("wait", "--text one --timeout 200ms").run().assert_code(124);
        let first = session.command("wait", r"--text got\s\w+ --from 0 --json").json();
        let rest = format!(r"--text got\s\w+ --from {} --json", first["offset"]);
        assert_eq!(
            [&first["matched"], &session.command("wait", &rest).json()["matched"]],
            ["got one", "got two"]
        );
        session.command("wait", "--text (").run().assert_code(2).assert_says("regular expression");
    });
}

#[test]
fn a_wait_that_can_no_longer_be_met_fails() {
    sandbox!(|world| {
        let session = Session::script(world, "", "read go; exit 4");
        session.command("wait", "--prompt").run().assert_code(1).assert_says("no prompt");
        session.command("wait", "--timeout 50ms").run().assert_code(124);
        let waits =
            ["--text never", "--port 9"].map(|until| session.command("wait", until).start());
        session.enter("");
        for mut wait in waits {
            wait.finish().assert_code(1).assert_says("has ended");
        }
    });
}

#[test]
fn only_a_members_port_counts() {
    sandbox!([Program("perl")], |world| {
        let strangers = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = strangers.local_addr().unwrap().port();
        let server = format!(
            "<STDIN>; $s = IO::Socket::INET->new(Listen => 1, LocalAddr => '127.0.0.1:{port}'); sleep"
        );
        let session =
            Session::of(world, world.procward("start --json perl -MIO::Socket -e").arg(server));
        session.command("wait", &format!("--port {port} --timeout 300ms")).run().assert_code(124);
        drop(strangers);
        let mut wait = session.command("wait", &format!("--port {port} --json")).start();
        session.enter("");
        assert_eq!(wait.stdout.json()["pid"], session.process("root").pid);
    });
}

#[test]
fn quiet_comes_only_after_the_output() {
    sandbox!(|world| {
        let session = Session::script(world, "", "trap 'echo over' INT; yes; cat");
        session.expect("y");
        session.command("wait", "--quiet-for 2s --timeout 2500ms").run().assert_code(124);
        session.output("send", "--key ctrl-c");
        session.expect("over\n");
        let quiet = session.command("wait", "--quiet-for 100ms --json").json();
        assert_eq!(quiet["offset"], session.view()["offset"]);
    });
}
