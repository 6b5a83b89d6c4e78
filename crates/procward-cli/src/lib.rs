//! The `procward` command: its arguments and what it prints. The work is the library's.

mod args;
mod borrowed_terminal;
mod commands;
mod confirm;
mod mcp;
mod print;
mod remote;
mod status;
mod top;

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
    let alone = args::parse_alone(&arguments).map(|verb| Ok(Cli { host: None, verb }));
    match alone.unwrap_or_else(|| Cli::try_parse_from(&arguments)) {
        Ok(Cli { host: Some(host), verb }) => on_host(&host, &verb, &arguments),
        Ok(Cli { host: None, verb }) => {
            dispatch(&store, verb).unwrap_or_else(|error| status::fail(&error))
        }
        Err(error) => {
            let verb =
                arguments.get(1).and_then(|verb| command_line().find_subcommand(verb).cloned());
            let command =
                verb.map_or("procward".into(), |verb| format!("procward {}", verb.get_name()));
            args::explain(&error, &command, status::USAGE)
        }
    }
}

fn on_host(host: &str, verb: &Verb, arguments: &[OsString]) -> u8 {
    // `--host` is the only option that can stand before the verb.
    let first = if arguments.get(1).is_some_and(|option| option == "--host") { 3 } else { 2 };
    let fail = if matches!(verb, Verb::Run(_) | Verb::Capture(_)) {
        status::fail_to_run
    } else {
        status::fail
    };
    remote::run(host, arguments.get(first..).unwrap_or_default())
        .unwrap_or_else(|error| fail(&error))
}

fn dispatch(store: &Store, verb: Verb) -> procward::Result<u8> {
    use commands::*;
    if matches!(
        verb,
        Verb::Ls(_)
            | Verb::Attach(_)
            | Verb::Top(_)
            | Verb::Send(_)
            | Verb::Screen(_)
            | Verb::Logs(_)
            | Verb::Wait(_)
    ) {
        procward::fronts::lend_login(store);
    }

    match verb {
        Verb::Run(args) => Ok(run::run(store, args)),
        Verb::Control { fd } => Ok(run::control(store, fd)),
        Verb::Capture(args) => capture::capture(store, args),
        Verb::Helper(args) => helper::helper(store, args),
        Verb::Host { fd } => procward::fronts::serve_host(fd).map(|()| status::DONE),
        Verb::Chore { fd } => procward::fronts::serve_chore(fd).map(|()| status::DONE),
        Verb::Remote(args) => remote::serve(args),
        Verb::Start(args) => session::start(store, args),
        Verb::Attach(args) => attach::attach(store, args),
        Verb::Send(args) => session::send(store, args),
        Verb::Screen(args) => session::screen(store, args),
        Verb::Resize(args) => session::resize(store, args),
        Verb::Logs(args) => follow::logs(store, args),
        Verb::Wait(args) => follow::wait(store, args),
        Verb::Claim(args) => protect::claim(store, args),
        Verb::Release(args) => protect::release(store, args),
        Verb::Prune(args) => protect::prune(store, args),
        Verb::Daemon(verb) => daemon::daemon(store, verb),
        Verb::Mcp(args) => mcp::serve(store, args),
        Verb::Api(args) => daemon::api(store, args),
        Verb::Ls(args) => inspect::ls(store, args),
        Verb::Tree(args) => inspect::tree(store, args),
        Verb::Who(args) => inspect::who(store, args),
        Verb::Top(args) => crate::top::top(store, args),
        Verb::Strays(format) => inspect::strays(store, format),
        Verb::Stop(args) => end::stop(store, args),
        Verb::Signal(args) => end::signal(store, args),
        Verb::Sweep(args) => end::sweep(store, args),
        Verb::Adopt(args) => adopt::adopt(store, args),
        Verb::Doctor(format) => plumbing::doctor(store, format),
        Verb::Completions { shell } => plumbing::completions(shell),
    }
}
