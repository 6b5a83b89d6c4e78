//! The Rust library, with the test as its host.

use std::io::{Read, Write};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use procward::{Child, Command, EndedBy, ErrorKind, Leftovers, Pid};
use procward_testkit::{Launch, PATIENCE, Process, Signal, Stream, sandbox, wait_until};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

fn sh(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).grace(Duration::from_secs(3600));
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

fn spawn(command: &mut Command) -> (Child, Stream) {
    let mut child = command.spawn().unwrap();
    let output = Stream::new(child.stdout.take().unwrap());
    (child, output)
}

fn process(pid: Option<Pid>) -> Process {
    Process::new(pid.unwrap().get() as u32)
}

#[test]
fn input_output_folder_and_environment_are_as_in_std() {
    sandbox!(|world| {
        let mut command = sh("cat; echo \" $A ${HOME-none} $(pwd -P)\"; exit 3");
        let mut child = command.env("A", "b").env_remove("HOME").current_dir("/").spawn().unwrap();
        child.stdin.as_ref().unwrap().write_all(b"in").unwrap();
        let report = child.wait().unwrap();
        let mut output = String::new();
        child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
        assert_eq!((&*output, report.exit.code), ("in b none /\n", Some(3)));
        assert_nothing_left(world);
    });
}

#[test]
fn the_command_does_not_get_the_control_descriptor() {
    sandbox!(|world| {
        let list = "ls /proc/$$/fd; :";
        let (_child, mut output) = spawn(&mut sh(list));
        assert_eq!(output.rest(), world.sh(list).run().bytes);
    });
}

#[test]
fn a_failed_spawn_names_its_cause() {
    sandbox!(|world| {
        let kind = |command: &mut Command| command.spawn().unwrap_err().kind;
        assert_eq!(kind(&mut Command::new("./missing")), ErrorKind::CommandNotFound);
        assert_eq!(kind(&mut Command::new("/")), ErrorKind::NotExecutable);
        assert_eq!(kind(Command::new("true").arg("a\0b")), ErrorKind::Invalid);
        let error = Command::new("true").binary("./missing").spawn().unwrap_err();
        assert!(error.message.contains("PROCWARD_BIN"), "{error}");
        world.wait_empty();
        assert_nothing_left(world);
    });
}

#[test]
fn the_roots_exit_and_the_end_of_the_run_are_separate() {
    sandbox!(|world| {
        for leftovers in [Leftovers::Wait, Leftovers::Keep] {
            let (mut child, mut output) =
                spawn(sh("sleep 600 & echo $!; exit 3").leftovers(leftovers));
            assert_eq!(child.wait_root().unwrap().code, Some(3));
            assert_eq!(child.try_wait().unwrap(), None);
            output.process().kill();
            let report = child.wait().unwrap();
            assert!(report.cleanup.is_clean() && report.exit.code == Some(3), "{report:?}");
            world.wait_empty();
        }
    });
}

#[test]
fn stop_can_be_repeated_and_comes_from_any_thread() {
    sandbox!(|world| {
        let (mut child, _) = spawn(&mut sh("setsid sleep 600 & exec sleep 600"));
        wait_named(&process(child.pids().keeper), "sleep", 2);
        let stopper = child.stopper();
        thread::spawn(move || stopper.stop());
        let report = child.wait().unwrap();
        assert_eq!((report.ended_by, report.cleanup.stopped.len()), (EndedBy::Stop, 2));
        assert_eq!([child.stop().unwrap(), child.stop().unwrap()], [report.clone(), report]);
        assert_nothing_left(world);
    });
}

#[test]
fn drop_is_graceful_does_not_wait_and_leaves_no_zombie() {
    sandbox!([Program("perl")], |world| {
        install_fixtures(world);
        let (child, mut output) = spawn(&mut sh("exec ./witness USR1"));
        let (root, front) = (output.process(), process(child.pids().front));
        drop(child);
        assert_eq!(output.line(), "got TERM");
        root.signal(Signal::USR1);
        wait_until("the front to be reaped", || front.status("State").is_empty());
        assert_nothing_left(world);
    });
}

