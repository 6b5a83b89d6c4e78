//! The command line's verbs, and the options that several of them share.

mod spec;
pub mod values;

use clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
use clap::{Args, Parser, Subcommand};
use procward::ops::Target;

use crate::commands::*;
use crate::print::say;
use crate::status;
pub use spec::{LifetimeArgs, RunOptions, TagArgs};

/// Start programs and answer for every process they spawn
#[derive(Parser)]
#[command(name = "procward", version)]
pub struct Cli {
    #[command(subcommand)]
    pub verb: Verb,
}

#[derive(Subcommand)]
pub enum Verb {
    Run(run::RunArgs),
    /// Run a command and print one JSON result with its output
    Capture(capture::CaptureArgs),
    /// Serve a stdio helper to the one client that claims it, and end it when that goes
    Helper(helper::HelperArgs),
    /// List runs
    Ls(inspect::LsArgs),
    /// Show a run's processes
    Tree(inspect::TreeArgs),
    /// Say which run holds a process or a listening port
    Who(inspect::WhoArgs),
    /// End runs, wait for them and report
    Stop(end::StopArgs),
    /// Send a signal to a run's root
    Signal(end::SignalArgs),
    /// Finish the runs whose guards were killed
    Sweep(end::SweepArgs),
    /// Make a running process and its descendants a run
    Adopt(adopt::AdoptArgs),
    /// Say what this machine supports, and what follows from it
    Doctor(Format),
    /// Print a shell's completion script
    Completions {
        shell: clap_complete::Shell,
    },
    /// Be the front of a run that a library describes on this descriptor
    #[command(hide = true)]
    Control {
        fd: i32,
    },
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Scope {
    /// Where names are unique [default: $PROCWARD_SCOPE]
    #[arg(long)]
    scope: Option<String>,
}

impl Scope {
    pub fn get(&self) -> Option<String> {
        self.scope.clone().or_else(procward::scope_from_env)
    }
}

#[derive(Args)]
pub struct TargetArgs {
    /// A name, an id or a unique prefix of an id
    run: String,
    #[command(flatten)]
    scope: Scope,
}

impl TargetArgs {
    pub fn get(&self) -> Target {
        Target { run: self.run.clone(), scope: self.scope.get() }
    }
}

/// Prints help as it is, and a mistake as one line. Returns the exit status.
pub fn explain(error: &clap::Error, command: &str, failure: u8) -> u8 {
    if !error.use_stderr() || error.kind() == DisplayHelpOnMissingArgumentOrSubcommand {
        let _ = error.print();
        return if error.use_stderr() { failure } else { status::DONE };
    }
    let text = error.render().to_string();
    let is_advice =
        |line: &&str| line.starts_with("Usage:") || line.starts_with("For more information");
    let lines = text.lines().take_while(|line| !is_advice(line)).map(str::trim);
    let cause = lines
        .filter(|line| !line.is_empty() && !line.starts_with("tip: to pass"))
        .collect::<Vec<_>>()
        .join(" ");
    say(format_args!(
        "{}; see `{command} --help`",
        cause.trim_start_matches("error: ").replace(" tip:", ";")
    ));
    failure
}
