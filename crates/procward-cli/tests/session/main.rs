//! Sessions, against real processes.

mod attach;
mod bounds;
mod driving;
mod isolation;
mod lifetime;
mod logs;
mod prompts;
mod support;
mod tmux;
mod yielding;
