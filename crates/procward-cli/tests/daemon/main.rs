//! The daemon, its protocol and SSH, against real processes.

mod schema;
