//! The file that `capture --script` reads.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use procward::wire::{Action, Millis, OsText, Size, Step};
use procward::{ErrorKind, Result, Signal};
use serde::Deserialize;
use serde_json::Value;

use crate::args::values;

const LARGEST_SCRIPT: u64 = 16 << 20;

/// One step as people write it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a step such as {"after": "1s", "input": "y\n"}"#)]
struct Written {
    /// Counted from the step before.
    after: Option<String>,
    /// Counted from the start.
    at: Option<String>,
    input: Option<OsText>,
    resize: Option<Size>,
    signal: Option<Signal>,
    #[serde(default)]
    eof: bool,
}

pub fn read(path: &Path) -> Result<Vec<Step>> {
    let mut text = String::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_SCRIPT + 1).read_to_string(&mut text));
    let steps = match read {
        Ok(length) if length as u64 > LARGEST_SCRIPT => Err("it is larger than 16 MiB".into()),
        Ok(_) => parse(text.trim_start_matches('\u{feff}')),
        Err(cause) => Err(cause.to_string()),
    };
    steps.map_err(|cause| {
        ErrorKind::Invalid.because(format!("cannot use the script {}: {cause}", path.display()))
    })
}

/// Takes an array of steps, or one step after another.
fn parse(text: &str) -> Result<Vec<Step>, String> {
    if text.trim().is_empty() {
        return Err("it is empty; write [] for no steps".into());
    }
    let mut written = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        match value.map_err(|cause| cause.to_string())? {
            Value::Array(steps) => written.extend(steps),
            step => written.push(step),
        }
    }
    let (mut steps, mut at) = (Vec::new(), Duration::ZERO);
    for (index, value) in written.into_iter().enumerate() {
        let actions =
            advance(value, &mut at).map_err(|cause| format!("step {}: {cause}", index + 1))?;
        steps.extend(actions.into_iter().map(|action| Step { at: Millis(at), action }));
    }
    Ok(steps)
}

fn advance(mut value: Value, at: &mut Duration) -> Result<Vec<Action>, String> {
    // As text, a number or a list gets the parser's own advice.
    for field in ["after", "at", "resize", "signal"] {
        if let Some(other) = value.get_mut(field).filter(|it| !it.is_string() && !it.is_null()) {
            *other = other.to_string().into();
        }
    }
    let step = Written::deserialize(value).map_err(|cause| cause.to_string())?;
    *at = match (step.after, step.at) {
        (None, None) => *at,
        (Some(after), None) => at.saturating_add(values::duration(&after)?.0),
        (None, Some(moment)) => values::duration(&moment)?.0,
        (Some(_), Some(_)) => return Err("give `after` or `at`, not both".into()),
    };
    let actions = [
        step.resize.map(Action::Resize),
        step.input.map(Action::Input),
        step.signal.map(Action::Signal),
    ];
    Ok(actions.into_iter().flatten().chain(step.eof.then_some(Action::Eof)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_and_lines_mean_the_same() {
        let array =
            parse(r#"[{"after": "1s", "input": "a"}, {"after": "5ms", "signal": "sigint"}]"#)
                .unwrap();
        let lines = parse(
            "{\"at\": \"1s\", \"input\": \"a\"}\r\n\r\n{\"at\": \"1005ms\", \"signal\": \"INT\"}",
        )
        .unwrap();
        assert_eq!(array, lines);
        assert_eq!(array[1], Step { at: 1005.into(), action: Action::Signal(Signal::Int) });
    }

    #[test]
    fn a_mistake_names_its_step() {
        assert!(
            parse(r#"[{}, {"imput": "a"}]"#)
                .unwrap_err()
                .starts_with("step 2: unknown field `imput`")
        );
        assert!(parse(r#"{"after": "5"}"#).unwrap_err().contains("such as 500ms"));
    }
}
