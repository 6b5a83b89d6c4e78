//! Standard output and error whose reader is slow, stuck or gone.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use procward_testkit::{Launch, Process, Signal, Stream, sandbox, wait_readable, wait_until};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{Action, tcflow};

const LARGE_CAPTURE: &str = "capture -- seq 150000";

/// The reading and the writing end of a pipe, and of a socket.
fn channels() -> [(File, OwnedFd); 2] {
    let (reader, writer) = io::pipe().unwrap();
    let (ours, theirs) = UnixStream::pair().unwrap();
    [(OwnedFd::from(reader).into(), writer.into()), (OwnedFd::from(ours).into(), theirs.into())]
}

fn fill(writer: &OwnedFd) {
    rustix::io::ioctl_fionbio(writer, true).unwrap();
    let mut file = File::from(writer.try_clone().unwrap());
    while file.write(&[b'.'; 4096]).is_ok() {}
    rustix::io::ioctl_fionbio(writer, false).unwrap();
}

/// Does to a process's terminal what Ctrl-S does outside raw mode.
fn stop_terminal(process: &Process) -> OwnedFd {
    let path = format!("/proc/{}/fd/1", process.pid);
    let side = rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY, Mode::empty()).unwrap();
    tcflow(&side, Action::OOff).unwrap();
    side
}

#[test]
fn term_ends_a_capture_whose_result_nobody_reads() {
    sandbox!(|world| {
        for (reader, writer) in channels() {
            let shared = writer.try_clone().unwrap();
            let mut capture = world.procward(LARGE_CAPTURE).stdout(writer).start();
            wait_readable("the result", &reader);
            assert!(!rustix::fs::fcntl_getfl(&shared).unwrap().contains(OFlags::NONBLOCK));
            capture.signal(Signal::TERM);
            capture.finish().assert_code(125).assert_says("nothing reads it");
        }
    });
}

#[test]
fn term_ends_a_capture_whose_pipe_cannot_be_opened_again() {
    sandbox!([Root], |world| {
        let (reader, writer) = io::pipe().unwrap();
        let mut capture = world.unprivileged().procward(LARGE_CAPTURE).stdout(writer).start();
        wait_readable("the result", &reader);
        capture.signal(Signal::TERM);
        capture.finish().assert_code(125).assert_says("nothing reads it");
    });
}

#[test]
fn a_run_that_got_term_does_not_wait_to_say_its_last_words() {
    sandbox!(|world| {
        for (_reader, writer) in channels() {
            fill(&writer);
            let mut run = world.procward("run -- sh -c");
            let mut run = run.arg("sleep 600 & echo $!; exec sleep 600").stderr(writer).start();
            let sleeper = run.stdout.process();
            run.signal(Signal::TERM);
            run.finish().assert_signal(Signal::TERM);
            assert!(!sleeper.is_alive());
        }
    });
}

#[test]
fn a_late_reader_gets_everything_unless_a_signal_counts() {
    sandbox!(|world| {
        for (mut reader, writer) in channels() {
            let mut capture = world.sh(&format!("exec nohup procward {LARGE_CAPTURE}"));
            let mut running = capture.stdout(writer).start();
            drop(capture);
            wait_readable("the result", &reader);
            running.signal(Signal::HUP);
            // The pause is the subject: it is longer than a process that is ending would wait.
            std::thread::sleep(std::time::Duration::from_millis(2200));
            let mut result = String::new();
            reader.read_to_string(&mut result).unwrap();
            assert!(result.contains(r"149999\n150000\n") && result.ends_with("}\n"));
            running.finish().assert_code(0);
        }
    });
}

#[test]
fn a_reader_that_is_gone_raises_sigpipe() {
    sandbox!(|world| {
        for (reader, writer) in channels() {
            drop(reader);
            world.procward("ls --json").stdout(writer).run().assert_signal(Signal::PIPE);
        }
    });
}

#[test]
fn output_to_a_master_reaches_its_own_terminal() {
    sandbox!(|world| {
        let (master, side) = procward_sys::terminal::open_pty(80, 24).unwrap();
        world.procward("ls --json").stdout(master.try_clone().unwrap()).run().assert_code(0);
        assert_eq!(Stream::new(File::from(side)).line(), "[]");
    });
}

#[test]
fn term_ends_attach_and_top_on_a_stopped_terminal_and_restores_its_modes() {
    sandbox!(|world| {
        world.procward("start --name flood -- yes").run().assert_code(0);
        for (words, shown) in [("attach flood", "y\r\n"), ("top --interval 10ms", "flood")] {
            let mut terminal = world.procward(words).start_in_terminal();
            terminal.expect(shown);
            let side = stop_terminal(&terminal.leader);
            terminal.leader.signal(Signal::TERM);
            terminal.leader.finish().assert_signal(Signal::TERM);
            let modes = rustix::termios::tcgetattr(&side).unwrap().local_modes;
            assert!(modes.contains(rustix::termios::LocalModes::ICANON), "{words}");
        }
    });
}

#[test]
fn keys_and_the_detach_key_work_on_a_stopped_terminal() {
    sandbox!(|world| {
        let mut start = world.procward("start --name flood -- sh -c");
        start.arg("yes & head -n1 >typed; wait").run().assert_code(0);
        let mut terminal = world.procward("attach flood").start_in_terminal();
        terminal.expect("y\r\n");
        let _side = stop_terminal(&terminal.leader);
        terminal.type_line("heard");
        wait_until("the line", || world.read("typed") == "heard\n");
        terminal.type_keys("\x1c");
        terminal.leader.finish().assert_code(0);
    });
}
