//! The command line's verbs, and the options that several of them share.

mod spec;
pub mod values;

use std::ffi::OsString;

use clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
use clap::{Args, Parser, Subcommand};
use procward::ops::{Judging, Query, Target};
use procward::wire::{Authority, Millis, OsText};

use crate::commands::*;
use crate::print::say;
use crate::status;
pub use spec::{LifetimeArgs, RunOptions, TagArgs};

/// Start programs and answer for every process they spawn
#[derive(Parser)]
#[command(name = "procward", version)]
pub struct Cli {
    /// Do it on another machine, through ssh
    #[arg(long, value_name = "DEST", value_parser = crate::remote::destination, allow_hyphen_values = true)]
    pub host: Option<String>,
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
    /// Start a terminal session and print its id
    Start(session::StartArgs),
    /// Use a session from this terminal
    Attach(attach::AttachArgs),
    /// Type text and keys into a session
    Send(session::SendArgs),
    /// Print what a session's terminal shows
    Screen(session::ScreenArgs),
    /// Print a session's output
    Logs(follow::LogsArgs),
    /// Wait for a run's end, some text, a port, quiet or a prompt
    Wait(follow::WaitArgs),
    /// Resize a session's terminal
    Resize(session::ResizeArgs),
    /// List runs and sessions
    Ls(inspect::LsArgs),
    /// Show a run's processes
    Tree(inspect::TreeArgs),
    /// Say which run holds a process or a listening port
    Who(inspect::WhoArgs),
    /// Watch what runs, what it costs and whether it is in use
    Top(crate::top::TopArgs),
    /// List your orphaned processes that belong to no run
    Strays(Format),
    /// End runs, wait for them and report
    Stop(end::StopArgs),
    /// Send a signal to a run's root
    Signal(end::SignalArgs),
    /// Finish the runs whose guards were killed
    Sweep(end::SweepArgs),
    /// Make a running process and its descendants a run
    Adopt(adopt::AdoptArgs),
    /// Say that a session is in use, so that no prune ends it
    Claim(protect::ClaimArgs),
    /// Withdraw a claim
    Release(protect::ClaimedArgs),
    /// End the sessions that are proved idle
    Prune(protect::PruneArgs),
    /// See, retire or replace the daemon
    #[command(subcommand)]
    Daemon(daemon::DaemonVerb),
    /// Speak procward's protocol on standard input and output
    Api(daemon::ApiArgs),
    /// Serve agents over the Model Context Protocol, on standard input and output
    Mcp(crate::mcp::McpArgs),
    /// Say what this machine supports, and what follows from it
    Doctor(Format),
    /// Print a shell's completion script
    Completions {
        shell: clap_complete::Shell,
    },
    /// Be the host of a session that is described on this descriptor
    #[command(hide = true)]
    Host {
        fd: i32,
    },
    /// Do, in the background, the chore that is described on this descriptor
    #[command(hide = true)]
    Chore {
        fd: i32,
    },
    /// Carry out the command line that `--host` has sent
    #[command(hide = true)]
    Remote(crate::remote::RemoteArgs),
    /// Be the front of a run that a library describes on this descriptor
    #[command(hide = true)]
    Control {
        fd: i32,
    },
}

/// Parses the verbs that somebody waits for without defining all the others. Help, mistakes and
/// every other verb are left to [`Cli`].
pub fn parse_alone(arguments: &[OsString]) -> Option<Verb> {
    fn parse<A: Args>(words: &[OsString]) -> Option<A> {
        let command = A::augment_args(clap::Command::new("procward"));
        A::from_arg_matches(&command.try_get_matches_from(words).ok()?).ok()
    }
    let words = arguments.get(1..)?;
    match (words.first()?.to_str()?, &words[1..]) {
        ("start", _) => parse(words).map(Verb::Start),
        ("send", _) => parse(words).map(Verb::Send),
        ("screen", _) => parse(words).map(Verb::Screen),
        ("ls", _) => parse(words).map(Verb::Ls),
        ("host", [fd]) => Some(Verb::Host { fd: fd.to_str()?.parse::<u16>().ok()?.into() }),
        _ => None,
    }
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

/// Who is ending sessions that others may hold.
#[derive(Args)]
pub struct AuthorityArgs {
    /// Who is asking; their own claims do not stand in the way
    #[arg(long = "as", value_name = "KEY")]
    asking: Option<String>,
    /// End a session even though another client holds it, or may
    #[arg(long)]
    force: bool,
}

impl From<AuthorityArgs> for Authority {
    fn from(args: AuthorityArgs) -> Self {
        Self { key: args.asking, force: args.force }
    }
}

/// Which runs to look at, and how to judge the sessions among them.
#[derive(Args)]
pub struct QueryArgs {
    /// Only those with this label
    #[arg(long, value_name = "K=V", value_parser = values::label)]
    label: Vec<(String, String)>,
    #[command(flatten)]
    scope: Scope,
    /// How long a session must have been quiet to be idle [default: 1h]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    idle_for: Option<Millis>,
    /// A prompt helper, by name or path, that is no sign of work; adds to $PROCWARD_HARMLESS
    #[arg(long, value_name = "EXE", value_parser = values::text())]
    harmless: Vec<OsText>,
}

impl From<QueryArgs> for Query {
    fn from(QueryArgs { label, scope, idle_for, mut harmless }: QueryArgs) -> Self {
        harmless.extend(
            std::env::var_os("PROCWARD_HARMLESS")
                .iter()
                .flat_map(std::env::split_paths)
                .map(OsText::from),
        );
        harmless.retain(|program| !program.0.is_empty());
        // The kernel shows a path with its links resolved.
        for path in harmless.iter_mut().filter(|program| program.as_bytes().contains(&b'/')) {
            *path = path.as_path().canonicalize().map_or(path.clone(), OsText::from);
        }
        Self {
            labels: label.into_iter().collect(),
            scope: scope.get(),
            judging: Judging { idle_for, harmless },
            usage: false,
        }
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
