//! `ls`, `tree` and `who`.

use clap::Args;
use procward::ops::{self, Selection, Subject};
use procward::wire::{Discovery, Entry, Holder, Row, State};
use procward::{Result, Store};

use crate::args::{Format, Scope, TargetArgs, values};
use crate::print::{self, or_dash, word};
use crate::status;

#[derive(Args)]
pub struct LsArgs {
    /// Only the runs with this label
    #[arg(long, value_name = "K=V", value_parser = values::label)]
    label: Vec<(String, String)>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    format: Format,
}

pub fn ls(store: &Store, args: LsArgs) -> Result<u8> {
    let selection = Selection {
        labels: args.label.into_iter().collect(),
        scope: args.scope.get(),
        ..Default::default()
    };
    let entries = ops::list(store, &selection)?;
    if args.format.json {
        print::json(&entries)?;
    } else {
        let rows = entries.iter().map(|entry| ls_row(entry, selection.scope.is_none()));
        print::table(["ID", "NAME", "KIND", "STATE", "PID", "AGE", "COMMAND"], rows)?;
    }
    Ok(status::DONE)
}

fn ls_row(entry: &Entry, shows_scope: bool) -> [String; 7] {
    let scope = entry.scope.as_ref().filter(|_| shows_scope).map(|scope| format!(" [{scope}]"));
    let mut command = entry.command.join(" ");
    if matches!(entry.state, State::Unknown | State::Abandoned) {
        command = format!("{command} ({})", entry.activity.reasons.join("; ")).trim_start().into();
    }
    [
        entry.id.to_string(),
        or_dash(entry.name.as_ref()) + &scope.unwrap_or_default(),
        word(&entry.kind),
        word(&entry.state),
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
        Discovery::Finished => "discovery finished",
        Discovery::Raced => "discovery did not finish: processes kept coming and going",
        Discovery::Exhausted => "discovery did not finish: its budget ran out",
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
        holders.iter().map(describe).try_for_each(print::line)?;
    }
    Ok(status::of_success(holders.iter().any(|holder| holder.run.is_some())))
}

fn describe(holder: &Holder) -> String {
    let process = format!("{} ({})", holder.process.command, holder.process.pid);
    let (Some(role), Some(run)) = (holder.role, &holder.run) else {
        return format!("{process} belongs to no run: {}", holder.arguments.join(" "));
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
