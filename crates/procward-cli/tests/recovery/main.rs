//! Seeing, ending and recovering runs from outside, against real processes.

mod adopt;
mod debris;
mod evidence;
mod inspect;
mod names;
mod records;
mod run;
mod scratch;
mod sweep;
