use procward_testkit::{Launch, sandbox};

const INTERNAL: [&str; 5] = ["host", "chore", "control", "remote", "complete"];

#[test]
fn every_command_is_in_one_group_and_has_an_example_that_parses() {
    sandbox!(|world| {
        let overview = world.procward("--help").run().assert_code(0).stdout;
        assert!(overview.lines().all(|line| line.chars().count() <= 80), "{overview}");
        for verb in procward_cli::command_line().get_subcommands() {
            let name = verb.get_name();
            assert_eq!(overview.matches(&format!("\n  {name} ")).count(), 1, "{name}");
            let nested = verb.get_subcommands().map(|it| format!("{name} {}", it.get_name()));
            for path in nested.chain([name.into()]) {
                let help = world.procward(&format!("{path} --help")).run().assert_code(0).stdout;
                let (_, examples) = help.split_once("\nExample").expect(&path);
                for example in examples.lines().skip(1) {
                    let start = example.find(&format!("procward {path}")).expect(example);
                    let call = example[start..].split(['|', ')']).next().unwrap();
                    let words = shlex::split(call).unwrap();
                    procward_cli::command_line().try_get_matches_from(words).expect(example);
                }
            }
        }
    });
}

#[test]
fn internal_commands_are_neither_suggested_nor_completed() {
    sandbox!(|world| {
        let script = world.procward("completions fish").run().assert_code(0).stdout;
        for name in INTERNAL {
            let said = world.procward(&format!("{name}x")).run().assert_code(2).stderr;
            assert!(!said.contains(&format!("'{name}'")), "{said}");
            assert!(!script.contains(&format!("-a \"{name}\"")), "{name}");
        }
        world.procward("stopx").run().assert_code(2).assert_says("'stop'");
    });
}

#[test]
fn kill_and_ps_point_to_stop_and_ls() {
    sandbox!(|world| {
        world.procward("kill -9 web").run().assert_code(2).assert_says("`procward stop RUN`");
        world.procward("ps aux").run().assert_code(2).assert_says("`procward ls`");
    });
}
