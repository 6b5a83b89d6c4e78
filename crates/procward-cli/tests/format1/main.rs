//! What the first release stored still opens whole. `files/README.md` says what the files hold.

mod abandoned;
mod finished;
mod holds;
mod support;
