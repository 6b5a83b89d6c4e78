//! Reading a file in which a later release has put values that this one does not know.

use procward_core::process::{ProcessState, Signal};
use procward_core::wire::{EndedBy, Kind, Proof, Reason, TermScope, Verdict};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Puts the known value that claims least in place of each unknown one.
pub fn replace(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(replace),
        Value::Object(fields) => {
            for (name, field) in fields {
                match name.as_str() {
                    "ended_by" | "stopping" => unless_known::<EndedBy>(field, "stop"),
                    "verdict" => unless_known::<Verdict>(field, "incomplete"),
                    "proof" => unless_known::<Proof>(field, "observed"),
                    "reason" => unless_known::<Reason>(field, "discovery-incomplete"),
                    "state" => unless_known::<ProcessState>(field, "unknown"),
                    "signal" => unless_known::<Signal>(field, "KILL"),
                    "term" => unless_known::<TermScope>(field, "root"),
                    "kind" => unless_known::<Kind>(field, "session"),
                    "phase" if field.is_string() => *field = "running".into(),
                    // These keys are the user's.
                    "labels" => {}
                    _ => replace(field),
                }
            }
        }
        _ => {}
    }
}

fn unless_known<E: DeserializeOwned>(field: &mut Value, stand_in: &str) {
    if field.is_string() && E::deserialize(&*field).is_err() {
        *field = stand_in.into();
    }
}
