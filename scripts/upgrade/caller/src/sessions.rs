//! Sessions, through `Client`.

use procward::client::Client;
use procward::ops::{self, Selection, Until};
use procward::protocol::{Attach, Logs, Resize, Screen, Send, Wait};
use procward::wire::{Authority, Awaited, Frame, Happening, Input, Size, Start, Terms};
use procward::{ErrorKind, Report, Store};

use crate::Outcome;

fn start_of(command: &[&str]) -> Start {
    let mut start = Start::default();
    start.spec.program.command = command.iter().map(Into::into).collect();
    start
}

pub fn drive_a_shell() -> Outcome {
    let store = Store::from_env();
    let mut client = Client::connect(&store)?;
    let claim = Terms { key: "ide".into(), ..Terms::default() };
    let id = client.start(Start { claim: Some(claim), ..start_of(&["bash"]) })?.id;
    let target = || ops::Target::from(&id);

    let prompt = Wait { target: target(), until: Until::Prompt, ..Wait::default() };
    client.call(&prompt)?;
    let input = Input { text: "echo =$((6 * 7))=".into(), enter: true, ..Input::default() };
    client.call(&Send { target: target(), input })?;
    let awaited = client.call(&prompt)?;
    assert!(
        matches!(&awaited, Awaited::Prompt { output, .. } if output == "=42=\n"),
        "{awaited:?}"
    );
    assert!(client.call(&Logs { target: target(), ..Logs::default() })?.text.contains("=42="));

    let size = Size::new(90, 30).unwrap();
    client.call(&Resize { target: target(), size })?;
    assert_eq!(client.call(&Screen { target: target(), history: false })?.size, size);

    // `ops` asks the session's host directly.
    let mut selection = Selection { runs: vec![id.to_string()], ..Selection::default() };
    assert_eq!(ops::stop(&store, &selection).unwrap_err().kind, ErrorKind::Held);
    selection.authority = Authority { key: Some("ide".into()), force: false };
    let stopped = ops::stop(&store, &selection)?;
    assert!(stopped.is_clean() && stopped.reports.len() == 1, "{stopped:?}");
    Ok(())
}

pub fn follow_to_the_end() -> Outcome {
    let mut client = Client::connect(&Store::from_env())?;
    client.subscribe()?;
    let id = client.start(start_of(&["sh", "-c", "read -r x; echo =$((x * 7))=; exit 6"]))?.id;
    let mut stream =
        client.attach(&Attach { target: (&id).into(), options: Default::default() })?;
    stream.type_in(b"6\r");
    let mut shown = Vec::new();
    let report = loop {
        match stream.next_frame()?.ok_or("the stream ended without a report")? {
            Frame::Snapshot { bytes, .. } | Frame::Output { bytes, .. } => shown.extend(bytes),
            Frame::Exit(report) => break serde_json::from_slice::<Report>(&report)?,
            _ => {}
        }
    };
    assert!(String::from_utf8(shown)?.contains("=42="));
    assert_eq!(report.exit.code, Some(6));

    while let Some(event) = client.next_event(None)? {
        if event.id == id && matches!(event.happening, Happening::RunEmpty { .. }) {
            return Ok(());
        }
    }
    Err("the events ended before the session's last one".into())
}
