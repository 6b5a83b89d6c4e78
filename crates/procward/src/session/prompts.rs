//! Following a shell through its prompt marks (OSC 133) and what is typed at it.

use procward_core::idleness::Shell;
use procward_screen::Mark;

use super::LastCommand;

const CTRL_C: u8 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Unmarked,
    /// At a fresh primary prompt.
    Reading,
    Editing,
    Working,
}

#[derive(Debug, Default)]
pub struct Prompts {
    stage: Stage,
    /// Lines that were entered and have had no prompt yet. A program may have read them instead.
    lines_ahead: usize,
    /// Whether such lines were written off without proof. The shell may be running one.
    is_presumed: bool,
    /// Whether the last input did not end a line, so that the shell may be holding it.
    is_mid_line: bool,
    /// Where the last prompt ended.
    prompt_end: u64,
    /// Whether a line was printed after it.
    has_spoken: bool,
    is_secondary: bool,
    /// Whether a command has ended since the last primary prompt. Without that, one is a redraw.
    has_ended: bool,
    /// Whether this shell says when output starts, as dash cannot.
    marks_output: bool,
    is_output_marked: bool,
    current: Option<LastCommand>,
    last: LastCommand,
}

/// Whether a shell is ready for a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    No,
    /// It has prompted, but may be about to read a line that was typed ahead.
    Perhaps,
    Yes,
}

impl Prompts {
    pub fn on_input(&mut self, bytes: &[u8]) {
        let ends_line = |byte: &u8| matches!(*byte, b'\r' | b'\n' | CTRL_C);
        let Some(last) = bytes.last() else { return };
        let lines = bytes.iter().filter(|byte| ends_line(byte)).count();
        self.lines_ahead = self.lines_ahead.saturating_add(lines);
        self.is_mid_line = !ends_line(last);
        self.is_presumed &= lines == 0;
        if matches!(self.stage, Stage::Reading | Stage::Editing) {
            self.stage = if lines > 0 { Stage::Working } else { Stage::Editing };
            self.current.iter_mut().for_each(|command| command.has_echo = true);
        }
    }

    /// `start` and `end` are the offsets of the mark itself.
    pub fn on_mark(&mut self, mark: Mark, start: u64, end: u64) {
        match mark {
            Mark::PromptStart { secondary } => self.is_secondary = secondary,
            Mark::InputStart => self.on_prompt(end),
            Mark::OutputStart if !std::mem::replace(&mut self.is_output_marked, true) => {
                (self.stage, self.marks_output) = (Stage::Working, true);
                self.current = Some(LastCommand { start: end, ..LastCommand::default() });
            }
            Mark::OutputStart => {}
            Mark::CommandEnd(exit_code) => {
                if let Some(command) = self.current.take() {
                    self.last = LastCommand { exit_code, end: start, ..command };
                    self.lines_ahead = self.lines_ahead.saturating_sub(1);
                }
                (self.stage, self.has_ended) = (Stage::Working, true);
            }
        }
    }

    fn on_prompt(&mut self, end: u64) {
        if self.is_secondary {
            self.lines_ahead = self.lines_ahead.saturating_sub(1);
            self.stage = Stage::Editing;
        } else if std::mem::take(&mut self.has_ended) || self.stage == Stage::Unmarked {
            self.stage = Stage::Reading;
        } else {
            return;
        }
        (self.prompt_end, self.has_spoken, self.is_output_marked) = (end, false, false);
        // A line editor echoes what was typed ahead only now; a plain terminal did so before.
        self.current =
            Some(LastCommand { start: end, has_echo: self.marks_output, ..LastCommand::default() });
    }

    /// Takes output, after its marks; `end` is the offset after it.
    pub fn on_output(&mut self, bytes: &[u8], end: u64) {
        if self.stage == Stage::Reading {
            let after_prompt = (end.saturating_sub(self.prompt_end) as usize).min(bytes.len());
            self.has_spoken |= bytes[bytes.len() - after_prompt..].contains(&b'\n');
        }
    }

    pub fn readiness(&self) -> Readiness {
        match (self.stage, self.lines_ahead) {
            (Stage::Reading, 0) => Readiness::Yes,
            (Stage::Reading, _) => Readiness::Perhaps,
            _ => Readiness::No,
        }
    }

    /// The shell was seen to wait for input, so the lines ahead went to its commands.
    pub fn settle(&mut self) {
        // Where the start of a command is not marked, `read` looks just like the prompt.
        self.is_presumed = !self.marks_output;
        self.lines_ahead = 0;
    }

    pub fn marks_output(&self) -> bool {
        self.marks_output
    }

    pub fn last_command(&self) -> LastCommand {
        self.last
    }

    pub fn shell(&self) -> Shell {
        match self.stage {
            Stage::Unmarked => Shell::Unmarked,
            Stage::Reading if self.is_mid_line => Shell::Editing,
            Stage::Reading if self.has_spoken || self.lines_ahead > 0 => Shell::Working,
            Stage::Reading if self.is_presumed => Shell::TypedAhead,
            Stage::Reading => Shell::AtPrompt,
            Stage::Editing => Shell::Editing,
            Stage::Working => Shell::Working,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prompt(prompts: &mut Prompts, code: i32, at: u64) {
        prompts.on_mark(Mark::CommandEnd(Some(code)), at, at + 1);
        prompts.on_mark(Mark::PromptStart { secondary: false }, at + 1, at + 2);
        prompts.on_mark(Mark::InputStart, at + 4, at + 5);
    }

    #[test]
    fn a_command_lies_between_its_marks() {
        let mut prompts = Prompts::default();
        prompt(&mut prompts, 0, 0);
        assert_eq!((prompts.shell(), prompts.last_command().exit_code), (Shell::AtPrompt, None));
        prompts.on_input(b"false\r");
        assert_eq!(prompts.readiness(), Readiness::No);
        prompts.on_mark(Mark::OutputStart, 12, 13);
        prompt(&mut prompts, 1, 20);
        assert_eq!(prompts.readiness(), Readiness::Yes);
        assert_eq!(
            prompts.last_command(),
            LastCommand { exit_code: Some(1), start: 13, end: 20, has_echo: false }
        );
    }

    #[test]
    fn a_redrawn_prompt_does_not_hide_a_half_typed_command() {
        let mut prompts = Prompts::default();
        prompt(&mut prompts, 0, 0);
        prompts.on_input(b"rm -r");
        prompts.on_mark(Mark::InputStart, 30, 31);
        assert_eq!(prompts.shell(), Shell::Editing);
    }

    #[test]
    fn a_line_typed_ahead_is_not_answered_by_the_prompt_before_it() {
        let mut prompts = Prompts::default();
        prompts.on_input(b"sleep 9\r");
        prompt(&mut prompts, 0, 9);
        assert_eq!((prompts.readiness(), prompts.shell()), (Readiness::Perhaps, Shell::Working));
    }
}
