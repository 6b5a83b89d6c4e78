use procward_testkit::{Launch, World, sandbox};

use crate::start;

/// What is typed before Tab, and the arguments that the shell then passes.
const CASES: [(&str, &str); 7] = [
    ("stop webs", "<stop><webshop>"),
    ("logs --from 5 my", "<logs><--from><5><my app;$x>"),
    ("attach 'my a", "<attach><my app;$x>"),
    ("stop webshop db:m", "<stop><webshop><db:main>"),
    ("sweep --forget=ove", "<sweep><--forget=over>"),
    ("stop webshop --js", "<stop><webshop><--json>"),
    ("scree", "<screen>"),
];

fn start_sessions(world: &World) {
    for name in ["webshop", "my app;$x", "db:main"] {
        start(world, name, &["sleep", "600"]);
    }
    start(world, "over", &["true"]);
    world.procward("wait over").run().assert_code(0);
}

/// Presses Tab in a real shell, and has the shell print the completed line's words.
fn assert_completes(world: &World, shell: &str, setup: &str) {
    start_sessions(world);
    let mut terminal = world.sh(&format!("TERM=dumb exec {shell}")).start_in_terminal();
    terminal.type_line(&format!("{setup}; printf '<%s>' ready"));
    terminal.expect("<ready>");
    for (typed, words) in CASES {
        // Ctrl-A goes to the start of the line.
        terminal.type_line(&format!("procward {typed}\t\x01printf '<%s>' "));
        terminal.expect(words);
    }
    terminal.type_line("exit");
    terminal.leader.wait();
}

#[test]
fn bash_completes_names() {
    sandbox!([Program("bash")], |world| {
        assert_completes(world, "bash --norc", r#"eval "$(procward completions bash)""#);
    });
}

#[test]
fn zsh_completes_names() {
    sandbox!([Program("zsh")], |world| {
        let setup =
            r#"bindkey -e; autoload compinit; compinit -u; eval "$(procward completions zsh)""#;
        assert_completes(world, "zsh -f", setup);
    });
}

#[test]
fn fish_completes_names() {
    sandbox!([Program("fish")], |world| {
        assert_completes(world, "fish --no-config", "procward completions fish | source");
    });
}

#[test]
fn only_the_runs_that_a_command_can_use_are_offered() {
    sandbox!(|world| {
        start_sessions(world);
        let complete = |line: &str| world.procward("complete --").arg(line).run();
        let names = |line: &str| complete(line).assert_code(0).stdout;
        assert_eq!(names("procward stop "), "db:main\nmy app;$x\nwebshop\n");
        assert_eq!(names("procward logs "), "db:main\nmy app;$x\nover\nwebshop\n");

        // A name that typing would not find gives way to the id.
        let scoped = world.procward("start --scope shop --name cart sleep 600").run().stdout;
        let unprintable = start(world, "a\x1b[2J", &["sleep", "600"]);
        let all = names("procward send ");
        assert!(all.contains(&scoped) && all.contains(&unprintable), "{all}");
        assert_eq!(names("procward send --scope shop "), "cart\n");

        for line in ["send webshop ", "stop --as ", "run ", "--host box stop ", "stop -", "'", "\\"]
        {
            assert_eq!(complete(&format!("procward {line}")).assert_code(1).stdout, "", "{line}");
        }
    });
}
