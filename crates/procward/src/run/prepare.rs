//! All that can go wrong before a process is started.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use procward_core::process::{Identity, Miss, Pid, Pinned};
use procward_core::wire::{
    ErrorKind, Kind, Machine, Mark, OsText, Owner, Phase, RUN_ID_VARIABLE, Record, RunId, SCHEMA,
    Spec, TOKEN_VARIABLE, Tags,
};
use procward_sys::handle::Handle;
use procward_sys::spawn::Image;
use procward_sys::table::System;
use procward_sys::{machine, procfs, this_process};

use super::Enrolment;
use crate::error::{Context, Result};
use crate::record::{SCRATCH_PREFIX, wall_clock_ms};

const LONGEST_TAG: usize = 4096;
const MOST_ANCESTORS: usize = 256;

/// A run that is ready to start. Its record names the preparing process as the keeper, and no
/// ancestors yet.
pub struct Prepared {
    pub record: Record,
    pub owner: Option<Handle>,
}

pub fn identify() -> Result<Machine> {
    machine::identify().map_err(|cause| ErrorKind::Unsupported.because(cause))
}

pub fn this_process(table: &System) -> Result<Pinned<'_, System>> {
    let unreadable = |_| ErrorKind::Unsupported.because("cannot read this process in /proc");
    Pinned::new(table, this_process::pid()).map_err(unreadable)
}

pub fn check_tags(tags: &Tags) -> Result<()> {
    let names = [("a name", &tags.name), ("a scope", &tags.scope)];
    let names = names.into_iter().filter_map(|(what, text)| Some((what, text.as_ref()?)));
    for (what, text) in names.chain(tags.labels.keys().map(|key| ("a label's key", key))) {
        if text.is_empty() || text.len() > LONGEST_TAG {
            return Err(
                ErrorKind::Invalid.because(format!("{what} must have 1 to {LONGEST_TAG} bytes"))
            );
        }
    }
    if tags.replace && tags.name.is_none() {
        return Err(ErrorKind::Invalid.because("--replace needs a --name to replace"));
    }
    Ok(())
}

pub fn prepare(
    spec: &Spec,
    enrolment: Option<Enrolment>,
    machine: Machine,
    me: &Pinned<'_, System>,
) -> Result<Prepared> {
    let Spec { program, tags, policy } = spec;
    let kind = if enrolment.is_some() { Kind::Session } else { Kind::Run };
    let owner = pin_owner(policy.owner, kind)?;
    let Enrolment { id, key, shown_command } = match enrolment {
        Some(enrolment) => enrolment,
        None => Enrolment {
            id: RunId::from_random(machine::random().context("make an id")?),
            key: None,
            shown_command: program.command.iter().map(OsText::lossy).collect(),
        },
    };
    let cwd = program.cwd.as_ref().map_or(Path::new("."), OsText::as_path);
    let record = Record {
        schema: SCHEMA,
        kind,
        name: tags.name.clone(),
        scope: tags.scope.clone(),
        labels: tags.labels.clone(),
        key,
        command: shown_command,
        cwd: std::path::absolute(cwd).ok().map(|path| path.display().to_string()),
        started_at_ms: wall_clock_ms(),
        machine,
        keeper: me.identity,
        front: Some(me.identity),
        root: None,
        owner: owner.as_ref().map(|(identity, _)| *identity),
        mark: Mark::Token(crate::random_secret()?),
        lease: None,
        cgroup: String::new(),
        group: me.status.group,
        ancestors: Vec::new(),
        grace: policy.grace,
        term: policy.term,
        spare: policy.spare.iter().map(resolve_spared).collect::<Result<_>>()?,
        scratch: policy.scratch.then(|| scratch_path(&id)).transpose()?,
        report: policy.report.as_ref().map(resolve_report).transpose()?,
        phase: Phase::Running,
        exit: None,
        notes: Default::default(),
        id,
    };
    Ok(Prepared { record, owner: owner.map(|(_, handle)| handle) })
}

