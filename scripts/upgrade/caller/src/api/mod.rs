//! The whole public surface of the released crate, listed from its rustdoc. It only has to compile.
//!
//! An error here means that a caller's program would break: change the crate, not these files.

#![allow(dead_code, clippy::type_complexity)]

mod enums;
mod fields;
mod literals;
mod names;
mod signatures;
mod traits;
