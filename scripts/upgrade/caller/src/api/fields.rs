//! The structs that only procward builds. They may gain fields, and must keep these.

use std::collections::BTreeMap;

use procward::{AsyncChild, Child, Pid, Presence, Result, Signal, monitor, ops, protocol, wire};

/// Reads each field through a pointer, which does not coerce as a reference would.
macro_rules! fields {
    ($($name:path { $($field:tt: $type:ty),* })*) => {
        $(const _: fn(&$name) = |value| { $(let _: *const $type = &raw const value.$field;)* };)*
    };
}

// `_` stands for a type that the crate gives no name.
fields! {
    monitor::Overview { runs: Vec<wire::Entry>, daemons: Vec<protocol::Generation> }
    monitor::Insides {
        trees: BTreeMap<wire::RunId, Vec<monitor::Branch>>,
        screen: Option<(wire::RunId, Result<Vec<String>>)>
    }
    monitor::Branch { row: wire::Row, memory_bytes: Option<u64>, ports: Vec<u16> }
    ops::Finding { check: String, level: ops::Level, detail: String }
    ops::Kept { id: wire::RunId, reasons: Vec<String> }
    ops::Pruned {
        selected: Vec<wire::RunId>, stopped: Vec<wire::RunId>, unfinished: Vec<wire::RunId>,
        kept: Vec<ops::Kept>, selected_memory_bytes: u64
    }
    ops::Stopped { reports: Vec<wire::Report>, failures: Vec<wire::Error> }
    protocol::DaemonIdentity { protocol: u32, process: _, nonce: String, build: protocol::Build }
    protocol::Welcome {
        identity: protocol::DaemonIdentity, capabilities: Vec<String>, sessions: usize,
        clients: usize
    }
    protocol::Generation {
        protocol: u32, pid: Option<Pid>, nonce: Option<String>, socket: String,
        sessions: Option<usize>, clients: Option<usize>, state: wire::State, detail: Option<String>
    }
    protocol::Event { id: wire::RunId, happening: wire::Happening }
    protocol::Retired { retired: bool, holds: Vec<String> }
    protocol::Reconnect { serving: Vec<serde_json::Value> }
    protocol::Attached { id: wire::RunId }
    protocol::Sent { offset: u64 }
    protocol::Released { released: bool }
    AsyncChild {
        stdin: Option<tokio::process::ChildStdin>, stdout: Option<tokio::process::ChildStdout>,
        stderr: Option<tokio::process::ChildStderr>
    }
    Child {
        stdin: Option<std::process::ChildStdin>, stdout: Option<std::process::ChildStdout>,
        stderr: Option<std::process::ChildStderr>
    }
    wire::Capture {
        report: wire::Report, stdout: wire::Output, stderr: wire::Output, duration: wire::Millis,
        usage: wire::Usage, lineage: Vec<wire::Process>, error: Option<wire::Error>
    }
    wire::Chunk { stream: wire::Stream, text: String, base64: Option<String> }
    wire::Output {
        text: String, base64: Option<String>, bytes: u64, dropped: u64, dropped_at: Option<u64>
    }
    wire::Outcome { report: wire::Report, usage: wire::Usage, lineage: Vec<wire::Process> }
    wire::Usage { cpu_ms: u64, peak_memory_bytes: u64 }
    wire::Error { kind: wire::ErrorKind, message: String }
    wire::Activity { verdict: wire::ActivityVerdict, reasons: Vec<String> }
    wire::Cost {
        cpu_ms: u64, cpu_percent: f64, memory_bytes: Option<u64>, ports: Vec<u16>, processes: usize
    }
    wire::Entry {
        id: wire::RunId, name: Option<String>, kind: wire::Kind, state: wire::State,
        pids: wire::Pids, activity: wire::Activity, scope: Option<String>, labels: wire::Labels,
        command: Vec<String>, cwd: Option<String>, started_at_ms: Option<u64>,
        exit: Option<wire::Exit>, ownership: Presence, claims: Option<Vec<wire::Claim>>,
        attached: Option<Vec<wire::Attachment>>, title: Option<String>, usage: Option<wire::Cost>
    }
    wire::Holder {
        process: wire::Process, arguments: Vec<String>, ports: Vec<u16>, role: Option<wire::Role>,
        run: Option<wire::Entry>, stray: Option<wire::Stray>
    }
    wire::Pids { root: Option<Pid>, keeper: Option<Pid>, front: Option<Pid>, owner: Option<Pid> }
    wire::Row {
        process: wire::Process, arguments: Vec<String>, depth: u32, reparented: bool,
        standing: wire::Standing, reason: Option<wire::Reason>
    }
    wire::Stray {
        process: wire::Process, arguments: Vec<String>, started_at_ms: u64, folder: Option<String>,
        pids: Vec<Pid>, memory_bytes: Option<u64>, ports: Vec<u16>, evidence: Vec<wire::Sign>
    }
    wire::Tree {
        id: wire::RunId, name: Option<String>, state: wire::State, discovery: wire::Discovery,
        members: Vec<wire::Row>
    }
    wire::Machine { boot_id: String, pid_namespace: u64 }
    wire::Record {
        schema: u32, id: wire::RunId, kind: wire::Kind, name: Option<String>, scope: Option<String>,
        labels: wire::Labels, key: Option<String>, command: Vec<String>, cwd: Option<String>,
        started_at_ms: u64, machine: wire::Machine, keeper: _, front: Option<_>, root: Option<_>,
        owner: Option<_>, mark: wire::Mark, lease: Option<wire::OsText>, cgroup: String,
        group: Option<Pid>, ancestors: Vec<Pid>, grace: wire::Millis, term: wire::TermScope,
        spare: Vec<wire::OsText>, scratch: Option<wire::OsText>, report: Option<wire::OsText>,
        phase: wire::Phase, exit: Option<wire::Exit>, notes: _
    }
    wire::Cleanup {
        verdict: wire::Verdict, proof: wire::Proof, stopped: Vec<wire::Stopped>,
        spared: Vec<wire::Process>, unresolved: Vec<wire::Unresolved>
    }
    wire::Exit { code: Option<i32>, signal: Option<Signal> }
    wire::Process { pid: Pid, parent: Option<Pid>, group: Option<Pid>, command: String, state: _ }
    wire::Report {
        schema: u32, id: wire::RunId, name: Option<String>, exit: wire::Exit,
        ended_by: wire::EndedBy, cleanup: wire::Cleanup
    }
    wire::Stopped { pid: Pid, command: String, signal: Signal }
    wire::Unresolved {
        pid: Option<Pid>, command: Option<String>, reason: wire::Reason, detail: Option<String>
    }
    wire::Attachment { pid: Option<Pid>, key: Option<String>, read_only: bool }
    wire::Claim { key: String, pid: Option<Pid>, until_ms: Option<u64>, exclusive: bool }
    wire::Cursor { row: u16, column: u16, visible: bool }
    wire::Page {
        id: wire::RunId, text: String, base64: Option<String>, from: u64, next: u64, end: u64,
        finished: bool
    }
    wire::Started { id: wire::RunId, name: Option<String>, pids: wire::Pids, created: bool }
    wire::View {
        size: wire::Size, lines: Vec<String>, history: Vec<String>, cursor: wire::Cursor,
        alternate: bool, title: Option<String>, folder: Option<String>,
        foreground: Option<wire::Process>, offset: u64, exit: Option<wire::Exit>
    }
    wire::Yielded {
        schema: u32, id: wire::RunId, name: Option<String>, running: bool, exit: wire::Exit,
        stdout: wire::Output, stderr: wire::Output, duration: wire::Millis, offset: u64
    }
}

fn identity(record: wire::Record) -> (Pid, u64, Option<u64>) {
    (record.keeper.pid, record.keeper.started_ms, record.keeper.inode)
}
