//! Every function and method. Generic and async ones are called from a function of their own
//! signature, since no pointer can stand for them.

use std::ffi::OsStr;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use procward::{
    AsyncChild, Child, Command, Pid, Result, Signal, Stopper, Store, client, helper, monitor, ops,
    protocol, roughly, scope_from_env, wire,
};

const _: fn(&Store) -> Result<Vec<protocol::Generation>> = client::generations;
fn restart(store: &Store, binary: impl Into<PathBuf>) -> Result<protocol::Welcome> {
    client::restart(store, binary)
}
const _: fn(&Store) -> Result<Option<protocol::Retired>> = client::retire;
fn claim(socket: impl AsRef<Path>, token_file: impl AsRef<Path>) -> Result<UnixStream> {
    helper::claim(socket, token_file)
}
const _: fn(&wire::HelperOptions) -> Result<()> = helper::gate;
const _: fn(&Store) -> Vec<ops::Finding> = ops::doctor;
const _: fn(&Store, &ops::Query) -> Result<Vec<wire::Entry>> = ops::list;
const _: fn(&Store, &ops::Prune) -> Result<ops::Pruned> = ops::prune;
const _: fn(&Store, &ops::Target) -> Result<wire::RunId> = ops::resolve;
const _: fn(&Store, &ops::Target, Signal) -> Result<Pid> = ops::signal;
const _: fn(&Store, &ops::Target) -> Result<wire::RunId> = ops::forget;
const _: fn(&Store, &ops::Selection) -> Result<ops::Stopped> = ops::stop;
const _: fn(&Store) -> Result<ops::Stopped> = ops::sweep;
const _: fn(&Store) -> Result<Vec<wire::Stray>> = ops::strays;
const _: fn(&Store, &ops::Target) -> Result<wire::Tree> = ops::tree;
const _: fn(&Store, ops::Subject) -> Result<Vec<wire::Holder>> = ops::who;
const _: fn() -> serde_json::Value = protocol::schema;
const _: fn(Duration) -> String = roughly;
const _: fn(Vec<u8>) -> (String, Option<String>) = wire::to_text;
const _: fn() -> Option<String> = scope_from_env;

const _: fn(&client::Stream) -> &wire::RunId = client::Stream::id;
const _: fn(&mut client::Stream) -> Result<Option<wire::Frame>> = client::Stream::next_frame;
const _: fn(&mut client::Stream) -> Result<Option<wire::Frame>> = client::Stream::try_next_frame;
const _: fn(&mut client::Stream, &[u8]) = client::Stream::type_in;
const _: fn(&mut client::Stream, wire::Size) = client::Stream::resize;
const _: fn(&client::Stream) -> usize = client::Stream::backlog;
const _: fn(&client::Stream) -> Option<u64> = client::Stream::offset;
const _: fn(&client::Stream) -> bool = client::Stream::is_closed;

const _: fn(&Store) -> Result<client::Client> = client::Client::connect;
fn client_connect_with(store: &Store, binary: impl Into<PathBuf>) -> Result<client::Client> {
    client::Client::connect_with(store, binary)
}
const _: fn(&client::Client) -> &protocol::Welcome = client::Client::welcome;
fn client_call<M: protocol::Method>(it: &mut client::Client, params: &M) -> Result<M::Reply> {
    client::Client::call(it, params)
}
fn client_call_until<M: protocol::Method>(
    it: &mut client::Client,
    params: &M,
    cancel: BorrowedFd<'_>,
) -> Result<M::Reply> {
    client::Client::call_until(it, params, cancel)
}
const _: fn(&mut client::Client, wire::Start) -> Result<wire::Started> = client::Client::start;
const _: fn(&mut client::Client, &protocol::Attach) -> Result<client::Stream> =
    client::Client::attach;
const _: fn(&mut client::Client) -> Result<()> = client::Client::subscribe;
const _: fn(&mut client::Client, Option<Duration>) -> Result<Option<protocol::Event>> =
    client::Client::next_event;
const _: fn(&client::Client) -> (PathBuf, PathBuf) = client::Client::paths;
const _: fn(client::Client) -> UnixStream = client::Client::into_socket;

const _: fn(&helper::Helper) -> &wire::RunId = helper::Helper::id;
const _: fn(&helper::Helper) -> wire::Pids = helper::Helper::pids;
const _: fn(&helper::Helper) -> &UnixStream = helper::Helper::stream;
const _: fn(&helper::Helper) -> &Path = helper::Helper::log;
const _: fn(&helper::Helper) -> Stopper = helper::Helper::stopper;
const _: fn(helper::Helper) -> Result<(Vec<u8>, wire::Report)> = helper::Helper::close;
const _: fn(helper::Helper) -> Result<wire::Report> = helper::Helper::stop;

