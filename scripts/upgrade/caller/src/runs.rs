//! `Command` and `ops`, which need no daemon.

use std::io::{BufRead, BufReader, Write};

use procward::ops::{self, Query, Selection};
use procward::wire::State;
use procward::{CaptureOptions, Command, EndedBy, ErrorKind, Leftovers, Store};

use crate::Outcome;

fn sh(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

pub fn stop_a_tree() -> Outcome {
    let mut run = sh("sleep 600 & exit 3").leftovers(Leftovers::Wait).spawn()?;
    assert_eq!(run.wait_root()?.code, Some(3));
    let cleanup = run.stop()?.cleanup;
    assert!(cleanup.is_clean() && cleanup.stopped.len() == 1, "{cleanup:?}");
    Ok(())
}

pub fn find_and_stop_by_name() -> Outcome {
    let store = Store::from_env();
    let mut run = Command::new("sleep").arg("600").name("web").label("tier", "front").spawn()?;
    let refusal = Command::new("true").name("web").status().unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::NameTaken);

    let query = Query { labels: [("tier".into(), "front".into())].into(), ..Query::default() };
    let entries = ops::list(&store, &query)?;
    let listed = Vec::from_iter(entries.iter().map(|entry| (&entry.id, entry.state)));
    assert_eq!(listed, [(run.id(), State::Running)]);
    let tree = ops::tree(&store, &"web".into())?;
    assert!(tree.members.iter().any(|row| Some(row.process.pid) == run.pids().root), "{tree:?}");

    let stopped = ops::stop(&store, &Selection { runs: vec!["web".into()], ..Default::default() })?;
    assert_eq!(stopped.reports, [run.wait()?]);
    assert_eq!(stopped.reports[0].ended_by, EndedBy::Stop);
    Ok(())
}

pub fn capture() -> Outcome {
    let capture = sh("echo out; echo err >&2; exit 4").capture(CaptureOptions::default())?;
    assert_eq!([capture.stdout.text, capture.stderr.text], ["out\n", "err\n"]);
    assert_eq!(capture.report.exit.code, Some(4));
    Ok(())
}

pub fn own_a_helper() -> Outcome {
    let mut helper = sh("while read -r sum; do echo $(($sum)); done; echo bye").spawn_helper()?;
    writeln!(helper, "6 * 7")?;
    let mut answer = String::new();
    BufReader::new(&mut helper).read_line(&mut answer)?;
    assert_eq!(answer, "42\n");
    let (last_words, report) = helper.close()?;
    assert_eq!(last_words, b"bye\n");
    assert!(report.cleanup.is_clean(), "{report:?}");
    Ok(())
}

pub async fn wait() -> Outcome {
    let report = sh("exit 5").spawn_async().await?.wait().await?;
    assert_eq!(report.exit.code, Some(5));
    Ok(())
}
