//! Writes the man pages and completions below a `share` folder.

use std::path::PathBuf;
use std::{env, fs, io};

use clap_complete::Shell;

fn main() -> io::Result<()> {
    let share =
        PathBuf::from(env::args_os().nth(1).ok_or(io::Error::other("usage: manuals FOLDER"))?);
    let folder = |name: &str| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(procward_cli::command_line(), folder("man/man1")?)?;
    for (shell, place, name) in [
        (Shell::Bash, "bash-completion/completions", "procward"),
        (Shell::Fish, "fish/vendor_completions.d", "procward.fish"),
        (Shell::Zsh, "zsh/site-functions", "_procward"),
    ] {
        fs::write(folder(place)?.join(name), procward_cli::completion_script(shell))?;
    }
    Ok(())
}
