//! Measures speed and memory at 120x40 on a 20 MB coloured log, or on the file given.
//!
//! `cargo run --release -p procward-screen --example throughput [FILE]`
//!
//! CPU time and memory are read from Linux's `/proc`.

use std::error::Error;
use std::fs;
use std::hint::black_box;
use std::io::Write;

use procward_screen::{PlainText, QueryFilter, Screen, Size, Undo};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const HISTORY: usize = 10_000;
/// What one read of a PTY gives.
const READ: usize = 4096;

fn main() -> Result<()> {
    let size = Size::new(120, 40).ok_or("bad size")?;
    let log = match std::env::args_os().nth(1) {
        Some(path) => fs::read(path)?,
        None => coloured_log(20_000_000)?,
    };

    // Many screens are kept alive, so that the allocator's slack evens out.
    let mut screens = Vec::with_capacity(300);
    let filled = &log[..log.len().min(4_000_000)];
    for (name, input, count) in [
        ("fresh", &[][..], 200),
        ("at a prompt", b"user@host:~$ ", 80),
        ("full history", filled, 10),
    ] {
        let before = private_kib()?;
        for _ in 0..count {
            let mut screen = Screen::new(size, HISTORY);
            input.chunks(READ).for_each(|chunk| screen.feed(chunk, &mut Vec::new()));
            screens.push(screen);
        }
        println!("{name:<14}{:>6.0} KiB", (private_kib()? - before) / f64::from(count));
    }

    let (mut screen, mut events) = (Screen::new(size, HISTORY), Vec::new());
    speed("Screen", &log, |chunk, _| screen.feed(chunk, &mut events))?;
    let (mut filter, mut undo, mut plain) = (QueryFilter::new(), Undo::new(), PlainText::new());
    speed("QueryFilter", &log, |chunk, out| filter.filter(chunk, out))?;
    speed("Undo", &log, |chunk, _| undo.track(chunk))?;
    speed("PlainText", &log, |chunk, out| plain.push(chunk, out))?;

    let start = std::time::Instant::now();
    let bytes = screen.restore().len();
    println!("{:<14}{:>6} KiB in {:.1?}", "restore", bytes / 1024, start.elapsed());
    Ok(())
}

/// Prints the median of five passes.
fn speed(name: &str, log: &[u8], mut take: impl FnMut(&[u8], &mut Vec<u8>)) -> Result<()> {
    let (mut rates, mut out) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        let start = cpu_seconds()?;
        for chunk in log.chunks(READ) {
            take(chunk, &mut out);
            black_box(&mut out).clear();
        }
        rates.push(log.len() as f64 / 1e6 / (cpu_seconds()? - start));
    }
    rates.sort_by(f64::total_cmp);
    println!("{name:<14}{:>6.0} MB/s of CPU", rates[2]);
    Ok(())
}

/// Lines of about 100 columns with a time, a level, a module, words and random ids.
fn coloured_log(bytes: usize) -> Result<Vec<u8>> {
    const LEVELS: [&str; 4] = ["32m INFO", "33m WARN", "1;31mERROR", "34mDEBUG"];
    let words: Vec<_> = "request served cache miss retry worker connection closed compiling module upstream timeout \
                         accepted queue flushed index snapshot written user session"
        .split(' ')
        .collect();
    let (mut log, mut rng) = (Vec::with_capacity(bytes + 1000), fastrand::Rng::with_seed(1));
    let mut millis = 0;
    while log.len() < bytes {
        millis += rng.u32(..50);
        let (minutes, seconds) = (millis / 60_000 % 60, f64::from(millis % 60_000) / 1000.0);
        write!(
            log,
            "\x1b[2m12:{minutes:02}:{seconds:06.3}\x1b[0m \x1b[{}\x1b[0m ",
            LEVELS[rng.usize(..4)]
        )?;
        write!(
            log,
            "\x1b[38;5;{}mapp::{}\x1b[0m",
            rng.u8(30..50),
            words[rng.usize(..words.len())]
        )?;
        for _ in 0..rng.usize(3..9) {
            write!(log, " {}", words[rng.usize(..words.len())])?;
        }
        write!(log, " id=\x1b[36m{:08x}\x1b[0m took={}ms\r\n", rng.u32(..), rng.u16(..2000))?;
    }
    Ok(log)
}

fn cpu_seconds() -> Result<f64> {
    // The kernel brings the figure up to date when the thread leaves the CPU.
    std::thread::sleep(std::time::Duration::from_micros(1));
    let stat = fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(stat.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
}

fn private_kib() -> Result<f64> {
    let rollup = fs::read_to_string("/proc/self/smaps_rollup")?;
    let line = rollup
        .lines()
        .find_map(|line| line.strip_prefix("Anonymous:"))
        .ok_or("no memory figure")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}