#[test]
fn the_owner_is_the_host_unless_another_is_named() {
    sandbox!(|world| {
        let (own, _) = spawn(&mut sh("exec sleep 600"));
        assert_eq!(process(own.pids().owner).pid, std::process::id());
        let owner = world.command("cat").start();
        let (mut child, _) = spawn(sh("exec sleep 600").owner(Pid::new(owner.pid as i32)));
        owner.kill();
        assert_eq!(child.wait().unwrap().ended_by, EndedBy::OwnerLost);
    });
}

#[test]
fn the_report_arrives_when_either_guard_is_killed() {
    sandbox!(|world| {
        for kills_front in [true, false] {
            let (mut child, _) = spawn(&mut sh("sleep 600 & exec sleep 600"));
            let pids = child.pids();
            process(if kills_front { pids.front } else { pids.keeper }).kill();
            let report = child.wait().unwrap();
            assert!(
                report.ended_by == EndedBy::GuardLost && report.cleanup.is_clean(),
                "{report:?}"
            );
            world.wait_empty();
        }
    });
}

#[test]
fn the_loss_of_both_guards_is_unknown_and_not_success() {
    sandbox!(|_| {
        let (mut child, _) = spawn(&mut sh("exec sleep 600"));
        let (front, keeper) = (process(child.pids().front), process(child.pids().keeper));
        front.signal(Signal::STOP);
        front.wait_state('T');
        keeper.kill();
        front.kill();
        assert_eq!(child.wait().unwrap_err().kind, ErrorKind::Unknown);
    });
}

#[test]
fn runs_from_many_threads_outlive_those_threads() {
    sandbox!(|world| {
        let start = |code| {
            thread::spawn(move || spawn(&mut sh(&format!("sleep 600 & cat; exit {code}"))).0)
        };
        for (code, thread) in Vec::from_iter((0..16).map(start)).into_iter().enumerate() {
            let report = thread.join().unwrap().wait().unwrap();
            assert_eq!((report.exit.code, report.ended_by), (Some(code as i32), EndedBy::Exit));
        }
        assert_nothing_left(world);
    });
}

#[test]
fn the_hosts_children_handlers_and_orphans_are_left_alone() {
    sandbox!(|world| {
        let host = Process::new(std::process::id());
        let mut exited = world.sh("exit 9").start();
        exited.wait_gone();
        let handlers = || ["SigCgt", "SigIgn"].map(|field| host.status(field));
        let before = handlers();
        let (mut child, _) = spawn(&mut sh("exec sleep 600"));
        let mut parent = world.sh("sleep 600 & echo $!").start();
        parent.wait();
        assert_ne!(parent.stdout.process().parent().pid, host.pid);
        child.stop().unwrap();
        assert_eq!(handlers(), before);
        exited.finish().assert_code(9);
    });
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE, future).await.unwrap() })
}

#[test]
fn an_async_wait_can_be_cancelled_without_losing_the_report() {
    sandbox!(|world| block_on(async {
        let mut command = sh("sleep 600 & echo $!; exit 3");
        let mut child = command.leftovers(Leftovers::Wait).spawn_async().await.unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let member = Process::new(lines.next_line().await.unwrap().unwrap().parse().unwrap());
        assert_eq!(child.wait_root().await.unwrap().code, Some(3));
        tokio::time::timeout(Duration::from_millis(20), child.wait()).await.unwrap_err();
        let report = child.stop().await.unwrap();
        assert!(report.cleanup.is_clean() && !member.is_alive(), "{report:?}");
        assert_eq!(child.wait().await.unwrap(), report);
        assert_nothing_left(world);
    }));
}

#[test]
fn a_dropped_async_child_ends_even_after_its_runtime() {
    sandbox!(|world| {
        let child = block_on(sh("sleep 600 & exec sleep 600").spawn_async()).unwrap();
        assert!(process(child.pids().root).is_alive());
        drop(child);
        world.wait_empty();
        assert_nothing_left(world);
    });
}
