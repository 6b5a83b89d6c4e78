//! Records of what was alive when the machine went down.

use procward_testkit::{Launch, Value, json, sandbox};

use crate::support::{assert_has, entry, install};

fn swept(id: &str, name: &str) -> Value {
    json!({
        "schema": 1, "id": id, "name": name,
        "exit": {"code": null, "signal": null}, "ended_by": "guard-lost",
        "cleanup": {
            "verdict": "clean", "proof": "observed", "stopped": [], "spared": [], "unresolved": [],
        },
    })
}

#[test]
fn a_run_is_listed() {
    sandbox!(|world| {
        install(world);
        let expected = json!({
            "id": "vdpfptc4", "kind": "run", "state": "abandoned", "scope": "shop",
            "labels": {"agent": "7", "tier": "web"},
            "pids": {"root": 61, "keeper": 60, "front": 58, "owner": 1},
            "command": ["sh", "-c", "sleep 600 & exec sleep 601"], "cwd": "/tmp/fixture/work",
            "started_at_ms": 1798273970454_u64, "exit": null,
        });
        assert_has(&entry(world, "server"), expected);
    });
}

#[test]
fn sweep_finishes_each_once() {
    sandbox!(|world| {
        install(world);
        let reports = json!([swept("jeryshzw", "agent"), swept("vdpfptc4", "server")]);
        assert_has(&world.procward("sweep --json").json(), reports);
        assert_eq!(world.procward("sweep --json").json(), json!([]));
        assert_has(&entry(world, "agent"), json!({"kind": "session", "state": "exited"}));
    });
}

#[test]
fn stop_finds_a_run_by_its_label() {
    sandbox!(|world| {
        install(world);
        let reports = world.procward("stop --label tier=web --json").json();
        assert_has(&reports, json!([swept("vdpfptc4", "server")]));
    });
}

#[test]
fn a_session_without_a_saved_screen_is_replayed_from_its_log() {
    sandbox!(|world| {
        install(world);
        let screen = json!({"size": "40x5", "lines": ["thinking", "", "", "", ""], "offset": 10});
        assert_has(&world.procward("screen agent --json").json(), screen);
        assert_eq!(world.procward("logs agent --raw").run().assert_code(0).stdout, "thinking\r\n");
    });
}
