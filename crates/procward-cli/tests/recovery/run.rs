//! A run that a test can look at and crash.

use std::fs;
use std::path::PathBuf;

use procward_testkit::{Launch, Process, Running, Signal, Value, World, wait_until};

/// A root that only waits.
pub const IDLE: &str = "exec sleep 600";
/// Starts an orphan without a token, and prints its PID.
pub const BARE_ORPHAN: &str = "(env -i sleep 600 & echo $!)";

pub struct Run {
    pub id: String,
    pub front: Running,
    pub keeper: Process,
    pub root: Process,
    pub record: PathBuf,
}

impl Run {
    /// Starts `procward run` with these options on a shell script.
    pub fn start(world: &World, options: &str, script: &str) -> Self {
        let mut command = world.procward(&format!("run {options} -- sh -c"));
        let mut front = command.arg(format!("echo $PROCWARD_RUN_ID; echo $$; {script}")).start();
        let (id, root) = (front.stdout.line(), front.stdout.process());
        let record = world.runtime_folder().join(format!("runs/{id}.json"));
        Self { id, front, keeper: root.parent(), root, record }
    }

    /// The process whose PID the script prints next, once it has become a `sleep`.
    pub fn sleeper(&mut self) -> Process {
        let process = self.front.stdout.process();
        process.wait_name("sleep");
        process
    }

    /// Kills the front and the keeper before either can react to the other's death.
    pub fn crash(&mut self) {
        for guard in [&self.keeper, &self.front] {
            guard.signal(Signal::STOP);
            guard.wait_state('T');
        }
        self.keeper.kill();
        self.front.kill();
        self.front.wait();
        wait_reaped(&self.keeper);
    }

    pub fn read_record(&self) -> Value {
        fs::read_to_string(&self.record).unwrap().parse().unwrap()
    }

    pub fn edit_record(&self, edit: impl FnOnce(&mut Value)) {
        let mut record = self.read_record();
        edit(&mut record);
        fs::write(&self.record, record.to_string()).unwrap();
    }

    /// What `ls` says about it; null if nothing.
    pub fn entry(&self, world: &World) -> Value {
        let entries = world.procward("ls --json").json();
        rows(&entries).iter().find(|entry| entry["id"] == *self.id).cloned().unwrap_or_default()
    }
}

pub fn wait_reaped(process: &Process) {
    wait_until("the reaping", || process.status("State").is_empty());
}

pub fn rows(array: &Value) -> &[Value] {
    array.as_array().unwrap_or_else(|| panic!("{array} is no array"))
}

/// One field of each object in an array.
pub fn column(array: &Value, field: &str) -> Value {
    rows(array).iter().map(|row| row[field].clone()).collect()
}

/// The cleanup of the only run that a sweep ends, with this exit code.
#[track_caller]
pub fn sweep_one(world: &World, code: i32) -> Value {
    let reports = world.procward("sweep --json").run().assert_code(code).json();
    assert_eq!(rows(&reports).len(), 1, "{reports}");
    reports[0]["cleanup"].clone()
}
