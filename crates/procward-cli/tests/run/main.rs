//! `procward run` and the library, against real processes.

mod harness;