const _: fn(&Store, ops::Query) -> Result<monitor::Monitor> = monitor::Monitor::new;
const _: fn(&mut monitor::Monitor, &monitor::Attention) -> Result<monitor::Overview> =
    monitor::Monitor::refresh;
const _: fn(&monitor::Monitor, &monitor::Attention) -> monitor::Insides =
    monitor::Monitor::look_inside;

const _: fn(&ops::Stopped) -> bool = ops::Stopped::is_clean;

const _: fn(&AsyncChild) -> &wire::RunId = AsyncChild::id;
const _: fn(&AsyncChild) -> wire::Pids = AsyncChild::pids;
const _: fn(&AsyncChild) -> Stopper = AsyncChild::stopper;
async fn async_child_wait_root(it: &mut AsyncChild) -> Result<wire::Exit> {
    AsyncChild::wait_root(it).await
}
async fn async_child_wait(it: &mut AsyncChild) -> Result<wire::Report> {
    AsyncChild::wait(it).await
}
async fn async_child_stop(it: &mut AsyncChild) -> Result<wire::Report> {
    AsyncChild::stop(it).await
}

const _: fn(&Child) -> &wire::RunId = Child::id;
const _: fn(&Child) -> wire::Pids = Child::pids;
const _: fn(&Child) -> Stopper = Child::stopper;
const _: fn(&mut Child) -> Result<wire::Exit> = Child::wait_root;
const _: fn(&mut Child) -> Result<wire::Report> = Child::wait;
const _: fn(&mut Child) -> Result<Option<wire::Exit>> = Child::try_wait_root;
const _: fn(&mut Child) -> Result<Option<wire::Report>> = Child::try_wait;
const _: fn(&mut Child) -> Result<wire::Report> = Child::stop;

