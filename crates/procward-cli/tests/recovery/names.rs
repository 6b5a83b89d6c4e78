//! Names, scopes, labels, and `stop` by each.

use procward_testkit::{Launch, Signal, json, sandbox, wait_until};

use crate::run::*;

#[test]
fn stop_waits_reports_and_can_be_repeated() {
    sandbox!(|world| {
        let script = "trap '' TERM; sleep 600 & echo $!; wait";
        let mut run = Run::start(world, "--name web --grace 100ms", script);
        run.sleeper();
        let reports = world.procward("stop web --json").json();
        world.assert_empty();
        let report = &reports[0];
        assert_eq!([&report["ended_by"], &report["cleanup"]["proof"]], ["stop", "kernel"]);
        assert_eq!(rows(&report["cleanup"]["stopped"]).len(), 2, "{report}");
        for again in ["web", &run.id, &run.id[..5]] {
            assert_eq!(world.procward("stop --json").arg(again).json(), reports);
        }
    });
}

#[test]
fn a_wrong_name_does_not_keep_the_others_from_stopping() {
    sandbox!(|world| {
        let run = Run::start(world, "--name web", IDLE);
        world.procward("stop nothing web").run().assert_code(1).assert_says("'nothing'");
        assert!(!run.root.is_alive());
        world.procward("stop").run().assert_code(2);
    });
}

#[test]
fn a_live_owner_ends_one_group_of_its_helpers_by_label() {
    sandbox!(|world| {
        let labels = ["--label task=1 --label kind=mcp", "--label task=1", "--label task=2"];
        let runs = labels.map(|labels| Run::start(world, labels, IDLE));
        let alive = || runs.each_ref().map(|run| run.root.is_alive());
        assert_eq!(rows(&world.procward("ls --label task=1 --json").json()).len(), 2);
        world.procward("stop --label task=1 --label kind=mcp").run().assert_code(0);
        assert_eq!(alive(), [false, true, true]);
        world.procward("stop --label task=1").run().assert_code(0);
        assert_eq!(alive(), [false, false, true]);
        assert_eq!(world.procward("stop --label task=1 --json").json(), json!([]));
    });
}

#[test]
fn a_name_is_unique_within_its_scope() {
    sandbox!(|world| {
        let [a, b] =
            ["a", "b"].map(|it| Run::start(world, &format!("--name web --scope {it}"), IDLE));
        let again = world.procward("run --name web -- touch ran").env("PROCWARD_SCOPE", "a").run();
        again.assert_code(125).assert_says(&a.id).assert_says("--replace");
        assert!(!world.path("ran").exists());
        world.procward("stop web").run().assert_code(1).assert_says("scope 'a'");
        assert_eq!(column(&world.procward("ls --scope b --json").json(), "id"), json!([b.id]));
        world.procward("stop web").env("PROCWARD_SCOPE", "b").run().assert_code(0);
        assert!(a.root.is_alive() && !b.root.is_alive());
    });
}

#[test]
fn replace_ends_the_previous_run_first_even_if_it_is_abandoned() {
    sandbox!([Namespace], |world| {
        for crashes in [false, true] {
            let mut old = Run::start(world, "--name web", IDLE);
            if crashes {
                old.crash();
                world.procward("run --name web -- true").run().assert_says("abandoned");
            }
            let probe = format!("! grep -s '^State:.[^Z]' /proc/{}/status", old.root.pid);
            world.procward("run --name web --replace -- sh -c").arg(probe).run().assert_code(0);
            world.wait_empty();
        }
    });
}

#[test]
fn of_many_that_replace_at_once_one_remains() {
    sandbox!(|world| {
        let fronts = [(); 6].map(|()| world.procward("run --name web --replace sleep 600").start());
        wait_until("one winner", || fronts.iter().filter(|front| front.is_alive()).count() == 1);
        for mut loser in fronts.into_iter().filter(|front| !front.is_alive()) {
            loser.finish().assert_signal(Signal::TERM);
        }
        world.wait_process("sleep");
        assert_eq!(column(&world.procward("ls --json").json(), "name"), json!(["web"]));
    });
}
