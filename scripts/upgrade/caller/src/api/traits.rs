//! The traits that each type implements.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::os::fd::AsFd;
use std::str::FromStr;

use procward::{
    AsyncChild, Child, Command, Pid, Presence, Signal, Stopper, Store, client, helper, monitor,
    ops, protocol, wire,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

macro_rules! implement {
    ($($bound:path),+; $($type:ty),+) => {
        const _: () = {
            fn check<T>() where $(T: $bound),+ {}
            $(let _ = check::<$type>;)+
        };
    };
}

implement! {
    Send, Sync;
    client::Stream, client::Client, helper::Helper, monitor::Attention, monitor::Overview,
    monitor::Insides, monitor::Branch, monitor::Monitor, ops::Finding, ops::Level, ops::Judging,
    ops::Query, ops::Kept, ops::Prune, ops::Pruned, ops::Selection, ops::Target, ops::Stopped,
    ops::Until, ops::Subject, protocol::Build, protocol::DaemonIdentity, protocol::Welcome,
    protocol::Generation, protocol::Event, protocol::Hello, protocol::ShutdownIfIdle,
    protocol::Retired, protocol::HandOver, protocol::Reconnect, protocol::Subscribe,
    protocol::Cancel, protocol::Attach, protocol::Attached, protocol::Generations,
    protocol::ShowTree, protocol::SendSignal, protocol::Sweep, protocol::Forget, protocol::Adopt,
    protocol::RunCapture, protocol::Strays, protocol::Doctor, protocol::Send, protocol::Sent,
    protocol::Screen, protocol::Logs, protocol::Wait, protocol::Resize, protocol::Claimed,
    protocol::MakeClaim, protocol::Release, protocol::Released, AsyncChild, Child, Command, Stopper,
    Pid, Presence, Signal, wire::Action, wire::Capture, wire::CaptureOptions, wire::Captured,
    wire::Chunk, wire::Output, wire::Size, wire::Step, wire::Stream, wire::Notice, wire::Opening,
    wire::Order, wire::Outcome, wire::Task, wire::Usage, wire::Error, wire::ErrorKind, wire::Frame,
    wire::HelperOptions, wire::InvalidRunId, wire::RunId, wire::Activity, wire::ActivityVerdict,
    wire::Cost, wire::Entry, wire::Holder, wire::Pids, wire::Role, wire::Row, wire::Sign,
    wire::Standing, wire::State, wire::Stray, wire::Tree, wire::Kind, wire::Machine, wire::Mark,
    wire::Phase, wire::Record, wire::Cleanup, wire::Discovery, wire::EndedBy, wire::Exit,
    wire::Process, wire::Proof, wire::Reason, wire::Report, wire::Stopped, wire::Unresolved,
    wire::Verdict, wire::Attach, wire::Attachment, wire::Awaited, wire::Caller, wire::Claim,
    wire::Cursor, wire::Happening, wire::Input, wire::Page, wire::Start, wire::Started, wire::Terms,
    wire::View, wire::Yielded, wire::Authority, wire::Leftovers, wire::Millis, wire::Owner,
    wire::Policy, wire::Program, wire::Spec, wire::Tags, wire::TermScope, wire::OsText, Store
}
implement! {
    Debug;
    client::Stream, helper::Helper, monitor::Attention, monitor::Overview, monitor::Insides,
    monitor::Branch, ops::Finding, ops::Level, ops::Judging, ops::Query, ops::Kept, ops::Prune,
    ops::Pruned, ops::Selection, ops::Target, ops::Stopped, ops::Until, ops::Subject,
    protocol::Build, protocol::DaemonIdentity, protocol::Welcome, protocol::Generation,
    protocol::Event, protocol::Hello, protocol::ShutdownIfIdle, protocol::Retired,
    protocol::HandOver, protocol::Reconnect, protocol::Subscribe, protocol::Cancel,
    protocol::Attach, protocol::Attached, protocol::Generations, protocol::ShowTree,
    protocol::SendSignal, protocol::Sweep, protocol::Forget, protocol::Adopt, protocol::RunCapture,
    protocol::Strays, protocol::Doctor, protocol::Send, protocol::Sent, protocol::Screen,
    protocol::Logs, protocol::Wait, protocol::Resize, protocol::Claimed, protocol::MakeClaim,
    protocol::Release, protocol::Released, AsyncChild, Child, Command, Stopper, Pid, Presence,
    Signal, wire::Action, wire::Capture, wire::CaptureOptions, wire::Captured, wire::Chunk,
    wire::Output, wire::Size, wire::Step, wire::Stream, wire::Notice, wire::Opening, wire::Order,
    wire::Outcome, wire::Task, wire::Usage, wire::Error, wire::ErrorKind, wire::Frame,
    wire::HelperOptions, wire::InvalidRunId, wire::RunId, wire::Activity, wire::ActivityVerdict,
    wire::Cost, wire::Entry, wire::Holder, wire::Pids, wire::Role, wire::Row, wire::Sign,
    wire::Standing, wire::State, wire::Stray, wire::Tree, wire::Kind, wire::Machine, wire::Mark,
    wire::Phase, wire::Record, wire::Cleanup, wire::Discovery, wire::EndedBy, wire::Exit,
    wire::Process, wire::Proof, wire::Reason, wire::Report, wire::Stopped, wire::Unresolved,
    wire::Verdict, wire::Attach, wire::Attachment, wire::Awaited, wire::Caller, wire::Claim,
    wire::Cursor, wire::Happening, wire::Input, wire::Page, wire::Start, wire::Started, wire::Terms,
    wire::View, wire::Yielded, wire::Authority, wire::Leftovers, wire::Millis, wire::Owner,
    wire::Policy, wire::Program, wire::Spec, wire::Tags, wire::TermScope, wire::OsText, Store
}
implement! { AsFd; client::Stream }
implement! { std::io::Read, std::io::Write; helper::Helper }
implement! {
    Clone;
    monitor::Attention, monitor::Overview, monitor::Insides, monitor::Branch, ops::Finding,
    ops::Level, ops::Judging, ops::Query, ops::Kept, ops::Prune, ops::Pruned, ops::Selection,
    ops::Target, ops::Stopped, ops::Until, ops::Subject, protocol::Build, protocol::DaemonIdentity,
    protocol::Welcome, protocol::Generation, protocol::Event, protocol::Hello,
    protocol::ShutdownIfIdle, protocol::Retired, protocol::HandOver, protocol::Reconnect,
    protocol::Subscribe, protocol::Cancel, protocol::Attach, protocol::Attached,
    protocol::Generations, protocol::ShowTree, protocol::SendSignal, protocol::Sweep,
    protocol::Forget, protocol::Adopt, protocol::RunCapture, protocol::Strays, protocol::Doctor,
    protocol::Send, protocol::Sent, protocol::Screen, protocol::Logs, protocol::Wait,
    protocol::Resize, protocol::Claimed, protocol::MakeClaim, protocol::Release, protocol::Released,
    Stopper, Pid, Presence, Signal, wire::Action, wire::Capture, wire::CaptureOptions,
    wire::Captured, wire::Chunk, wire::Output, wire::Size, wire::Step, wire::Stream, wire::Notice,
    wire::Opening, wire::Order, wire::Outcome, wire::Task, wire::Usage, wire::Error,
    wire::ErrorKind, wire::Frame, wire::HelperOptions, wire::RunId, wire::Activity,
    wire::ActivityVerdict, wire::Cost, wire::Entry, wire::Holder, wire::Pids, wire::Role, wire::Row,
    wire::Sign, wire::Standing, wire::State, wire::Stray, wire::Tree, wire::Kind, wire::Machine,
    wire::Mark, wire::Phase, wire::Record, wire::Cleanup, wire::Discovery, wire::EndedBy,
    wire::Exit, wire::Process, wire::Proof, wire::Reason, wire::Report, wire::Stopped,
    wire::Unresolved, wire::Verdict, wire::Attach, wire::Attachment, wire::Awaited, wire::Caller,
    wire::Claim, wire::Cursor, wire::Happening, wire::Input, wire::Page, wire::Start, wire::Started,
    wire::Terms, wire::View, wire::Yielded, wire::Authority, wire::Leftovers, wire::Millis,
    wire::Owner, wire::Policy, wire::Program, wire::Spec, wire::Tags, wire::TermScope, wire::OsText,
    Store
}
implement! {
    Default;
    monitor::Attention, monitor::Overview, monitor::Insides, ops::Judging, ops::Query, ops::Prune,
    ops::Pruned, ops::Selection, ops::Target, ops::Stopped, ops::Until, protocol::Hello,
    protocol::Logs, protocol::Wait, protocol::Claimed, Presence, wire::CaptureOptions, wire::Output,
    wire::Size, wire::Task, wire::Usage, wire::Cost, wire::Pids, wire::Exit, wire::Attach,
    wire::Attachment, wire::Caller, wire::Input, wire::Start, wire::Terms, wire::Authority,
    wire::Leftovers, wire::Millis, wire::Owner, wire::Policy, wire::Program, wire::Spec, wire::Tags,
    wire::TermScope, wire::OsText
}
implement! {
    PartialEq;
    monitor::Attention, monitor::Overview, monitor::Insides, monitor::Branch, ops::Finding,
    ops::Level, ops::Judging, ops::Query, ops::Kept, ops::Prune, ops::Pruned, ops::Selection,
    ops::Target, ops::Stopped, ops::Until, ops::Subject, protocol::Build, protocol::DaemonIdentity,
    protocol::Welcome, protocol::Generation, protocol::Event, protocol::Hello,
    protocol::ShutdownIfIdle, protocol::Retired, protocol::HandOver, protocol::Reconnect,
    protocol::Subscribe, protocol::Cancel, protocol::Attach, protocol::Attached,
    protocol::Generations, protocol::ShowTree, protocol::SendSignal, protocol::Sweep,
    protocol::Forget, protocol::Adopt, protocol::RunCapture, protocol::Strays, protocol::Doctor,
    protocol::Send, protocol::Sent, protocol::Screen, protocol::Logs, protocol::Wait,
    protocol::Resize, protocol::Claimed, protocol::MakeClaim, protocol::Release, protocol::Released,
    Pid, Presence, Signal, wire::Action, wire::Capture, wire::CaptureOptions, wire::Captured,
    wire::Chunk, wire::Output, wire::Size, wire::Step, wire::Stream, wire::Order, wire::Outcome,
    wire::Usage, wire::Error, wire::ErrorKind, wire::Frame, wire::HelperOptions, wire::RunId,
    wire::Activity, wire::ActivityVerdict, wire::Cost, wire::Entry, wire::Holder, wire::Pids,
    wire::Role, wire::Row, wire::Sign, wire::Standing, wire::State, wire::Stray, wire::Tree,
    wire::Kind, wire::Machine, wire::Mark, wire::Phase, wire::Record, wire::Cleanup,
    wire::Discovery, wire::EndedBy, wire::Exit, wire::Process, wire::Proof, wire::Reason,
    wire::Report, wire::Stopped, wire::Unresolved, wire::Verdict, wire::Attach, wire::Attachment,
    wire::Awaited, wire::Caller, wire::Claim, wire::Cursor, wire::Happening, wire::Input,
    wire::Page, wire::Start, wire::Started, wire::Terms, wire::View, wire::Yielded, wire::Authority,
    wire::Leftovers, wire::Millis, wire::Owner, wire::Policy, wire::Program, wire::Spec, wire::Tags,
    wire::TermScope, wire::OsText
}
implement! {
    Serialize;
    monitor::Overview, ops::Finding, ops::Level, ops::Judging, ops::Query, ops::Kept, ops::Prune,
    ops::Pruned, ops::Selection, ops::Target, ops::Stopped, ops::Until, ops::Subject,
    protocol::Build, protocol::DaemonIdentity, protocol::Welcome, protocol::Generation,
    protocol::Event, protocol::Hello, protocol::ShutdownIfIdle, protocol::Retired,
    protocol::HandOver, protocol::Reconnect, protocol::Subscribe, protocol::Cancel,
    protocol::Attach, protocol::Attached, protocol::Generations, protocol::ShowTree,
    protocol::SendSignal, protocol::Sweep, protocol::Forget, protocol::Adopt, protocol::RunCapture,
    protocol::Strays, protocol::Doctor, protocol::Send, protocol::Sent, protocol::Screen,
    protocol::Logs, protocol::Wait, protocol::Resize, protocol::Claimed, protocol::MakeClaim,
    protocol::Release, protocol::Released, Pid, Presence, Signal, wire::Action, wire::Capture,
    wire::CaptureOptions, wire::Captured, wire::Chunk, wire::Output, wire::Size, wire::Step,
    wire::Stream, wire::Notice, wire::Opening, wire::Order, wire::Outcome, wire::Task, wire::Usage,
    wire::Error, wire::ErrorKind, wire::HelperOptions, wire::RunId, wire::Activity,
    wire::ActivityVerdict, wire::Cost, wire::Entry, wire::Holder, wire::Pids, wire::Role, wire::Row,
    wire::Sign, wire::Standing, wire::State, wire::Stray, wire::Tree, wire::Kind, wire::Machine,
    wire::Mark, wire::Phase, wire::Record, wire::Cleanup, wire::Discovery, wire::EndedBy,
    wire::Exit, wire::Process, wire::Proof, wire::Reason, wire::Report, wire::Stopped,
    wire::Unresolved, wire::Verdict, wire::Attach, wire::Attachment, wire::Awaited, wire::Caller,
    wire::Claim, wire::Cursor, wire::Happening, wire::Input, wire::Page, wire::Start, wire::Started,
    wire::Terms, wire::View, wire::Yielded, wire::Authority, wire::Leftovers, wire::Millis,
    wire::Owner, wire::Policy, wire::Program, wire::Spec, wire::Tags, wire::TermScope, wire::OsText
}
implement! {
    DeserializeOwned;
    ops::Finding, ops::Level, ops::Judging, ops::Query, ops::Kept, ops::Prune, ops::Pruned,
    ops::Selection, ops::Target, ops::Stopped, ops::Until, ops::Subject, protocol::Build,
    protocol::DaemonIdentity, protocol::Welcome, protocol::Generation, protocol::Event,
    protocol::Hello, protocol::ShutdownIfIdle, protocol::Retired, protocol::HandOver,
    protocol::Reconnect, protocol::Subscribe, protocol::Cancel, protocol::Attach,
    protocol::Attached, protocol::Generations, protocol::ShowTree, protocol::SendSignal,
    protocol::Sweep, protocol::Forget, protocol::Adopt, protocol::RunCapture, protocol::Strays,
    protocol::Doctor, protocol::Send, protocol::Sent, protocol::Screen, protocol::Logs,
    protocol::Wait, protocol::Resize, protocol::Claimed, protocol::MakeClaim, protocol::Release,
    protocol::Released, Pid, Presence, Signal, wire::Action, wire::Capture, wire::CaptureOptions,
    wire::Captured, wire::Chunk, wire::Output, wire::Size, wire::Step, wire::Stream, wire::Notice,
    wire::Opening, wire::Order, wire::Outcome, wire::Task, wire::Usage, wire::Error,
    wire::ErrorKind, wire::HelperOptions, wire::RunId, wire::Activity, wire::ActivityVerdict,
    wire::Cost, wire::Entry, wire::Holder, wire::Pids, wire::Role, wire::Row, wire::Sign,
    wire::Standing, wire::State, wire::Stray, wire::Tree, wire::Kind, wire::Machine, wire::Mark,
    wire::Phase, wire::Record, wire::Cleanup, wire::Discovery, wire::EndedBy, wire::Exit,
    wire::Process, wire::Proof, wire::Reason, wire::Report, wire::Stopped, wire::Unresolved,
    wire::Verdict, wire::Attach, wire::Attachment, wire::Awaited, wire::Caller, wire::Claim,
    wire::Cursor, wire::Happening, wire::Input, wire::Page, wire::Start, wire::Started, wire::Terms,
    wire::View, wire::Yielded, wire::Authority, wire::Leftovers, wire::Millis, wire::Owner,
    wire::Policy, wire::Program, wire::Spec, wire::Tags, wire::TermScope, wire::OsText
}
implement! {
    JsonSchema;
    ops::Finding, ops::Level, ops::Judging, ops::Query, ops::Kept, ops::Prune, ops::Pruned,
    ops::Selection, ops::Target, ops::Stopped, ops::Until, ops::Subject, protocol::Build,
    protocol::DaemonIdentity, protocol::Welcome, protocol::Generation, protocol::Event,
    protocol::Hello, protocol::ShutdownIfIdle, protocol::Retired, protocol::HandOver,
    protocol::Reconnect, protocol::Subscribe, protocol::Cancel, protocol::Attach,
    protocol::Attached, protocol::Generations, protocol::ShowTree, protocol::SendSignal,
    protocol::Sweep, protocol::Forget, protocol::Adopt, protocol::RunCapture, protocol::Strays,
    protocol::Doctor, protocol::Send, protocol::Sent, protocol::Screen, protocol::Logs,
    protocol::Wait, protocol::Resize, protocol::Claimed, protocol::MakeClaim, protocol::Release,
    protocol::Released, Pid, Presence, Signal, wire::Action, wire::Capture, wire::CaptureOptions,
    wire::Captured, wire::Chunk, wire::Output, wire::Size, wire::Step, wire::Stream, wire::Notice,
    wire::Opening, wire::Order, wire::Outcome, wire::Task, wire::Usage, wire::Error,
    wire::ErrorKind, wire::HelperOptions, wire::RunId, wire::Activity, wire::ActivityVerdict,
    wire::Cost, wire::Entry, wire::Holder, wire::Pids, wire::Role, wire::Row, wire::Sign,
    wire::Standing, wire::State, wire::Stray, wire::Tree, wire::Kind, wire::Cleanup,
    wire::Discovery, wire::EndedBy, wire::Exit, wire::Process, wire::Proof, wire::Reason,
    wire::Report, wire::Stopped, wire::Unresolved, wire::Verdict, wire::Attach, wire::Attachment,
    wire::Awaited, wire::Caller, wire::Claim, wire::Cursor, wire::Happening, wire::Input,
    wire::Page, wire::Start, wire::Started, wire::Terms, wire::View, wire::Yielded, wire::Authority,
    wire::Leftovers, wire::Millis, wire::Owner, wire::Policy, wire::Program, wire::Spec, wire::Tags,
    wire::TermScope, wire::OsText
}
implement! {
    Copy;
    ops::Level, ops::Subject, protocol::Build, Pid, Presence, Signal, wire::Size, wire::Stream,
    wire::Order, wire::Usage, wire::ErrorKind, wire::ActivityVerdict, wire::Pids, wire::Role,
    wire::Sign, wire::Standing, wire::State, wire::Kind, wire::Phase, wire::Discovery,
    wire::EndedBy, wire::Exit, wire::Proof, wire::Reason, wire::Verdict, wire::Cursor,
    wire::Leftovers, wire::Millis, wire::Owner, wire::TermScope
}
implement! {
    Eq;
    ops::Level, ops::Subject, protocol::Build, Pid, Presence, Signal, wire::Chunk, wire::Output,
    wire::Size, wire::Stream, wire::Order, wire::Usage, wire::Error, wire::ErrorKind, wire::Frame,
    wire::RunId, wire::Activity, wire::ActivityVerdict, wire::Pids, wire::Role, wire::Sign,
    wire::Standing, wire::State, wire::Kind, wire::Machine, wire::Mark, wire::Phase,
    wire::Discovery, wire::EndedBy, wire::Exit, wire::Process, wire::Proof, wire::Reason,
    wire::Stopped, wire::Unresolved, wire::Verdict, wire::Attachment, wire::Claim, wire::Cursor,
    wire::Leftovers, wire::Millis, wire::Owner, wire::TermScope, wire::OsText
}
implement! { FromStr; ops::Subject, Pid, Signal, wire::Size, wire::RunId }
implement! {
    PartialOrd, Ord;
    protocol::Build, Pid, wire::RunId, wire::ActivityVerdict, wire::OsText
}
implement! { From<wire::Spec>; Command }
implement! { TryFrom<i32>; Pid }
implement! { Hash; Pid, wire::RunId }
implement! {
    Display;
    Pid, Signal, wire::Size, wire::Error, wire::InvalidRunId, wire::RunId, wire::Exit,
    wire::Unresolved
}
implement! { TryFrom<String>; Signal, wire::Size, wire::RunId }
implement! { From<Signal>, From<wire::Size>; String }
implement! { std::error::Error; wire::Error, wire::InvalidRunId }
implement! { From<u64>; wire::Millis }
implement! { From<wire::Millis>; u64 }

fn method<M: protocol::Method<Reply = R>, R>() -> (&'static str, bool) {
    (M::NAME, M::IS_REPEATABLE)
}

fn methods() {
    method::<ops::Query, Vec<wire::Entry>>();
    method::<ops::Prune, ops::Pruned>();
    method::<ops::Selection, ops::Stopped>();
    method::<ops::Subject, Vec<wire::Holder>>();
    method::<protocol::Hello, protocol::Welcome>();
    method::<protocol::ShutdownIfIdle, protocol::Retired>();
    method::<protocol::HandOver, ()>();
    method::<protocol::Subscribe, ()>();
    method::<protocol::Cancel, ()>();
    method::<protocol::Attach, protocol::Attached>();
    method::<protocol::Generations, Vec<protocol::Generation>>();
    method::<protocol::ShowTree, wire::Tree>();
    method::<protocol::SendSignal, Pid>();
    method::<protocol::Sweep, ops::Stopped>();
    method::<protocol::Forget, wire::RunId>();
    method::<protocol::Adopt, wire::RunId>();
    method::<protocol::RunCapture, wire::Captured>();
    method::<protocol::Strays, Vec<wire::Stray>>();
    method::<protocol::Doctor, Vec<ops::Finding>>();
    method::<protocol::Send, protocol::Sent>();
    method::<protocol::Screen, wire::View>();
    method::<protocol::Logs, wire::Page>();
    method::<protocol::Wait, wire::Awaited>();
    method::<protocol::Resize, ()>();
    method::<protocol::MakeClaim, wire::Claim>();
    method::<protocol::Release, protocol::Released>();
}

/// A caller may describe a method of its own, so the trait gains no required item.
#[derive(Serialize, serde::Deserialize)]
struct OwnMethod;

impl protocol::Method for OwnMethod {
    const NAME: &'static str = "own";
    const IS_REPEATABLE: bool = false;
    type Reply = ();
}

fn target(run: impl ToString) -> ops::Target {
    run.into()
}

fn os_text(text: impl AsRef<std::ffi::OsStr>) -> wire::OsText {
    text.into()
}

fn printable(value: impl Display) -> impl Display {
    wire::Printable(value)
}

/// A multi-threaded runtime needs these futures to be `Send`.
fn futures(command: &mut Command, child: &mut AsyncChild) {
    fn send(_: impl Send) {}
    send(command.spawn_async());
    send(command.capture_async(Default::default()));
    send(child.wait_root());
    send(child.wait());
    send(child.stop());
}
