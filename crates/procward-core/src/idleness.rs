//! Whether a session is in use: the one verdict behind `ls`, `top`, `prune` and `stop`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::process::{Pid, Presence};
use crate::wire::{Activity, ActivityVerdict, Attachment, Claim, Millis, Process};

/// How long a session must have been quiet, unless the user says otherwise.
pub const DEFAULT_IDLE_FOR: Duration = Duration::from_secs(60 * 60);

/// What a host reports. Whatever an older host leaves out is unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The clients that are attached.
    pub attached: Option<Vec<Attachment>>,
    /// The claims that hold.
    pub claims: Option<Vec<Claim>>,
    /// Whether it has a living owner.
    pub owner: Presence,
    /// What its root is doing.
    pub shell: Shell,
    /// Its members, other than the root and harmless helpers, if discovery finished.
    pub others: Option<Vec<Process>>,
    /// The time since its last input, output or use of the processor.
    pub quiet: Option<Millis>,
}

/// What a session's root is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shell {
    /// It is no interactive shell.
    NotAShell,
    /// Its last word was a primary prompt, with no input since.
    AtPrompt,
    /// Something was typed and not entered, or it asks for the rest of a command.
    Editing,
    /// It was given a command and has not prompted since.
    Working,
    /// It is a shell that does not mark its prompts.
    #[default]
    #[serde(other)]
    Unmarked,
}

/// All that is known about a session. Each `Err` says why that part is not.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// Its host's answer.
    pub facts: Result<&'a Facts, &'a str>,
    /// The holds on its labels.
    pub holds: Result<&'a [Claim], &'a str>,
}

#[derive(Default)]
struct Findings(Vec<(ActivityVerdict, String)>);

impl Findings {
    fn busy(&mut self, reason: impl ToString) {
        self.0.push((ActivityVerdict::Busy, reason.to_string()));
    }

    fn unknown(&mut self, reason: impl ToString) {
        self.0.push((ActivityVerdict::Unknown, reason.to_string()));
    }

    fn activity(mut self) -> Option<Activity> {
        self.0.sort_by_key(|(verdict, _)| std::cmp::Reverse(*verdict));
        let verdict = self.0.first()?.0;
        Some(Activity { verdict, reasons: self.0.into_iter().map(|(_, reason)| reason).collect() })
    }
}

impl Evidence<'_> {
    /// `Idle` only on positive evidence of every condition.
    pub fn verdict(&self, idle_for: Duration) -> Activity {
        let mut findings = self.holders_other_than(None);
        if let Ok(facts) = self.facts {
            weigh_work(facts, idle_for, &mut findings);
        }
        findings.activity().unwrap_or_else(|| Activity {
            verdict: ActivityVerdict::Idle,
            reasons: vec![format!(
                "its shell has waited at a prompt for at least {}",
                roughly(idle_for)
            )],
        })
    }

    /// Whether anybody but `asking` holds the session, and who.
    pub fn ownership(&self, asking: Option<&str>) -> (Presence, Vec<String>) {
        match self.holders_other_than(asking).activity() {
            None => (Presence::Absent, Vec::new()),
            Some(Activity { verdict: ActivityVerdict::Busy, reasons }) => {
                (Presence::Present, reasons)
            }
            Some(Activity { reasons, .. }) => (Presence::Unknown, reasons),
        }
    }

    fn holders_other_than(&self, asking: Option<&str>) -> Findings {
        let mut findings = Findings::default();
        let is_another = |claim: &&Claim| Some(claim.key.as_str()) != asking;
        match self.holds {
            Ok(holds) => holds
                .iter()
                .filter(is_another)
                .for_each(|hold| findings.busy(format!("its labels are held by {}", hold.key))),
            Err(cause) => findings.unknown(cause),
        }
        let facts = match self.facts {
            Ok(facts) => facts,
            Err(cause) => {
                findings.unknown(cause);
                return findings;
            }
        };
        match &facts.claims {
            Some(claims) => claims
                .iter()
                .filter(is_another)
                .for_each(|claim| findings.busy(format!("claimed by {}", claim.key))),
            None => findings.unknown("its host does not report claims"),
        }
        match &facts.attached {
            Some(clients) => {
                let others = clients
                    .iter()
                    .filter(|client| asking.is_none() || client.key.as_deref() != asking);
                others.for_each(|client| {
                    findings.busy(format!("a client is attached{}", pid_of(client.pid)))
                });
            }
            None => findings.unknown("its host does not report attached clients"),
        }
        findings
    }
}

fn weigh_work(facts: &Facts, idle_for: Duration, findings: &mut Findings) {
    match facts.owner {
        Presence::Present => findings.busy("its owner is alive"),
        Presence::Unknown => findings.unknown("its owner cannot be checked"),
        Presence::Absent => {}
    }
    match facts.shell {
        Shell::NotAShell => findings.busy("it runs a program, not an interactive shell"),
        Shell::Editing => findings.busy("a command is half typed"),
        Shell::Working => findings.busy("its shell is not at a prompt"),
        Shell::Unmarked => findings.unknown("its shell does not mark its prompts"),
        Shell::AtPrompt => {}
    }
    match facts.others.as_deref() {
        Some([]) => {}
        Some([one]) => findings.busy(format!("{} ({}) is running in it", one.command, one.pid)),
        Some([one, more @ ..]) => findings.busy(format!(
            "{} ({}) and {} more are running in it",
            one.command,
            one.pid,
            more.len()
        )),
        None => findings.unknown("its processes could not all be listed"),
    }
    match facts.quiet {
        Some(Millis(quiet)) if quiet >= idle_for => {}
        Some(Millis(quiet)) => findings.busy(format!("it was active {} ago", roughly(quiet))),
        None => findings.unknown("its host does not report activity"),
    }
}

fn pid_of(pid: Option<Pid>) -> String {
    pid.map(|pid| format!(" (PID {pid})")).unwrap_or_default()
}

/// A duration in its largest unit, rounded down.
pub fn roughly(duration: Duration) -> String {
    let units = [(86_400, "d"), (3_600, "h"), (60, "m")];
    let (seconds, unit) =
        units.into_iter().find(|(seconds, _)| duration.as_secs() >= *seconds).unwrap_or((1, "s"));
    format!("{}{unit}", duration.as_secs() / seconds)
}
