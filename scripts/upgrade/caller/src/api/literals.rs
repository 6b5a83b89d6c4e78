//! The structs that callers build. A new field would break their literals.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Duration;

use procward::{Pid, Signal, monitor, ops, protocol, wire};

/// Builds each struct from exactly these fields.
macro_rules! literals {
    ($($name:path { $($field:tt: $type:ty),* })*) => {
        $(const _: fn() -> $name = || {
            type Built = $name;
            Built { $($field: any::<$type>()),* }
        };)*
    };
}

fn any<T>() -> T {
    unreachable!("this is only compiled")
}

literals! {
    monitor::Attention {
        visible: BTreeSet<wire::RunId>, selected: Option<wire::RunId>,
        opened: BTreeSet<wire::RunId>, previewed: Option<wire::RunId>
    }
    ops::Judging { idle_for: Option<wire::Millis>, harmless: Vec<wire::OsText> }
    ops::Query { labels: wire::Labels, scope: Option<String>, judging: ops::Judging, usage: bool }
    ops::Prune { query: ops::Query, dry_run: bool, only: Option<Vec<wire::RunId>> }
    ops::Selection {
        runs: Vec<String>, labels: wire::Labels, scope: Option<String>, authority: wire::Authority
    }
    ops::Target { run: String, scope: Option<String> }
    protocol::Build { version: [u32; 3], written_at_ms: u64 }
    protocol::Hello { token: String, observe: bool }
    protocol::ShutdownIfIdle {}
    protocol::HandOver { build: protocol::Build }
    protocol::Subscribe {}
    protocol::Cancel { id: serde_json::Value }
    protocol::Attach { target: ops::Target, options: wire::Attach }
    protocol::Generations {}
    protocol::ShowTree { target: ops::Target }
    protocol::SendSignal { target: ops::Target, signal: Signal }
    protocol::Sweep {}
    protocol::Forget { target: ops::Target }
    protocol::Adopt { pid: Pid, spec: wire::Spec }
    protocol::RunCapture { spec: wire::Spec, options: wire::CaptureOptions, caller: wire::Caller }
    protocol::Strays {}
    protocol::Doctor {}
    protocol::Send { target: ops::Target, input: wire::Input }
    protocol::Screen { target: ops::Target, history: bool }
    protocol::Logs { target: ops::Target, from: u64, limit: Option<usize>, raw: bool, follow: bool }
    protocol::Wait {
        target: ops::Target, until: ops::Until, from: Option<u64>, timeout: Option<wire::Millis>
    }
    protocol::Resize { target: ops::Target, size: wire::Size }
    protocol::Claimed { run: Option<String>, labels: wire::Labels, scope: Option<String> }
    protocol::MakeClaim { on: protocol::Claimed, terms: wire::Terms }
    protocol::Release { on: protocol::Claimed, key: String }
    wire::CaptureOptions {
        pty: Option<wire::Size>, idle_timeout: Option<wire::Millis>, max_output: u64,
        stdin_file: Option<wire::OsText>, merge_output: bool, stream: bool, script: Vec<wire::Step>,
        yield_after: Option<wire::Millis>
    }
    wire::Step { at: wire::Millis, action: wire::Action }
    wire::Opening { version: u32, spec: wire::Spec, task: wire::Task }
    wire::HelperOptions {
        socket: wire::OsText, token_file: wire::OsText, claim_within: wire::Millis,
        peer_exe: Option<wire::OsText>
    }
    wire::Attach {
        size: Option<wire::Size>, read_only: bool, from: Option<u64>, raw: bool,
        agent: Option<wire::OsText>, key: Option<String>
    }
    wire::Caller {
        environment: Option<Vec<(wire::OsText, wire::OsText)>>, folder: Option<wire::OsText>,
        umask: Option<u32>
    }
    wire::Input {
        text: wire::OsText, paste: bool, keys: Vec<String>, enter: bool, continued: bool,
        unfinished: bool
    }
    wire::Start {
        spec: wire::Spec, size: wire::Size, history: Option<u32>, max_log: Option<u64>,
        key: Option<String>, claim: Option<wire::Terms>, caller: wire::Caller
    }
    wire::Terms { key: String, pid: Option<Pid>, duration: Option<wire::Millis>, exclusive: bool }
    wire::Authority { key: Option<String>, force: bool }
    wire::InvalidRunId {}
    wire::Millis { 0: Duration }
    wire::Policy {
        owner: wire::Owner, grace: wire::Millis, timeout: Option<wire::Millis>,
        leftovers: wire::Leftovers, spare: Vec<wire::OsText>, term: wire::TermScope,
        until_eof: bool, scratch: bool, report: Option<wire::OsText>
    }
    wire::Program {
        command: Vec<wire::OsText>, cwd: Option<wire::OsText>, clear_env: bool,
        unset: Vec<wire::OsText>, env: Vec<(wire::OsText, wire::OsText)>
    }
    wire::Spec { program: wire::Program, tags: wire::Tags, policy: wire::Policy }
    wire::Tags {
        name: Option<String>, scope: Option<String>, labels: wire::Labels, replace: bool,
        authority: wire::Authority
    }
    wire::OsText { 0: OsString }
}
