//! `strays`, and `who` about them.

use procward_testkit::{Launch, Process, Value, World, json, sandbox};

use crate::session::Session;

/// Listens on a free port, which it writes to the file `port`.
pub const SERVER: &str = "import signal, socket
server = socket.create_server(('127.0.0.1', 0))
with open('port', 'w') as file: file.write(str(server.getsockname()[1]))
signal.pause()";

fn strays(world: &World) -> Vec<Value> {
    world.procward("strays --json").json().as_array().unwrap().clone()
}

#[test]
fn an_orphan_is_listed_with_its_evidence_and_left_untouched() {
    sandbox!([Namespace], |world| {
        let script = "mkdir gone; cd gone; exec 3<&0; env --block-signal sleep 600 <&3 & echo $!";
        let mut parent = world.sh(script).start();
        let (orphan, input) = (parent.stdout.process(), parent.stdin.take());
        parent.wait();
        orphan.wait_name("sleep");
        let [stray] = &strays(world)[..] else { panic!("{:?}", strays(world)) };
        assert_eq!(
            (&stray["pid"], &stray["arguments"]),
            (&json!(orphan.pid), &json!(["sleep", "600"]))
        );
        assert_eq!(stray["evidence"], json!(["parent-gone"]));
        assert_eq!(stray["folder"], json!(world.path("gone")));
        assert!(stray["memory_bytes"].as_u64() > Some(0));

        drop(input);
        std::fs::remove_dir(world.path("gone")).unwrap();
        let table = world.procward("strays").run().assert_code(0).stdout;
        assert!(table.contains("parent gone, stdin's other end gone, folder deleted"), "{table}");
        assert!(table.contains("procward adopt PID"));
        orphan.assert_untouched();
    });
}

#[test]
fn a_stray_tree_is_found_by_its_port_and_ended_as_the_advice_says() {
    sandbox!([Namespace, Program("python3")], |world| {
        world.write("serve.py", SERVER);
        let mut parent = world.sh("setsid sh -c 'python3 serve.py; :' & echo $!").start();
        let top = parent.stdout.process();
        parent.wait();
        let port: u16 = world.read("port").parse().unwrap();
        let holder =
            world.procward(&format!("who :{port} --json")).run().assert_code(1).json()[0].take();
        assert_eq!(
            (&holder["stray"]["pid"], &holder["stray"]["ports"]),
            (&json!(top.pid), &json!([port]))
        );
        let advice = world.procward(&format!("who :{port}")).run().stdout;
        assert!(advice.contains(&format!("procward adopt {}", top.pid)), "{advice}");

        let server = Process::from_json(&holder["pid"]);
        let id = world.procward(&format!("adopt {} --json", top.pid)).json()["id"].take();
        assert_eq!(strays(world), [] as [Value; 0]);
        world.procward("stop").arg(id.as_str().unwrap()).run().assert_code(0);
        assert!(!top.is_alive() && !server.is_alive());
    });
}

#[test]
fn procwards_own_processes_and_a_runs_orphans_are_no_strays() {
    sandbox!([Namespace], |world| {
        Session::idle(world, "dash").type_keys("(setsid sleep 600 &)\r");
        world.wait_process("sleep");
        assert_eq!(crate::session::api(world, "strays", json!({}))["result"], json!([]));
        assert_eq!(strays(world), [] as [Value; 0]);
    });
}

#[test]
fn a_service_manager_is_no_stray_and_cannot_be_adopted() {
    sandbox!([Namespace], |world| {
        let mut parent = world.sh("cp /bin/sleep systemd; ./systemd 600 & echo $!").start();
        let manager = parent.stdout.process();
        parent.wait();
        manager.wait_name("systemd");
        assert_eq!(strays(world), [] as [Value; 0]);
        let refused = world.procward(&format!("adopt {}", manager.pid)).run();
        refused.assert_code(1).assert_says("service manager");
    });
}
