//! `capture` and `adopt` for a caller with threads, which cannot be a front itself.

use std::process::Stdio;

use procward_core::process::Pid;
use procward_core::wire::{Caller, CaptureOptions, Captured, Owner, RunId, Spec, Task};

use super::Context;
use crate::command::Command;
use crate::error::Result;

pub(crate) fn capture(
    context: &Context<'_>,
    mut spec: Spec,
    options: CaptureOptions,
    caller: Caller,
) -> Result<Captured> {
    let program = &mut spec.program;
    if let Some(folder) = caller.folder {
        program.cwd = Some(
            program
                .cwd
                .as_ref()
                .map_or(folder.clone(), |cwd| folder.as_path().join(cwd.as_path()).into()),
        );
    }
    if let Some(mut environment) = caller.environment.filter(|_| !program.clear_env) {
        environment.retain(|(name, _)| !program.unset.contains(name));
        program.env.splice(..0, environment);
        program.clear_env = true;
    }
    if spec.policy.owner == Owner::Default {
        spec.policy.owner = context.client.map_or(Owner::Default, Owner::Pid);
    }
    front(context, spec)
        .capture_or_yield(CaptureOptions { stream: false, ..options }, context.patience.cancel)
}

pub(crate) fn adopt(context: &Context<'_>, pid: Pid, mut spec: Spec) -> Result<RunId> {
    if spec.policy.owner == Owner::Default {
        spec.policy.owner = Owner::None;
    }
    Ok(front(context, spec).start(Task::Adopt(pid))?.id().clone())
}

fn front(context: &Context<'_>, spec: Spec) -> Command {
    let mut command = Command::from(spec);
    command.binary(context.binary).runtime_dir(context.store.runtime()).stdin(Stdio::null());
    command
}
