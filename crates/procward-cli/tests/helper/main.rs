//! `procward helper` and both sides of the library, against real processes.

mod claiming;
mod ending;
mod fixture;
mod library;
mod paths;
mod streams;
