//! `--scratch`.

use std::path::PathBuf;

use procward_testkit::{Launch, sandbox};

use crate::run::*;

#[test]
fn it_is_private_and_removed_without_following_links() {
    sandbox!(|world| {
        let precious = world.write("precious/file", "keep");
        let script = r#"ln -s "$PWD/precious" "$TMPDIR/link"; stat -c '%a %n' "$TMPDIR""#;
        let output = world.procward("run --scratch -- sh -c").arg(script).run().assert_code(0);
        let (mode, folder) = output.stdout.trim().split_once(' ').unwrap();
        assert_eq!(mode, "700");
        assert!(!PathBuf::from(folder).exists() && precious.exists());

        let script = r#"rmdir "$TMPDIR"; ln -s "$PWD/precious" "$TMPDIR""#;
        world.procward("run --scratch -- sh -c").arg(script).run().assert_code(0);
        assert!(precious.exists());
    });
}

#[test]
fn read_only_folders_in_it_are_removed_too() {
    sandbox!([Root], |world| {
        let script = r#"cd "$TMPDIR"; pwd; mkdir -p a/b; touch a/b/c; chmod 500 a/b; chmod 0 a"#;
        let output = world.unprivileged().procward("run --scratch -- sh -c").arg(script).run();
        assert!(!PathBuf::from(output.assert_code(0).stdout.trim()).exists());
    });
}

#[test]
fn an_incomplete_run_keeps_it_until_a_retry_is_clean() {
    sandbox!([Namespace], |world| {
        world.forbid_leases();
        let mut run =
            Run::start(world, "--scratch", &format!("echo $TMPDIR; {BARE_ORPHAN}; {IDLE}"));
        let (folder, orphan) = (PathBuf::from(run.front.stdout.line()), run.sleeper());
        run.crash();
        sweep_one(world, 1);
        assert!(folder.exists());
        orphan.kill();
        world.procward("stop").arg(&run.id).run().assert_code(0);
        assert!(!folder.exists());
    });
}

#[test]
fn what_is_mounted_in_it_is_left_alone() {
    sandbox!([Namespace], |world| {
        let precious = world.write("project/file", "keep");
        for script in [
            r#"mkdir -p "$TMPDIR/a/b"; mount --bind project "$TMPDIR/a/b""#,
            r#"mount --bind project "$TMPDIR""#,
            r#"touch "$TMPDIR/file"; mount --bind project/file "$TMPDIR/file""#,
        ] {
            let output = world.procward("run --scratch -- sh -ec").arg(script).run();
            output.assert_code(125).assert_says("scratch-not-removed");
            assert_eq!(world.read(&precious), "keep");
        }
    });
}

#[test]
fn it_is_removed_at_any_depth_with_few_descriptors() {
    sandbox!([Program("python3")], |world| {
        let dig = "import os; os.chdir(os.environ['TMPDIR']); print(os.getcwd())
for _ in range(3000): os.mkdir('d'); os.chdir('d')";
        let mut run = world.sh(r#"ulimit -n 64; procward run --scratch -- python3 -c "$0""#);
        assert!(!PathBuf::from(run.arg(dig).run().assert_code(0).stdout.trim()).exists());
    });
}

#[test]
fn a_spared_program_keeps_it_and_its_output_until_it_exits() {
    sandbox!(|world| {
        world.sh("cp /bin/sh cache; mkfifo up go").run().assert_code(0);
        let script = r#"echo $TMPDIR
            ./cache -c 'echo > up; read go < go; echo late && echo late >&2 && : > $TMPDIR/file && echo well > fate' &
            read up < up"#;
        let result = world.procward("capture --scratch --spare cache -- sh -c").arg(script).json();
        assert_eq!(result["cleanup"]["verdict"], "clean");
        let folder = PathBuf::from(result["stdout"]["text"].as_str().unwrap().trim());
        world.procward("sweep").run().assert_code(0);
        world.sh("echo > go").run().assert_code(0);
        assert_eq!(world.read("fate"), "well\n");
        world.wait_empty();
        assert!(!folder.exists());
    });
}
