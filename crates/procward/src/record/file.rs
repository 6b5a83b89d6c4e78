//! Versioned JSON files that appear whole or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;

use procward_core::process::Pid;
use procward_core::wire::SCHEMA;
use procward_sys::{files, this_process};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::channel::encode;
use crate::error::{Context, Result};

/// A record of 100,000 members is a tenth of this.
const LARGEST_FILE: u64 = 64 << 20;

const DRAFT_PREFIX: &str = ".procward-";

/// Writes beside `path` and renames.
pub fn write_atomically(path: &Path, content: &[u8], mut options: OpenOptions) -> io::Result<()> {
    options.write(true).create_new(true);
    match write_through_draft(path, content, &options) {
        // A sweep in another PID namespace takes our draft for a dead writer's.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            write_through_draft(path, content, &options)
        }
        result => result,
    }
}

/// Who made this file, if it is a draft.
pub fn writer_of_draft(path: &Path) -> Option<Pid> {
    path.file_name()?.to_str()?.strip_prefix(DRAFT_PREFIX)?.split_once('-')?.0.parse().ok()
}

fn write_through_draft(path: &Path, content: &[u8], options: &OpenOptions) -> io::Result<()> {
    let tag = u64::from_ne_bytes(procward_sys::machine::random()?);
    let draft = path.with_file_name(format!("{DRAFT_PREFIX}{}-{tag:x}", this_process::pid()));
    let mut file = options.open(&draft)?;
    let result = file.write_all(content).and_then(|()| fs::rename(&draft, path));
    if result.is_err() {
        let _ = fs::remove_file(&draft);
    }
    result
}

pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, &encode(value), files::private_options()).context_at("write", path)
}

/// The value in the file, or why it cannot be trusted; `None` if there is no such file.
pub fn load<V: DeserializeOwned>(path: &Path) -> Option<Result<V, String>> {
    match read_private(path) {
        Ok(content) => Some(parse(&content)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => Some(Err(format!("its record cannot be used: {error}"))),
    }
}

/// Whether the file holds this text. That is much cheaper to tell than its value.
pub fn mentions(path: &Path, text: &str) -> bool {
    read_private(path)
        .is_ok_and(|content| str::from_utf8(&content).is_ok_and(|it| it.contains(text)))
}

fn read_private(path: &Path) -> io::Result<Vec<u8>> {
    let file = files::private_options().read(true).open(path)?;
    let metadata = file.metadata()?;
    files::check_private(&metadata)?;
    if !metadata.is_file() || metadata.len() > LARGEST_FILE {
        return Err(io::Error::other("it is not a file of at most 64 MiB"));
    }
    // These files are replaced, never extended, so one read of the known length takes it all.
    let mut content = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut content)?;
    Ok(content)
}

fn parse<V: DeserializeOwned>(content: &[u8]) -> Result<V, String> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: u32,
    }
    let damaged = |error| format!("its record is damaged: {error}");
    match serde_json::from_slice::<Versioned>(content).map_err(damaged)?.schema {
        SCHEMA => serde_json::from_slice(content).map_err(damaged),
        other => Err(format!("its record has format {other}, and this procward reads {SCHEMA}")),
    }
}
