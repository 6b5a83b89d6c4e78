//! The sandbox's own checks can fail.

use procward_testkit::{Launch, Signal, sandbox};

#[test]
#[should_panic = "failed in its sandbox"]
fn a_harmless_signal_to_the_bystander_fails_the_test() {
    sandbox!(|world| world.bystander().signal(Signal::CONT));
}

#[test]
#[should_panic = "failed in its sandbox"]
fn an_orphan_is_noticed() {
    sandbox!(|world| {
        world.sh("setsid sleep 600 &").start().wait();
        world.assert_empty();
    });
}

#[test]
fn the_unprivileged_user_can_run_procward() {
    sandbox!([Root], |world| {
        let done = world.unprivileged().procward("run -- id -u").run().assert_code(0);
        assert_eq!((&*done.stdout, &*done.stderr), ("65534\n", ""));
        world.assert_empty();
    });
}

#[test]
fn closing_the_terminal_hangs_up() {
    sandbox!(|world| {
        let mut terminal =
            world.sh("read a </dev/tty; echo \"<$a>\"; exec sleep 600").start_in_terminal();
        terminal.type_line("word");
        terminal.expect("<word>");
        terminal.hang_up().finish().assert_signal(Signal::HUP);
    });
}
