//! Every enum, matched exhaustively. A new value would break such a match.

use procward::{Pid, Presence, Signal, ops, wire};

fn is<T>(_: T) {}

fn level(value: ops::Level) {
    use ops::Level as E;
    match value {
        E::Ok | E::Limited | E::Broken => {}
    }
}

fn until(value: ops::Until) {
    use ops::Until as E;
    match value {
        E::Exit | E::Prompt => {}
        E::Text(inner) => is::<String>(inner),
        E::Port(inner) => is::<u16>(inner),
        E::Quiet(inner) => is::<wire::Millis>(inner),
    }
}

fn subject(value: ops::Subject) {
    use ops::Subject as E;
    match value {
        E::Pid(inner) => is::<Pid>(inner),
        E::Port(inner) => is::<u16>(inner),
    }
}

fn presence(value: Presence) {
    use Presence as E;
    match value {
        E::Present | E::Absent | E::Unknown => {}
    }
}

fn signal(value: Signal) {
    use Signal as E;
    match value {
        E::Hup
        | E::Int
        | E::Quit
        | E::Ill
        | E::Trap
        | E::Abrt
        | E::Bus
        | E::Fpe
        | E::Kill
        | E::Usr1
        | E::Segv
        | E::Usr2
        | E::Pipe
        | E::Alrm
        | E::Term
        | E::Chld
        | E::Cont
        | E::Stop
        | E::Tstp
        | E::Ttin
        | E::Ttou
        | E::Urg
        | E::Xcpu
        | E::Xfsz
        | E::Vtalrm
        | E::Prof
        | E::Winch
        | E::Io
        | E::Pwr
        | E::Sys => {}
        E::Number(inner) => is::<u8>(inner),
    }
}

fn action(value: wire::Action) {
    use wire::Action as E;
    match value {
        E::Eof => {}
        E::Input(inner) => is::<wire::OsText>(inner),
        E::Resize(inner) => is::<wire::Size>(inner),
        E::Signal(inner) => is::<Signal>(inner),
    }
}

fn captured(value: wire::Captured) {
    use wire::Captured as E;
    match value {
        E::Finished(inner) => is::<wire::Capture>(inner),
        E::Yielded(inner) => is::<wire::Yielded>(inner),
    }
}

fn stream(value: wire::Stream) {
    use wire::Stream as E;
    match value {
        E::Stdout | E::Stderr => {}
    }
}

fn notice(value: wire::Notice) {
    use wire::Notice as E;
    match value {
        E::RootContinued | E::Lingering | E::Promoted => {}
        E::Started { id, pids, .. } => is::<(wire::RunId, wire::Pids)>((id, pids)),
        E::Failed(inner) => is::<wire::Error>(inner),
        E::Warning(inner) => is::<String>(inner),
        E::RootExited(inner) => is::<wire::Exit>(inner),
        E::Finished(inner) => is::<Box<wire::Outcome>>(inner),
        E::Output(inner) => is::<wire::Chunk>(inner),
        E::Captured(inner) => is::<Box<wire::Capture>>(inner),
        E::Yielded(inner) => is::<Box<wire::Yielded>>(inner),
        E::Forked { keeper, root, lease, .. } => {
            is::<(_, _, Option<wire::OsText>)>((keeper, root, lease))
        }
        E::RootStopped(inner) => is::<Signal>(inner),
        E::Stopping(inner) => is::<wire::EndedBy>(inner),
        E::Released(inner) => is::<wire::Exit>(inner),
    }
}

fn order(value: wire::Order) {
    use wire::Order as E;
    match value {
        E::Interrupt | E::Promote => {}
        E::End(inner) => is::<wire::EndedBy>(inner),
        E::Signal(inner) => is::<Signal>(inner),
        E::FromTerminal(inner) => is::<Signal>(inner),
        E::Own(inner) => is::<Option<_>>(inner),
    }
}

fn task(value: wire::Task) {
    use wire::Task as E;
    match value {
        E::Wrap => {}
        E::Capture(inner) => is::<wire::CaptureOptions>(inner),
        E::Helper(inner) => is::<wire::HelperOptions>(inner),
        E::Adopt(inner) => is::<Pid>(inner),
    }
}

fn error_kind(value: wire::ErrorKind) {
    use wire::ErrorKind as E;
    match value {
        E::Invalid
        | E::CommandNotFound
        | E::NotExecutable
        | E::OwnerGone
        | E::NameTaken
        | E::NoSuchRun
        | E::Ambiguous
        | E::Ended
        | E::Refused
        | E::Held
        | E::Reconnect
        | E::Unauthorized
        | E::Cancelled
        | E::TimedOut
        | E::Unknown
        | E::Unsupported
        | E::Failed => {}
        // It was released as `non_exhaustive`.
        _ => {}
    }
}

