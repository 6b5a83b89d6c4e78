//! A helper at `s` with its token at `t`, and clients that share no code with the product.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;

use procward_testkit::{Launch, PATIENCE, Process, Running, Stream, Value, World, wait_until};

/// Leaves a detached grandchild, and never reads its input.
pub const DEAF_TREE: &str = "(setsid sleep 600 & echo $!); echo $$; exec sleep 600";

pub fn helper(world: &World, options: &str, script: &str) -> Command {
    let words = format!("helper --socket s --token-file t --report report {options} -- sh -c");
    let mut command = world.procward(&words);
    command.arg(script);
    command
}

/// Returns the front, once its socket is there.
pub fn start(world: &World, options: &str, script: &str) -> Running {
    let front = helper(world, options, script).start();
    wait_for_socket(world);
    front
}

pub fn wait_for_socket(world: &World) {
    wait_until("the socket", || world.path("s").exists());
}

pub fn token(world: &World) -> String {
    fs::read_to_string(world.path("t")).unwrap()
}

pub fn connect(world: &World) -> UnixStream {
    let socket = UnixStream::connect(world.path("s")).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

/// Connects and sends `greeting`, which a refusal may cut short.
pub fn greet(world: &World, greeting: impl AsRef<[u8]>) -> UnixStream {
    let mut socket = connect(world);
    let _ = socket.write_all(greeting.as_ref());
    socket
}

/// Makes the test the owner.
pub fn claim(world: &World) -> UnixStream {
    let mut socket = greet(world, token(world) + "\n");
    assert_receives(&mut socket, "ok\n");
    socket
}

pub fn output_of(socket: &UnixStream) -> Stream {
    Stream::new(socket.try_clone().unwrap())
}

#[track_caller]
pub fn assert_receives(socket: &mut UnixStream, expected: &str) {
    let mut bytes = vec![0; expected.len()];
    socket.read_exact(&mut bytes).unwrap();
    assert_eq!(String::from_utf8_lossy(&bytes), expected);
}

#[track_caller]
pub fn assert_echoes(socket: &mut UnixStream) {
    socket.write_all(b"ping\n").unwrap();
    assert_receives(socket, "ping\n");
}

#[track_caller]
pub fn assert_refused(mut socket: UnixStream) {
    let answer = socket.read(&mut [0; 16]).map_err(|error| error.kind());
    assert!(matches!(answer, Ok(0) | Err(ErrorKind::ConnectionReset)), "it got {answer:?}");
}

/// A client in a process of its own, which sends the token and then runs `script` with the
/// connection as `s`. Its output is the test's to read.
pub fn client(world: &World, script: &str) -> Running {
    let opening = "import os, socket, sys, time\n\
        s = socket.socket(socket.AF_UNIX); s.connect('s')\n\
        s.sendall(open('t', 'rb').read() + b'\\n'); lines = s.makefile()\n\
        assert lines.readline() == 'ok\\n'";
    world.command("python3").args(["-uc", &format!("{opening}\n{script}")]).start()
}

/// An owner of [`DEAF_TREE`] that runs `script` and then sleeps, and the two members.
pub fn owner_of_tree(world: &World, script: &str) -> (Running, [Process; 2]) {
    let report = "print(lines.readline(), lines.readline(), sep='', end='')";
    let mut owner = client(world, &format!("{script}\n{report}\ntime.sleep(600)"));
    let members = [owner.stdout.process(), owner.stdout.process()];
    (owner, members)
}

/// Demands a clean end with both paths removed, and returns why the run ended.
#[track_caller]
pub fn conclusion(world: &World) -> Value {
    let report = world.read_json("report");
    assert_eq!(report["cleanup"]["verdict"], "clean", "{report}");
    assert_paths_removed(world);
    report["ended_by"].clone()
}

#[track_caller]
pub fn assert_paths_removed(world: &World) {
    let names = fs::read_dir(world.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    let left: Vec<_> = names.filter(|name| name == "s" || name == "t").collect();
    assert!(left.is_empty(), "{left:?} are left");
}

/// The `ls` entry of the only run.
pub fn entry(world: &World) -> Value {
    world.procward("ls --json").json()[0].clone()
}
