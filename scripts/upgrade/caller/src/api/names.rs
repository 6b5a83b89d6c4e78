//! Constants, aliases, and the types that have two paths.

use std::collections::BTreeMap;

use procward::{Result, helper, protocol, wire};

const _: u32 = protocol::VERSION;
const _: usize = protocol::LONGEST_LINE;
const _: u32 = wire::CONTROL_VERSION;
const _: u32 = wire::SCHEMA;
const _: &str = wire::RUN_ID_VARIABLE;
const _: &str = wire::TOKEN_VARIABLE;
const _: &str = wire::DAEMON_NAME;

const _: fn(wire::HelperOptions) -> helper::HelperOptions = |same| same;
const _: fn(wire::Capture) -> procward::Capture = |same| same;
const _: fn(wire::CaptureOptions) -> procward::CaptureOptions = |same| same;
const _: fn(wire::EndedBy) -> procward::EndedBy = |same| same;
const _: fn(wire::Error) -> procward::Error = |same| same;
const _: fn(wire::ErrorKind) -> procward::ErrorKind = |same| same;
const _: fn(wire::Exit) -> procward::Exit = |same| same;
const _: fn(wire::Leftovers) -> procward::Leftovers = |same| same;
const _: fn(wire::Report) -> procward::Report = |same| same;
const _: fn(wire::RunId) -> procward::RunId = |same| same;
const _: fn(wire::TermScope) -> procward::TermScope = |same| same;
const _: fn(std::result::Result<(), wire::Error>) -> Result<()> = |same| same;
const _: fn(BTreeMap<String, String>) -> wire::Labels = |same| same;
