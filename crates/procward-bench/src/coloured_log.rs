//! What a talkative server prints: the same bytes every time.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use fastrand::Rng;

const LEVELS: [&str; 4] = ["32m INFO", "33m WARN", "1;31mERROR", "34mDEBUG"];
const WORDS: &str = "request served cache miss retry worker connection closed compiling module \
                     upstream timeout accepted queue flushed index snapshot written user session";

/// Writes a file of at least this many bytes, in lines of about 85 columns.
pub fn write(bytes: usize) -> Result<PathBuf> {
    let words: Vec<&str> = WORDS.split(' ').collect();
    let (mut log, mut rng, mut millis) = (String::new(), Rng::with_seed(1), 0);
    while log.len() < bytes {
        millis += rng.u32(..50);
        log += &line(millis, &words, &mut rng);
    }
    let path = std::path::absolute("coloured.log")?;
    fs::write(&path, log)?;
    Ok(path)
}

fn line(millis: u32, words: &[&str], rng: &mut Rng) -> String {
    let (minutes, seconds) = (millis / 60_000 % 60, f64::from(millis % 60_000) / 1000.0);
    let (level, colour) = (LEVELS[rng.usize(..LEVELS.len())], rng.u8(30..50));
    let text: Vec<&str> = (0..rng.usize(4..10)).map(|_| words[rng.usize(..words.len())]).collect();
    let (module, message, id, took) = (text[0], text[1..].join(" "), rng.u32(..), rng.u16(..2000));
    format!(
        "\x1b[2m12:{minutes:02}:{seconds:06.3}\x1b[0m \x1b[{level}\x1b[0m \
         \x1b[38;5;{colour}mapp::{module}\x1b[0m {message} id=\x1b[36m{id:08x}\x1b[0m took={took}ms\n"
    )
}
