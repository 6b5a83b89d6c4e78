//! `ls`, `tree`, `who` and `signal`.

use procward_testkit::{Launch, json, sandbox};

use crate::run::*;

#[test]
fn ls_shows_a_run_with_its_processes() {
    sandbox!(|world| {
        assert_eq!(world.procward("ls --json").json(), json!([]));
        let run = Run::start(world, "--name web", IDLE);
        let entry = run.entry(world);
        let pids = json!({"root": run.root.pid, "keeper": run.keeper.pid, "front": run.front.pid,
            "owner": std::process::id()});
        assert_eq!(entry["pids"], pids);
        assert_eq!([&entry["name"], &entry["kind"], &entry["state"]], ["web", "run", "running"]);
        let table = world.procward("ls").run().assert_code(0).stdout;
        let row: Vec<&str> = table.lines().nth(1).unwrap().split_whitespace().take(4).collect();
        assert_eq!(row, [&run.id, "web", "run", "running"]);
    });
}

#[test]
fn tree_shows_the_lineage_with_reparented_members_and_without_zombies() {
    sandbox!([Namespace], |world| {
        let script = "mkfifo go; sleep 600 & echo $!; (sleep 600 & echo $!); cat go & echo $!
            exec sleep 600";
        let mut run = Run::start(world, "--name web", script);
        let (child, orphan, zombie) = (run.sleeper(), run.sleeper(), run.front.stdout.process());
        run.root.wait_name("sleep");
        world.sh(": >go").run().assert_code(0);
        zombie.wait_state('Z');
        for state in ["running", "abandoned"] {
            let tree = world.procward("tree web --json").json();
            let members = &tree["members"];
            assert_eq!([&tree["state"], &tree["discovery"]], [state, "finished"]);
            assert_eq!(column(members, "pid"), json!([run.root.pid, child.pid, orphan.pid]));
            assert_eq!(column(members, "depth"), json!([0, 1, 0]));
            assert_eq!(column(members, "reparented"), json!([false, false, true]));
            assert_eq!(column(members, "standing"), json!(["proved", "proved", "proved"]));
            assert_eq!(members[1]["parent"], run.root.pid);
            let text = world.procward("tree web").run().stdout;
            assert!(text.contains("sleep 600 (reparented)\n"), "{text}");
            if state == "running" {
                run.crash();
            }
        }
    });
}

#[test]
fn who_names_the_innermost_run_and_the_role() {
    sandbox!(|world| {
        let inner = "procward run --name inner -- sh -c 'sleep 600 & echo $!; wait'; :";
        let mut run = Run::start(world, "--name outer", inner);
        let member = run.sleeper();
        for (pid, name, role) in [
            (member.pid, "inner", "member"),
            (run.root.pid, "outer", "root"),
            (run.keeper.pid, "outer", "keeper"),
            (run.front.pid, "outer", "front"),
        ] {
            let holder = &world.procward(&format!("who {pid} --json")).json()[0];
            assert_eq!([&holder["run"]["name"], &holder["role"]], [name, role]);
        }
        let stranger = world.procward(&format!("who {}", world.bystander().pid)).run();
        assert!(stranger.assert_code(1).stdout.contains("belongs to no run"));
        world.procward("who 0").run().assert_code(2).assert_says("such as :3000");
    });
}

#[test]
fn who_finds_the_run_behind_a_port() {
    sandbox!([Program("python3")], |world| {
        let server = "import socket; s = socket.create_server(('127.0.0.1', 0))
print(s.getsockname()[1], flush=True); s.accept()";
        world.write("server.py", server);
        let mut run = Run::start(world, "--name web", "python3 server.py; :");
        let who = format!("who :{} --json", run.front.stdout.line());
        let holders = world.procward(&who).json();
        assert_eq!([&holders[0]["run"]["name"], &holders[0]["role"]], ["web", "member"]);
    });
}

#[test]
fn signal_reaches_the_root_alone() {
    sandbox!(|world| {
        let script = "trap 'echo reload' HUP; sleep 600 & echo $!; wait; wait";
        let mut run = Run::start(world, "--name web", script);
        let child = run.sleeper();
        world.procward("signal web hup").run().assert_code(0);
        assert_eq!(run.front.stdout.line(), "reload");
        assert!(child.is_alive());
        world.procward("signal web NOPE").run().assert_code(2).assert_says("not a signal");
    });
}

#[test]
fn control_characters_stay_text() {
    sandbox!(|world| {
        let name = "a\x1b[2J\u{9b}\x07b";
        let script = format!("printf '{name}' >/proc/$$/comm; echo ready; read x # {name}\r");
        let mut run = Run::start(world, &format!("--name {name} --scope {name}"), &script);
        run.front.stdout.expect("ready");
        let (id, pid) = (&run.id, run.root.pid);
        let taken = format!("run --name {name} --scope {name} true");
        let commands = ["ls".into(), format!("tree {id}"), format!("who {pid}"), taken];
        for words in commands.into_iter().chain([format!("tree {name}"), format!("stop {id}")]) {
            for format in ["", "--json"] {
                let output = world.procward(&format!("{words} {format}")).run();
                let text = output.stdout + &output.stderr;
                assert!(text.contains("[2J"), "{words}: {text:?}");
                assert!(text.chars().all(|it| it == '\n' || !it.is_control()), "{words}: {text:?}");
            }
        }
    });
}
