//! The evidence that procward answered on the far side.
//!
//! `ssh` exits with 0 after whatever the server chose to run, such as a key's forced command. So
//! the far shell prints procward's version and then a random word, before it executes procward.

use std::io;

use procward_sys::machine;
use procward_sys::output::Output;

/// Of the output before the greeting, this much is held back, since the greeting may begin in it.
const HELD_BYTES: usize = 4096;

pub struct Greeting {
    nonce: String,
    held: Vec<u8>,
    is_complete: bool,
}

impl Greeting {
    pub fn new() -> io::Result<Self> {
        let nonce = format!("procward-{:016x}", u64::from_ne_bytes(machine::random()?));
        Ok(Self { nonce, held: Vec::new(), is_complete: false })
    }

    /// A line for any shell that greets, and then executes `binary` with `words`.
    pub fn shell_line(&self, binary: &str, words: &str) -> String {
        format!("{binary} --version && echo {} && exec {binary} {words}", self.nonce)
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Takes more of the far side's output, and returns the part after the greeting. What came
    /// before the greeting goes to standard error.
    pub fn receive(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend(bytes);
        let Some((start, end)) = find(&self.held, &self.nonce) else {
            self.pass_on(self.held.len().saturating_sub(HELD_BYTES));
            return Vec::new();
        };
        self.is_complete = true;
        let output = self.held.split_off(end);
        self.pass_on(start);
        self.held.clear();
        output
    }

    /// Passes on what is held, once no greeting can come any more.
    pub fn give_up(&mut self) {
        self.pass_on(self.held.len());
    }

    fn pass_on(&mut self, count: usize) {
        if count > 0 {
            let _ = Output::stderr().write_all(self.held.drain(..count).as_slice());
        }
    }
}

/// Where the greeting starts and ends. On a terminal, its lines end in CR LF.
fn find(output: &[u8], nonce: &str) -> Option<(usize, usize)> {
    let mut version_start = None;
    let mut end = 0;
    for line in output.split_inclusive(|byte| *byte == b'\n') {
        let start = end;
        end += line.len();
        let text = line.strip_suffix(b"\n")?.trim_ascii_end();
        if let Some(version_start) = version_start
            && text == nonce.as_bytes()
        {
            return Some((version_start, end));
        }
        version_start = find_version(text).map(|offset| start + offset);
    }
    None
}

/// Where `procward X.Y.Z` starts, if it ends the line. A login script may have begun that line.
fn find_version(line: &[u8]) -> Option<usize> {
    let space = line.iter().rposition(|byte| *byte == b' ')?;
    let before = line[..space].strip_suffix(b"procward")?;
    let parts = line[space + 1..].split(|byte| *byte == b'.');
    let numbers = parts.take_while(|part| part.first().is_some_and(u8::is_ascii_digit));
    (numbers.count() >= 3).then_some(before.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_version_and_then_the_nonce_are_a_greeting() {
        for (output, expected) in [
            ("procward 0.1.0\nN\nrest", Some((0, 17))),
            ("hi\nno newlineprocward 10.2.0-rc.1\r\nN\r\n", Some((13, 38))),
            ("procward 0.1.0\nN", None),
            ("procward 0.1.0\nother\nN\n", None),
            ("true (GNU coreutils) 9.1.0\nN\n", None),
            ("procward --version\nN\n", None),
            ("procward --version && echo N && exec procward\n", None),
        ] {
            assert_eq!(find(output.as_bytes(), "N"), expected, "{output:?}");
        }
    }
}
