//! The real ledger, family and teardown against a simulated process table.

mod attempt;
mod chaos;
mod discovery;
mod evidence;
mod family;
mod kernel;
mod oracle;
mod races;
mod schedules;
mod table;
mod teardown;
