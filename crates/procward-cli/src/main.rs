#![no_main]

procward_sys::entry_point!(procward_cli::main);
