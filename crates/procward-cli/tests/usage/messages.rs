use procward_testkit::{Launch, sandbox};

use crate::start;

#[test]
fn a_report_says_first_what_happened_to_the_command() {
    sandbox!(|world| {
        for (script, ending) in
            [("exit 1", "exited with code 1"), ("kill -9 $$", "was killed by signal KILL")]
        {
            let id = start(world, "web", &["sh", "-c", script]);
            let said = world.procward("wait web").run().assert_code(0).stdout;
            assert_eq!(said, format!("web ({id}) {ending}; no processes are left\n"));
        }
        let id = start(world, "web", &["sleep", "600"]);
        let said = world.procward("stop web").run().assert_code(0).stdout;
        assert!(said.starts_with(&format!("web ({id}) was stopped (signal ")), "{said}");
    });
}

#[test]
fn run_speaks_only_when_it_had_something_to_stop() {
    sandbox!(|world| {
        let run = |script: &str| world.procward("run -- sh -c").arg(script).run().assert_code(3);
        assert_eq!(run("exit 3").stderr, "");
        run("sleep 600 & exit 3").assert_says("the command exited with code 3; stopped 1 leftover");
    });
}