async fn command_spawn_async(it: &mut Command) -> Result<AsyncChild> {
    Command::spawn_async(it).await
}
async fn command_capture_async(
    it: &mut Command,
    options: wire::CaptureOptions,
) -> Result<wire::Capture> {
    Command::capture_async(it, options).await
}
fn command_new(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}
fn command_arg(it: &mut Command, argument: impl AsRef<OsStr>) -> &mut Command {
    Command::arg(it, argument)
}
fn command_args(
    it: &mut Command,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> &mut Command {
    Command::args(it, arguments)
}
fn command_env(
    it: &mut Command,
    name: impl AsRef<OsStr>,
    value: impl AsRef<OsStr>,
) -> &mut Command {
    Command::env(it, name, value)
}
fn command_envs(
    it: &mut Command,
    pairs: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
) -> &mut Command {
    Command::envs(it, pairs)
}
fn command_env_remove(it: &mut Command, name: impl AsRef<OsStr>) -> &mut Command {
    Command::env_remove(it, name)
}
const _: fn(&mut Command) -> &mut Command = Command::env_clear;
fn command_current_dir(it: &mut Command, folder: impl AsRef<Path>) -> &mut Command {
    Command::current_dir(it, folder)
}
fn command_stdin(it: &mut Command, stdio: impl Into<Stdio>) -> &mut Command {
    Command::stdin(it, stdio)
}
fn command_stdout(it: &mut Command, stdio: impl Into<Stdio>) -> &mut Command {
    Command::stdout(it, stdio)
}
fn command_stderr(it: &mut Command, stdio: impl Into<Stdio>) -> &mut Command {
    Command::stderr(it, stdio)
}
fn command_name(it: &mut Command, name: impl Into<String>) -> &mut Command {
    Command::name(it, name)
}
fn command_scope(it: &mut Command, scope: impl Into<String>) -> &mut Command {
    Command::scope(it, scope)
}
const _: fn(&mut Command, bool) -> &mut Command = Command::replace;
fn command_label(
    it: &mut Command,
    key: impl Into<String>,
    value: impl Into<String>,
) -> &mut Command {
    Command::label(it, key, value)
}
const _: fn(&mut Command, Option<Pid>) -> &mut Command = Command::owner;
const _: fn(&mut Command, Duration) -> &mut Command = Command::grace;
const _: fn(&mut Command, Duration) -> &mut Command = Command::timeout;
const _: fn(&mut Command, wire::Leftovers) -> &mut Command = Command::leftovers;
fn command_spare(it: &mut Command, program: impl AsRef<OsStr>) -> &mut Command {
    Command::spare(it, program)
}
const _: fn(&mut Command, wire::TermScope) -> &mut Command = Command::term;
const _: fn(&mut Command, bool) -> &mut Command = Command::until_eof;
const _: fn(&mut Command, bool) -> &mut Command = Command::scratch;
fn command_report(it: &mut Command, file: impl AsRef<Path>) -> &mut Command {
    Command::report(it, file)
}
fn command_binary(it: &mut Command, path: impl Into<PathBuf>) -> &mut Command {
    Command::binary(it, path)
}
fn command_runtime_dir(it: &mut Command, folder: impl Into<PathBuf>) -> &mut Command {
    Command::runtime_dir(it, folder)
}
const _: fn(&mut Command) -> Result<Child> = Command::spawn;
const _: fn(&mut Command) -> Result<wire::Report> = Command::status;
const _: fn(&mut Command, wire::CaptureOptions) -> Result<wire::Capture> = Command::capture;
const _: fn(&mut Command, wire::CaptureOptions, Option<BorrowedFd<'_>>) -> Result<wire::Captured> =
    Command::capture_or_yield;
const _: fn(&mut Command) -> Result<helper::Helper> = Command::spawn_helper;

const _: fn(&Stopper) = Stopper::stop;
const _: fn(&Stopper, Signal) = Stopper::signal;

const _: Pid = Pid::INIT;
const _: fn(i32) -> Option<Pid> = Pid::new;
const _: fn(Pid) -> i32 = Pid::get;

const _: fn(&wire::Output) -> Vec<u8> = wire::Output::kept_bytes;

const _: fn(u16, u16) -> Option<wire::Size> = wire::Size::new;
const _: fn(wire::Size) -> u16 = wire::Size::columns;
const _: fn(wire::Size) -> u16 = wire::Size::rows;

fn error_kind_because(it: wire::ErrorKind, message: impl ToString) -> wire::Error {
    wire::ErrorKind::because(it, message)
}

const _: usize = wire::Frame::LONGEST_INPUT;
const _: usize = wire::Frame::LONGEST_OUTPUT;
const _: fn(&wire::Frame, &mut Vec<u8>) = wire::Frame::encode;
const _: fn(&mut Vec<u8>, usize) -> std::result::Result<Option<wire::Frame>, wire::Error> =
    wire::Frame::take;

fn helper_options_new(
    socket: impl AsRef<Path>,
    token_file: impl AsRef<Path>,
) -> wire::HelperOptions {
    wire::HelperOptions::new(socket, token_file)
}

const _: fn([u8; 8]) -> wire::RunId = wire::RunId::from_random;
const _: fn(&[u8]) -> wire::RunId = wire::RunId::from_key;
const _: fn(&wire::RunId) -> &str = wire::RunId::as_str;
const _: fn(&wire::RunId) -> String = wire::RunId::keeper_name;
const _: fn(&str) -> Option<wire::RunId> = wire::RunId::from_keeper_name;

const _: fn(&wire::Record) -> bool = wire::Record::is_adopted;
const _: fn(&wire::Record, &wire::Labels, Option<&str>) -> bool = wire::Record::matches;
const _: fn(&wire::Record) -> wire::Pids = wire::Record::pids;
const _: fn(&wire::Record, wire::EndedBy, wire::Cleanup) -> wire::Report = wire::Record::report;

const _: fn(
    wire::Proof,
    Vec<wire::Stopped>,
    Vec<wire::Process>,
    Vec<wire::Unresolved>,
) -> wire::Cleanup = wire::Cleanup::new;
const _: fn(&mut wire::Cleanup, wire::Unresolved) = wire::Cleanup::spoil;
const _: fn(&wire::Cleanup) -> bool = wire::Cleanup::is_clean;

const _: fn(&wire::Exit) -> bool = wire::Exit::success;

const _: fn(&wire::Process, wire::Reason) -> wire::Unresolved = wire::Unresolved::process;
const _: fn(Pid, wire::Reason) -> wire::Unresolved = wire::Unresolved::bare;
const _: fn(wire::Reason, Option<String>) -> wire::Unresolved = wire::Unresolved::general;

const _: fn(&wire::Page) -> Vec<u8> = wire::Page::bytes;
const _: fn(wire::Page, Vec<u8>) -> wire::Page = wire::Page::with_bytes;

const _: fn(&wire::OsText) -> &Path = wire::OsText::as_path;
const _: fn(&wire::OsText) -> &[u8] = wire::OsText::as_bytes;
const _: fn(Vec<u8>) -> wire::OsText = wire::OsText::from_bytes;
const _: fn(&wire::OsText) -> String = wire::OsText::lossy;

const _: fn() -> Store = Store::from_env;
fn store_at(runtime: impl Into<PathBuf>) -> Store {
    Store::at(runtime)
}
const _: fn(&Store) -> &Path = Store::runtime;
const _: fn(&Store) -> &Path = Store::state;
