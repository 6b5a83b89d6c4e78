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