fn frame(value: wire::Frame) {
    use wire::Frame as E;
    match value {
        E::Output { end, bytes } => is::<(u64, Vec<u8>)>((end, bytes)),
        E::Snapshot { end, bytes } => is::<(u64, Vec<u8>)>((end, bytes)),
        E::Resync { end, bytes } => is::<(u64, Vec<u8>)>((end, bytes)),
        E::Exit(inner) => is::<Vec<u8>>(inner),
        E::Input(inner) => is::<Vec<u8>>(inner),
        E::Resize(inner) => is::<wire::Size>(inner),
        E::Unknown(inner) => is::<u8>(inner),
    }
}

fn activity_verdict(value: wire::ActivityVerdict) {
    use wire::ActivityVerdict as E;
    match value {
        E::Idle | E::Unknown | E::Busy => {}
    }
}

fn role(value: wire::Role) {
    use wire::Role as E;
    match value {
        E::Front | E::Keeper | E::Root | E::Member | E::Spared | E::Candidate => {}
    }
}

fn sign(value: wire::Sign) {
    use wire::Sign as E;
    match value {
        E::ParentGone | E::InputGone | E::FolderDeleted => {}
    }
}

fn standing(value: wire::Standing) {
    use wire::Standing as E;
    match value {
        E::Proved | E::Unresolved | E::Spared => {}
    }
}

fn state(value: wire::State) {
    use wire::State as E;
    match value {
        E::Running | E::Stopping | E::Exited | E::Abandoned | E::Unknown => {}
    }
}

fn kind(value: wire::Kind) {
    use wire::Kind as E;
    match value {
        E::Run | E::Session => {}
    }
}

fn mark(value: wire::Mark) {
    use wire::Mark as E;
    match value {
        E::Token(inner) => is::<String>(inner),
        E::Inherited(inner) => is::<Vec<String>>(inner),
    }
}

fn phase(value: wire::Phase) {
    use wire::Phase as E;
    match value {
        E::Running => {}
        E::Stopping(inner) => is::<wire::EndedBy>(inner),
    }
}

fn discovery(value: wire::Discovery) {
    use wire::Discovery as E;
    match value {
        E::Finished | E::Raced | E::Exhausted => {}
    }
}

fn ended_by(value: wire::EndedBy) {
    use wire::EndedBy as E;
    match value {
        E::Exit | E::Timeout | E::IdleTimeout | E::Stop | E::OwnerLost | E::Eof | E::GuardLost => {}
    }
}

fn proof(value: wire::Proof) {
    use wire::Proof as E;
    match value {
        E::Kernel | E::Observed => {}
    }
}

fn reason(value: wire::Reason) {
    use wire::Reason as E;
    match value {
        E::DiscoveryIncomplete
        | E::IdentityUnavailable
        | E::TokenMissing
        | E::TokenForeign
        | E::EnvironmentUnreadable
        | E::SignalDenied
        | E::StillAlive
        | E::LeaseNotRemoved
        | E::ScratchNotRemoved => {}
    }
}

fn verdict(value: wire::Verdict) {
    use wire::Verdict as E;
    match value {
        E::Clean | E::Incomplete => {}
    }
}

fn awaited(value: wire::Awaited) {
    use wire::Awaited as E;
    match value {
        E::Exit(inner) => is::<wire::Report>(inner),
        E::Text { matched, line, offset, .. } => {
            is::<(String, String, u64)>((matched, line, offset))
        }
        E::Port { port, pid, .. } => is::<(u16, Pid)>((port, pid)),
        E::Quiet { offset, .. } => is::<u64>(offset),
        E::Prompt { exit_code, output, dropped, offset, .. } => {
            is::<(Option<i32>, String, u64, u64)>((exit_code, output, dropped, offset))
        }
    }
}

fn happening(value: wire::Happening) {
    use wire::Happening as E;
    match value {
        E::Started | E::Bell => {}
        E::RootExited { exit, .. } => is::<wire::Exit>(exit),
        E::RunEmpty { report, .. } => is::<wire::Report>(report),
        E::Title { title, .. } => is::<String>(title),
        E::Folder { folder, .. } => is::<String>(folder),
    }
}

fn leftovers(value: wire::Leftovers) {
    use wire::Leftovers as E;
    match value {
        E::Stop | E::Wait | E::Keep => {}
    }
}

fn owner(value: wire::Owner) {
    use wire::Owner as E;
    match value {
        E::Default | E::None => {}
        E::Pid(inner) => is::<Pid>(inner),
    }
}

fn term_scope(value: wire::TermScope) {
    use wire::TermScope as E;
    match value {
        E::Tree | E::Root => {}
    }
}
