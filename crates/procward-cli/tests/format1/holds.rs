//! Holds on labels, and exclusive keys.

use procward_testkit::{Launch, Value, World, json, sandbox, wait_until};

use crate::support::{assert_has, entry, install};

fn start_shell(world: &World, name: &str, options: &str) -> Value {
    let started = world.procward(&format!("start --json --name {name} {options} -- bash")).json();
    world.procward("wait --prompt").arg(started["id"].as_str().unwrap()).run().assert_code(0);
    started["id"].clone()
}

fn prune(world: &World) -> Value {
    world.procward("prune --yes --idle-for 0s --json").json()
}

#[test]
fn a_hold_protects_a_new_session_until_it_is_released() {
    sandbox!([Program("bash")], |world| {
        install(world);
        let id = start_shell(world, "tab", "--label app=ide");
        let claim = json!({"key": "restore", "pid": null, "until_ms": null, "exclusive": false});
        assert_has(&entry(world, "tab"), json!({"ownership": "present", "claims": [claim]}));
        assert_has(&prune(world), json!({"stopped": [], "kept": [{"id": id}]}));
        world.procward("stop tab").run().assert_code(1).assert_says("restore");

        let released = world.procward("release --label app=ide --as restore --json").json();
        assert_has(&released, json!({"released": true}));
        wait_until("prune to end the shell", || prune(world)["stopped"] == json!([id]));
    });
}

#[test]
fn a_hold_keeps_its_scope_time_and_process() {
    sandbox!([Program("bash")], |world| {
        install(world);
        start_shell(world, "inside", "--label app=ci --scope shop");
        let claim = json!({"key": "nightly", "until_ms": 4954033970432_u64});
        assert_has(&entry(world, "inside"), json!({"claims": [claim]}));

        start_shell(world, "outside", "--label app=ci");
        assert_has(&entry(world, "outside"), json!({"ownership": "absent", "claims": []}));

        // This one was bound to PID 1 of another boot.
        start_shell(world, "lapsed", "--label app=editor");
        assert_has(&entry(world, "lapsed"), json!({"ownership": "absent", "claims": []}));
    });
}

#[test]
fn a_dead_sessions_exclusive_key_can_be_taken_and_the_holds_survive_that() {
    sandbox!([Program("bash")], |world| {
        install(world);
        world.procward("sweep").run().assert_code(0);
        let id = start_shell(world, "heir", "--claim talk-42 --exclusive");
        let second = world.procward("start --claim talk-42 --exclusive -- true").run();
        second.assert_code(1).assert_says(id.as_str().unwrap());

        start_shell(world, "tab", "--label app=ide");
        assert_has(&entry(world, "tab"), json!({"claims": [{"key": "restore"}]}));
    });
}
