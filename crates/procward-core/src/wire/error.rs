use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A failure, in a form that crosses process boundaries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What programs match on.
    pub kind: ErrorKind,
    /// The cause and, where there is one, the fix.
    pub message: String,
}

/// The kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request makes no sense as it stands.
    Invalid,
    /// The command does not exist.
    CommandNotFound,
    /// The command exists but cannot be executed.
    NotExecutable,
    /// The owner is dead already.
    OwnerGone,
    /// A live run has that name.
    NameTaken,
    /// Nothing has that name or id.
    NoSuchRun,
    /// Several runs have ids with that prefix.
    Ambiguous,
    /// The run has ended.
    Ended,
    /// It is understood, and not allowed.
    Refused,
    /// Another client holds the session, or may; `force` overrides that.
    Held,
    /// The daemon is leaving and has not served the request; ask its successor.
    Reconnect,
    /// The client is not this user's, or has not the daemon's token.
    Unauthorized,
    /// The caller gave up.
    Cancelled,
    /// The deadline passed.
    TimedOut,
    /// The evidence that it needs is not to be had.
    Unknown,
    /// This machine or this peer cannot do it.
    Unsupported,
    /// The system failed, or a later release has a kind of its own for this.
    #[serde(other)]
    Failed,
}

impl ErrorKind {
    /// An error of this kind.
    pub fn because(self, message: impl ToString) -> Error {
        Error { kind: self, message: message.to_string() }
    }
}
