//! Restore, judged by an independent terminal: each program runs in tmux directly, and in a
//! session that is detached and attached again.

use std::time::Instant;

use procward_testkit::{Launch, PATIENCE, World, sandbox, wait_until};

/// A private tmux server with one 80x24 pane.
struct Pane<'a> {
    world: &'a World,
    socket: &'static str,
}

impl<'a> Pane<'a> {
    fn open(world: &'a World, socket: &'static str, command: &str) -> Self {
        let pane = Self { world, socket };
        let command = format!("TERM=xterm-256color {command}; sleep 600");
        pane.tmux(&["-f", "/dev/null", "new-session", "-d", "-x80", "-y24", &command]);
        pane
    }

    fn tmux(&self, words: &[&str]) -> String {
        let mut tmux = self.world.command("tmux");
        tmux.env_remove("TMUX").env("SHELL", "/bin/sh").args(["-u", "-S", self.socket]);
        tmux.args(words).run().assert_code(0).stdout
    }

    fn expect(&self, text: &str) {
        wait_until(text, || self.tmux(&["capture-pane", "-p"]).contains(text));
    }

    fn play(&self, steps: &[(&str, &str)]) {
        for (keys, shown) in steps {
            if !keys.is_empty() {
                self.tmux(&["send-keys", "-l", keys]);
            }
            self.expect(shown);
        }
    }

    /// The cursor and modes, and then each row with its colours.
    fn picture(&self) -> Vec<String> {
        let modes = "#{cursor_x},#{cursor_y} #{cursor_flag} #{alternate_on} #{keypad_cursor_flag} \
            #{keypad_flag} #{mouse_any_flag} #{scroll_region_upper}-#{scroll_region_lower}";
        // Row by row, because tmux carries the colours of trailing blanks into the next row.
        let rows = Vec::from_iter((0..24).map(|row: u8| row.to_string()));
        let mut words = vec!["display", "-p", modes];
        rows.iter()
            .for_each(|row| words.extend([";", "capture-pane", "-ep", "-S", row, "-E", row]));
        self.tmux(&words).lines().map(|line| without_tail(line).into()).collect()
    }
}

/// Terminals differ in how they store erased cells.
fn without_tail(line: &str) -> &str {
    let line = line.trim_end_matches(' ');
    let is_sgr = |(_, rest): &(&str, &str)| {
        rest.strip_suffix('m').is_some_and(|it| it.chars().all(|it| "0123456789;:".contains(it)))
    };
    line.rsplit_once("\x1b[").filter(is_sgr).map_or(line, |(head, _)| without_tail(head))
}

fn assert_alike(direct: &Pane, restored: &Pane) {
    let began = Instant::now();
    while direct.picture() != restored.picture() {
        if began.elapsed() > PATIENCE / 2 {
            return assert_eq!(direct.picture(), restored.picture());
        }
    }
}

/// Steps are keys and the text that they bring up.
fn compare(world: &World, command: &str, before: &[(&str, &str)], after: &[(&str, &str)]) {
    let direct = Pane::open(world, "direct", command);
    let first = Pane::open(world, "first", &format!("procward attach it -- {command}"));
    direct.play(before);
    first.play(before);
    assert_alike(&direct, &first);
    first.play(&[("\x1c", "detached from")]);
    let second = Pane::open(world, "second", "procward attach it");
    assert_alike(&direct, &second);
    direct.play(after);
    second.play(after);
    assert_alike(&direct, &second);
}

fn write_text(world: &World) {
    let line = |number| format!("int line{number} = {number}; /* 日本語 e\u{301} */\n");
    world.write("text.c", String::from_iter((1..200).map(line)));
}

#[test]
fn vim() {
    sandbox!([Program("tmux"), Program("vim")], |world| {
        write_text(world);
        world.write("vimrc", "set nocp number mouse=a bg=dark t_RV= t_u7= t_RB= t_RF=\nsyntax on");
        let before = [("", "line1 "), (":vsplit\r90G", "line90 ")];
        compare(world, "vim -u vimrc -n -i NONE text.c", &before, &[("\x05\x05G", "line199")]);
    });
}

#[test]
fn less() {
    sandbox!([Program("tmux"), Program("less")], |world| {
        write_text(world);
        let before = [("", "line1 "), ("/line5[0-9]\r", "line60")];
        compare(world, "less text.c", &before, &[("kkk", "line47")]);
    });
}

#[test]
fn htop() {
    sandbox!([Program("tmux"), Program("htop")], |world| {
        // The help screen, because the figures of two htops differ.
        compare(world, "htop -d 100", &[("", "Quit"), ("h", "GNU GPL")], &[]);
    });
}

#[test]
fn a_shell_with_wide_and_combining_characters() {
    sandbox!([Program("tmux"), Program("bash")], |world| {
        write_text(world);
        world.write("../home/.bashrc", r"PS1='\[\e[1;32m\]ready>\[\e[0m\] '");
        world.write(
            "wide",
            format!("x{}\n\x1b[4;38;2;1;2;3ma\u{308}\x1b[0m end\n", "語".repeat(50)),
        );
        let before = [("", "ready>"), ("cat text.c wide\r", " end"), ("echo 日本", "echo 日本")];
        compare(world, "bash", &before, &[("\x7f語 $((6 * 7))\r", "日語 42")]);
        let history = Pane { world, socket: "second" }.tmux(&["capture-pane", "-p", "-S", "-"]);
        assert_eq!(history.matches("int line").count(), 199);
    });
}
