//! `ls`, `tree`, `who` and `strays`.

use clap::Args;
use procward::ops::{self, Query, Subject};
use procward::wire::{Discovery, Entry, Holder, Row, Sign, State, Stray};
use procward::{Result, Store};

use crate::args::{Format, QueryArgs, TargetArgs};
use crate::print::{self, or_dash, word};
use crate::status;

#[derive(Args)]
pub struct LsArgs {
    #[command(flatten)]
    query: QueryArgs,
    /// Show every finished session that is retained, not only the last few
    #[arg(long, short)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

pub fn ls(store: &Store, args: LsArgs) -> Result<u8> {
    const EXITED_SHOWN: usize = 5;
    let query = Query { usage: args.format.json, ..args.query.into() };
    let mut entries = ops::list(store, &query)?;
    if args.format.json {
        return print::json(&entries).map(|()| status::DONE);
    }
    if let Some(first) =
        entries.iter().position(|entry| entry.state == State::Exited).filter(|_| !args.all)
    {
        entries.drain(first..entries.len().saturating_sub(EXITED_SHOWN).max(first));
    }
    let rows = entries.iter().map(|entry| ls_row(entry, query.scope.is_none()));
    print::table(["ID", "NAME", "KIND", "STATE", "USE", "PID", "AGE", "COMMAND"], rows)
        .map(|()| status::DONE)
}

fn ls_row(entry: &Entry, shows_scope: bool) -> [String; 8] {
    let scope = entry.scope.as_ref().filter(|_| shows_scope).map(|scope| format!(" [{scope}]"));
    let mut command = entry.command.join(" ");
    if matches!(entry.state, State::Unknown | State::Abandoned | State::Exited) {
        command = format!("{command} ({})", entry.activity.reasons.join("; ")).trim_start().into();
    }
    [
        entry.id.to_string(),
        or_dash(entry.name.as_ref()) + &scope.unwrap_or_default(),
        word(&entry.kind),
        word(&entry.state),
        or_dash((entry.state != State::Exited).then(|| word(&entry.activity.verdict))),
        or_dash(entry.pids.root),
        or_dash(entry.started_at_ms.map(print::age)),
        command,
    ]
}

#[derive(Args)]
pub struct TreeArgs {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    format: Format,
}

pub fn tree(store: &Store, args: TreeArgs) -> Result<u8> {
    let tree = ops::tree(store, &args.target.get())?;
    if args.format.json {
        return print::json(&tree).map(|()| status::DONE);
    }
    print::table(
        ["PID", "PARENT", "GROUP", "STATE", "STANDING", "COMMAND"],
        tree.members.iter().map(tree_row),
    )?;
    let discovery = match tree.discovery {
        Discovery::Finished => "these are all its processes",
        Discovery::Raced => "some processes may be missing, as they kept coming and going",
        Discovery::Exhausted => "some processes may be missing, as there are too many to search",
    };
    print::line(format_args!("run {} is {}; {discovery}", tree.id, word(&tree.state)))
        .map(|()| status::DONE)
}

fn tree_row(row: &Row) -> [String; 6] {
    const DEEPEST_INDENT: u32 = 32;
    let indent = "  ".repeat(row.depth.min(DEEPEST_INDENT) as usize);
    let command = if row.arguments.is_empty() {
        row.process.command.clone()
    } else {
        row.arguments.join(" ")
    };
    [
        row.process.pid.to_string(),
        or_dash(row.process.parent),
        or_dash(row.process.group),
        word(&row.process.state),
        word(&row.standing)
            + &row.reason.map(|reason| format!(": {}", word(&reason))).unwrap_or_default(),
        format!("{indent}{command}{}", if row.reparented { " (reparented)" } else { "" }),
    ]
}

#[derive(Args)]
pub struct WhoArgs {
    /// A PID, or :PORT
    #[arg(value_name = "PID|:PORT")]
    subject: Subject,
    #[command(flatten)]
    format: Format,
}

pub fn who(store: &Store, args: WhoArgs) -> Result<u8> {
    let holders = ops::who(store, args.subject)?;
    if args.format.json {
        print::json(&holders)?;
    } else {
        for holder in &holders {
            print::line(describe(holder))?;
        }
    }
    Ok(status::of_success(holders.iter().any(|holder| holder.run.is_some())))
}

fn describe(holder: &Holder) -> String {
    let process = format!("{} ({})", holder.process.command, holder.process.pid);
    let (Some(role), Some(run)) = (holder.role, &holder.run) else {
        let stray = holder.stray.as_ref().map(describe_stray).unwrap_or_default();
        return format!("{process} belongs to no run: {}{stray}", holder.arguments.join(" "));
    };
    let name = run.name.as_ref().map(|name| format!(" '{name}'")).unwrap_or_default();
    format!(
        "{process}: {} of {} {}{name}: {}",
        word(&role),
        word(&run.kind),
        run.id,
        run.command.join(" ")
    )
}

fn describe_stray(stray: &Stray) -> String {
    let top = stray.process.pid;
    let age = print::age(stray.started_at_ms);
    format!(
        "; its tree is a stray ({}), {age} old, using {} in {}; `procward adopt {top}` makes it a run",
        evidence(stray),
        print::memory(stray.memory_bytes),
        or_dash(stray.folder.as_ref()),
    )
}

pub fn strays(store: &Store, format: Format) -> Result<u8> {
    let strays = ops::strays(store)?;
    if format.json {
        print::json(&strays)?;
    } else if strays.is_empty() {
        print::line("you have no strays")?;
    } else {
        let header = ["PID", "PROCS", "AGE", "MEMORY", "PORTS", "EVIDENCE", "FOLDER", "COMMAND"];
        print::table(header, strays.iter().map(stray_row))?;
        print::lines(
            "\nNothing was signalled, and a stray may be wanted. To end one with its tree:\n  \
             procward stop \"$(procward adopt PID)\"",
        )?;
    }
    Ok(status::DONE)
}

fn stray_row(stray: &Stray) -> [String; 8] {
    [
        stray.process.pid.to_string(),
        stray.pids.len().to_string(),
        print::age(stray.started_at_ms),
        print::memory(stray.memory_bytes),
        print::ports(&stray.ports),
        evidence(stray),
        or_dash(stray.folder.as_ref()),
        stray.arguments.join(" "),
    ]
}

fn evidence(stray: &Stray) -> String {
    let words = stray.evidence.iter().map(|sign| match sign {
        Sign::ParentGone => "parent gone",
        Sign::InputGone => "stdin's other end gone",
        Sign::FolderDeleted => "folder deleted",
    });
    words.collect::<Vec<_>>().join(", ")
}
