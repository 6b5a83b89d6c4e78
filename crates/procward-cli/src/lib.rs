//! The `procward` command: its arguments and what it prints. The work is the library's.

mod args;
mod commands;
mod print;
mod status;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use procward::Store;

use args::{Cli, Verb};
use commands::run::RunArgs;

/// The definition of the command line, for manuals and completions.
pub fn command_line() -> clap::Command {
    Cli::command()
}

/// Carries out a command line and returns the exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let store = Store::from_env();
    // `run` is in front of every command, so it does not pay for defining the others.
    if arguments.get(1).is_some_and(|verb| verb == "run") {
        return match RunArgs::try_parse_from(&arguments[1..]) {
            Ok(args) => commands::run::run(&store, args),
            Err(error) => args::explain(&error, "procward run", status::OWN_FAILURE),
        };
    }
    match Cli::try_parse_from(&arguments) {
        Ok(cli) => dispatch(&store, cli.verb).unwrap_or_else(|error| status::fail(&error)),
        Err(error) => {
            let verb =
                arguments.get(1).and_then(|verb| command_line().find_subcommand(verb).cloned());
            let command =
                verb.map_or("procward".into(), |verb| format!("procward {}", verb.get_name()));
            args::explain(&error, &command, status::USAGE)
        }
    }
}

fn dispatch(store: &Store, verb: Verb) -> procward::Result<u8> {
    use commands::*;
    match verb {
        Verb::Run(args) => Ok(run::run(store, args)),
        Verb::Control { fd } => Ok(run::control(store, fd)),
        Verb::Capture(args) => capture::capture(store, args),
        Verb::Helper(args) => helper::helper(store, args),
        Verb::Ls(args) => inspect::ls(store, args),
        Verb::Tree(args) => inspect::tree(store, args),
        Verb::Who(args) => inspect::who(store, args),
        Verb::Stop(args) => end::stop(store, args),
        Verb::Signal(args) => end::signal(store, args),
        Verb::Sweep(args) => end::sweep(store, args),
        Verb::Adopt(args) => adopt::adopt(store, args),
        Verb::Doctor(format) => plumbing::doctor(store, format),
        Verb::Completions { shell } => plumbing::completions(shell),
    }
}
