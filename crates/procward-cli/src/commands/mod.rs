//! Each verb's arguments, and how its result is shown.

pub mod adopt;
pub mod capture;
pub mod end;
pub mod helper;
pub mod inspect;
pub mod plumbing;
pub mod run;
mod script;
