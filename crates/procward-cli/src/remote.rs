//! `--host`: the same command line, carried out by another machine's procward through `ssh`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use procward::wire::OsText;
use procward::{ErrorKind, Result, Signal};
use procward_sys::poll::Poll;
use procward_sys::signals::Inbox;

use crate::borrowed_terminal::BorrowedTerminal;

/// `ssh`'s own failure.
const SSH_FAILED: i32 = 255;

/// What the remote command does with the user's terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Nothing,
    /// It may ask a question.
    Questions,
    /// It draws on it.
    Screen,
}

/// A destination that `ssh` cannot take for an option.
pub fn destination(text: &str) -> Result<String, &'static str> {
    let is_plain = !text.is_empty()
        && !text.starts_with('-')
        && !text.contains(|it: char| it.is_control() || it.is_whitespace());
    if is_plain {
        Ok(text.into())
    } else {
        Err("write a destination as ssh takes it, such as user@host")
    }
}

/// The arguments travel as one word that means nothing to any shell.
fn pack(arguments: &[OsString]) -> String {
    let terminated = arguments.iter().flat_map(|argument| [argument.as_encoded_bytes(), b"\0"]);
    BASE64_URL_SAFE_NO_PAD.encode(terminated.collect::<Vec<_>>().concat())
}

pub fn unpack(word: &str) -> Result<Vec<OsString>> {
    let bytes =
        BASE64_URL_SAFE_NO_PAD.decode(word).map_err(|cause| ErrorKind::Invalid.because(cause))?;
    let arguments = bytes.strip_suffix(b"\0").unwrap_or_default().split(|byte| *byte == 0);
    Ok(arguments.map(|argument| OsText::from_bytes(argument.to_vec()).0).collect())
}

pub fn run(host: &str, arguments: &[OsString], needs: Needs) -> Result<u8> {
    let variable = |name, default: &str| {
        std::env::var(name).ok().filter(|it| !it.is_empty()).unwrap_or(default.into())
    };
    let (ssh, binary) =
        (variable("PROCWARD_SSH", "ssh"), variable("PROCWARD_REMOTE_BIN", "procward"));
    if !binary.chars().all(|it| it.is_ascii_alphanumeric() || "/._~+-".contains(it)) {
        return Err(ErrorKind::Invalid
            .because("PROCWARD_REMOTE_BIN may hold only letters, digits and / . _ ~ + -"));
    }
    let needs = if io::stdin().is_terminal() && io::stdout().is_terminal() {
        needs
    } else {
        Needs::Nothing
    };
    let mut command = Command::new(&ssh);
    command.arg(if needs == Needs::Nothing { "-T" } else { "-t" }).args(["-e", "none", "--", host]);
    command.arg(format!("{binary} remote {}", pack(arguments)));
    let failed = |cause| ErrorKind::Failed.because(format!("cannot run {ssh}: {cause}"));
    let status = match needs {
        Needs::Screen => {
            let mut terminal = BorrowedTerminal::take()?;
            let mut child = command.stdout(Stdio::piped()).spawn().map_err(failed)?;
            let shown = show(&mut child, &mut terminal);
            // It is our unreaped child, and has exited unless we were told to.
            let status = if shown == Ok(true) {
                child.wait()
            } else {
                child.kill().and_then(|()| child.wait())
            };
            shown.and(status.map_err(failed))?
        }
        Needs::Nothing | Needs::Questions => command.status().map_err(failed)?,
    };
    match status.code() {
        Some(SSH_FAILED) | None => Err(ErrorKind::Unknown.because(format!("{host} is unknown: ssh could not reach it, or lost the link; its sessions are not affected"))),
        Some(code) => Ok(code as u8),
    }
}

/// Passes the remote screen on, so that its modes can be undone even if the link drops. Says
/// whether that came to its end.
fn show(ssh: &mut Child, terminal: &mut BorrowedTerminal) -> Result<bool> {
    let inbox = Inbox::of(&[Signal::Term, Signal::Hup, Signal::Int, Signal::Quit])
        .map_err(|cause| ErrorKind::Failed.because(cause))?;
    let mut buffer = vec![0; 64 << 10];
    loop {
        let mut poll = Poll::default();
        poll.read(true, Some(&inbox));
        poll.read(false, ssh.stdout.as_ref());
        match poll.wait(None).first() {
            Some(true) => return Ok(false),
            None => {}
            Some(false) => match ssh.stdout.as_mut().map(|output| output.read(&mut buffer)) {
                Some(Ok(count @ 1..)) => terminal.write(&buffer[..count])?,
                _ => return Ok(true),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_arguments_travel_as_one_plain_word() {
        let arguments = [&b"send"[..], b"", b"'; $(x) \n\xff", b""]
            .map(|bytes| OsText::from_bytes(bytes.to_vec()).0);
        let word = pack(&arguments);
        assert!(word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)));
        assert_eq!(unpack(&word).unwrap(), arguments);
    }
}
