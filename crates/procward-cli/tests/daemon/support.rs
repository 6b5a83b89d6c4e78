//! A client that speaks the protocol by hand, and shares no code with the product's.

use std::collections::VecDeque;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use procward_testkit::{Launch, PATIENCE, Process, Running, Value, World, json, wait_until};

pub struct Connection {
    pub socket: BufReader<UnixStream>,
    pub welcome: Value,
    notifications: VecDeque<Value>,
    last_id: u64,
}

impl Connection {
    /// One that has not authenticated.
    pub fn stranger(world: &World, protocol: u32) -> Self {
        let socket = UnixStream::connect(file(world, protocol, "sock")).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let (welcome, notifications) = Default::default();
        Self { socket: BufReader::new(socket), welcome, notifications, last_id: 0 }
    }

    /// A client of a daemon that is running.
    pub fn to(world: &World, protocol: u32) -> Self {
        let mut connection = Self::stranger(world, protocol);
        connection.welcome = connection.call("hello", json!({"token": token(world, protocol)}));
        connection
    }

    /// A client of a daemon that is launched if need be.
    pub fn launch(world: &World) -> Self {
        Self::launch_with(world, &mut world.procward(""))
    }

    pub fn launch_with(world: &World, binary: &mut Command) -> Self {
        let mut launcher = binary.args(["daemon", "launch"]).start();
        let told = launcher.stdout.json();
        let connection = Self::to(world, 1);
        assert_eq!(told["identity"]["nonce"], connection.welcome["nonce"]);
        launcher.stdin = None;
        launcher.finish().assert_code(0);
        connection
    }

    pub fn daemon(&self) -> Process {
        Process::from_json(&self.welcome["pid"])
    }

    /// A daemon may close the connection before it has taken everything.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        let _ = self.socket.get_mut().write_all(bytes.as_ref());
    }

    #[track_caller]
    pub fn read(&mut self) -> Value {
        let mut line = String::new();
        self.socket.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("{line:?} is no message"))
    }

    /// Sends a request, and returns its id.
    pub fn ask(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(request(self.last_id, method, params));
        self.last_id
    }

    /// The next response, which must be to this request.
    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        loop {
            let message = self.read();
            if message.get("method").is_none() {
                assert_eq!(message["id"], id, "{message}");
                return message;
            }
            self.notifications.push_back(message);
        }
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let response = self.response(id);
        response.get("result").unwrap_or_else(|| panic!("{method}: {response}")).clone()
    }

    /// The code and kind of the error that a call must give.
    #[track_caller]
    pub fn fail(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        error_of(&self.response(id))
    }

    /// The parameters of the next notification, which must be of this method.
    #[track_caller]
    pub fn notification(&mut self, method: &str) -> Value {
        let message = self.notifications.pop_front().unwrap_or_else(|| self.read());
        assert_eq!(message["method"], method, "{message}");
        message["params"].clone()
    }

    /// Starts a session that runs a shell script.
    #[track_caller]
    pub fn start(&mut self, world: &World, name: &str, script: &str) -> Value {
        let command = ["sh", "-c", script];
        self.call("start", json!({"name": name, "command": command, "cwd": world.path("")}))
    }

    /// The kind and payload of a stream's next frame.
    #[track_caller]
    pub fn frame(&mut self) -> (char, Vec<u8>) {
        let mut header = [0; 5];
        self.socket.read_exact(&mut header).unwrap();
        let [kind, length @ ..] = header;
        let mut payload = vec![0; u32::from_be_bytes(length) as usize];
        self.socket.read_exact(&mut payload).unwrap();
        (kind.into(), payload)
    }

    #[track_caller]
    pub fn assert_closed(&mut self) {
        match self.socket.fill_buf() {
            Ok(rest) => assert_eq!(String::from_utf8_lossy(rest), ""),
            Err(error) => assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset),
        }
    }
}

pub fn request(id: u64, method: &str, params: Value) -> String {
    format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
}

pub fn error_of(response: &Value) -> Value {
    json!([response["error"]["code"], response["error"]["data"]["kind"]])
}

/// One of an endpoint's files.
pub fn file(world: &World, protocol: u32, extension: &str) -> PathBuf {
    world.runtime_folder().join(format!("daemon/v{protocol}.{extension}"))
}

pub fn token(world: &World, protocol: u32) -> String {
    fs::read_to_string(file(world, protocol, "token")).unwrap()
}

pub fn status(world: &World) -> Vec<Value> {
    world.procward("daemon status --json").json().as_array().unwrap().clone()
}

/// A daemon that is the test's own child, and has had no client yet.
pub fn serve(world: &World, options: &str) -> Running {
    let daemon = world.procward(&format!("daemon serve {options}")).start();
    let is_it = |it: &Value| it["pid"] == daemon.pid && it["state"] == "running";
    wait_until("the daemon", || status(world).iter().any(is_it));
    daemon
}

/// A copy of the binary that counts as a newer build.
pub fn newer_binary(world: &World) -> PathBuf {
    let path = world.path("newer");
    fs::copy(world.binary(), &path).unwrap();
    let later = SystemTime::now() + Duration::from_secs(60);
    fs::File::open(&path).unwrap().set_modified(later).unwrap();
    path
}

/// Demands that the session, which runs `cat`, still echoes.
#[track_caller]
pub fn assert_echoes(world: &World, name: &str) {
    world.procward(&format!("send {name} ping --enter")).run().assert_code(0);
    world.procward(&format!("wait {name} --text ping\\nping")).run().assert_code(0);
}

/// Waits until no process is left, and demands that no socket, record or registration is.
#[track_caller]
pub fn assert_nothing_left(world: &World) {
    world.wait_empty();
    let folders = ["daemon", "services", "sessions"].map(|it| world.runtime_folder().join(it));
    let entries = folders.iter().flat_map(fs::read_dir).flatten();
    let left: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(left.is_empty(), "{left:?}");
    let runs = world.procward("ls --json").json();
    assert!(runs.as_array().unwrap().iter().all(|run| run["state"] == "exited"), "{runs}");
}