/// The command, with the run's id and token in its environment.
pub fn image(spec: &Spec, record: &Record) -> Result<Image> {
    let build = || -> io::Result<Image> {
        let mut image = Image::new(&spec.program)?;
        image.set(RUN_ID_VARIABLE.as_bytes(), record.id.as_str().as_bytes())?;
        if let Mark::Token(token) = &record.mark {
            let enclosing = env::var(TOKEN_VARIABLE).unwrap_or_default();
            let tokens: Vec<&str> =
                enclosing.split_terminator(':').chain([token.as_str()]).collect();
            image.set(TOKEN_VARIABLE.as_bytes(), tokens.join(":").as_bytes())?;
        }
        if let Some(scratch) = &record.scratch {
            image.set(b"TMPDIR", scratch.as_bytes())?;
        }
        Ok(image)
    };
    build()
        .map_err(|cause| ErrorKind::Invalid.because(format!("cannot pass on the command: {cause}")))
}

fn pin_owner(owner: Owner, kind: Kind) -> Result<Option<(Identity, Handle)>> {
    let wanted = match (owner, kind) {
        (Owner::Pid(pid), _) => Some(pid),
        (Owner::Default, Kind::Run) => this_process::parent(),
        (Owner::Default, Kind::Session) | (Owner::None, _) => None,
    };
    let Some(pid) = wanted else { return Ok(None) };
    let gone = || {
        let message =
            format!("the owner, PID {pid}, is not running; name a live --owner or use --no-owner");
        ErrorKind::OwnerGone.because(message)
    };
    let table = System::default();
    let (identity, handle) = match Pinned::new(&table, pid) {
        Ok(pinned) => (pinned.identity, pinned.handle().try_clone().context("watch the owner")?),
        Err(Miss::Gone) => return Err(gone()),
        // Another user's process can be watched even where it cannot be read.
        Err(Miss::Unavailable) => {
            let handle = Handle::open(pid).context("watch the owner")?;
            (Identity { pid, started_ms: 0, inode: handle.inode() }, handle)
        }
    };
    // A parent that died before it was pinned has left its PID to anybody.
    if owner == Owner::Default && this_process::parent() != wanted {
        return Err(gone());
    }
    Ok(Some((identity, handle)))
}

/// `first` and the processes above it, ending with init.
pub fn ancestors_from(first: Option<Pid>) -> Vec<Pid> {
    let parent = |pid: &Pid| if *pid == Pid::INIT { None } else { procfs::status(*pid)?.parent };
    let mut ancestors: Vec<Pid> =
        std::iter::successors(first, parent).take(MOST_ANCESTORS).collect();
    if ancestors.last() != Some(&Pid::INIT) {
        ancestors.push(Pid::INIT);
    }
    ancestors
}

/// A path becomes the path that the kernel will show. A script shows only by its name.
fn resolve_spared(program: &OsText) -> Result<OsText> {
    if !program.as_bytes().contains(&b'/') {
        return Ok(program.clone());
    }
    let path = program.as_path();
    let resolved = fs::canonicalize(path).context_at("spare", path)?;
    let mut magic = [0; 2];
    let read =
        fs::File::open(&resolved).and_then(|mut file| io::Read::read_exact(&mut file, &mut magic));
    let script_name = path.file_name().filter(|_| read.is_ok() && magic == *b"#!");
    Ok(script_name.map_or_else(|| resolved.into(), OsText::from))
}

fn scratch_path(id: &RunId) -> Result<OsText> {
    let path = env::temp_dir().join(format!("{SCRATCH_PREFIX}{id}"));
    Ok(std::path::absolute(&path).context_at("use the scratch folder", &path)?.into())
}

/// Found out now, since at the end there may be nobody left to tell.
fn resolve_report(file: &OsText) -> Result<OsText> {
    let resolve = || -> io::Result<PathBuf> {
        // A link stays a link: the report replaces the file that it names.
        let path =
            fs::canonicalize(file.as_path()).or_else(|_| std::path::absolute(file.as_path()))?;
        if fs::metadata(&path).is_ok_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        procward_sys::files::check_writable(path.parent().unwrap_or(&path))?;
        Ok(path)
    };
    Ok(resolve().context_at("write the report to", file.as_path())?.into())
}
