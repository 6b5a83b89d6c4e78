//! The library's two sides.

use std::io::{BufRead, BufReader, Write};
use std::{env, fs};

use procward::helper::{self, HelperOptions};
use procward::{Command, EndedBy, ErrorKind};
use procward_testkit::{Launch, Process, Signal, sandbox};

use crate::fixture::*;

const ROLE: &str = "HELPER_TEST_ROLE";

#[test]
fn one_call_launches_and_claims() {
    sandbox!(|world| {
        let script = "echo trouble >&2; cat; echo goodbye";
        let mut helper = Command::new("sh").args(["-c", script]).spawn_helper().unwrap();
        assert_eq!(entry(world)["id"], helper.id().as_str());
        assert_eq!(entry(world)["pids"]["owner"], std::process::id());
        helper.write_all(b"request\n").unwrap();
        let log = helper.log().to_owned();
        let (rest, report) = helper.close().unwrap();
        assert_eq!((&rest[..], report.exit.code), (&b"request\ngoodbye\n"[..], Some(0)));
        assert_eq!(fs::read_to_string(log).unwrap(), "trouble\n");
        assert_eq!(fs::read_dir(world.runtime_folder().join("helpers")).unwrap().count(), 0);
        world.assert_empty();
    });
}

#[test]
fn stop_and_drop_end_the_tree() {
    sandbox!(|world| {
        let launch = || {
            let mut helper = Command::new("sh").args(["-c", DEAF_TREE]).spawn_helper().unwrap();
            BufReader::new(&mut helper).read_line(&mut String::new()).unwrap();
            helper
        };
        let report = launch().stop().unwrap();
        assert!(report.ended_by == EndedBy::Stop && report.cleanup.is_clean());
        world.assert_empty();
        drop(launch());
        world.wait_empty();
    });
}

#[test]
fn a_missing_program_is_named() {
    sandbox!(|world| {
        let error = Command::new("no-such-program").spawn_helper().unwrap_err();
        assert_eq!(error.kind, ErrorKind::CommandNotFound);
        world.wait_empty();
    });
}

#[test]
fn claim_takes_a_running_helper_once_at_a_path_of_any_length() {
    sandbox!(|world| {
        let socket = world.write(format!("{}/decoy", "deep/".repeat(40)), "wrong");
        let (decoy, socket) = (socket.clone(), socket.with_file_name("s"));
        let mut command = world.procward("helper --token-file t --socket");
        let mut front = command.arg(&socket).arg("cat").start();
        procward_testkit::wait_until("the socket", || socket.exists());
        assert_eq!(helper::claim(&socket, decoy).unwrap_err().kind, ErrorKind::Refused);
        let mut owner = helper::claim(&socket, "t").unwrap();
        assert_eq!(helper::claim(&socket, "t").unwrap_err().kind, ErrorKind::Refused);
        assert_echoes(&mut owner);
        drop(owner);
        front.finish().assert_code(0);
    });
}

/// This very test is the helper too.
#[test]
fn a_gated_rust_helper_is_ended_from_outside() {
    if env::var_os(ROLE).is_some() {
        helper::gate(&HelperOptions::new("s", "t")).unwrap();
        println!("\ngated {}", std::process::id());
        loop {
            std::thread::park();
        }
    }
    sandbox!(|world| {
        let mut command = world.command(env::current_exe().unwrap());
        let mut front = command.args(env::args_os().skip(1)).env(ROLE, "helper").start();
        wait_for_socket(world);
        let owner = claim(world);
        let mut output = output_of(&owner);
        output.expect("\ngated ");
        let gated: Process = output.process();
        gated.signal(Signal::STOP);
        owner.shutdown(std::net::Shutdown::Both).unwrap();
        front.finish();
        assert_paths_removed(world);
        world.assert_empty();
    });
}
