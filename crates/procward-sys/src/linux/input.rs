//! Reading a file that may be a pipe.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use procward_core::Moment;
use rustix::fs::{Mode, OFlags};

use super::machine::now;
use super::poll::{self, Interest};

/// Reads up to `most` bytes of a file. A pipe that has not ended by the deadline, or that nobody
/// has opened for writing, fails with `TimedOut`.
pub fn read_before(path: &Path, most: u64, deadline: Option<Moment>) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::open(path, flags, Mode::empty())?).take(most);
    let mut content = Vec::new();
    // Before its first writer a FIFO reads as empty, but does not poll as readable.
    while poll::wait_for(file.get_ref(), Interest::Read, deadline) {
        match file.read_to_end(&mut content) {
            Ok(_) => return Ok(content),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            Err(_) if deadline.is_some_and(|deadline| now() >= deadline) => break,
            Err(_) => {}
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}
