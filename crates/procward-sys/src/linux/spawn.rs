//! Starting the root: forked at once, held at a gate, and executed when the run is on record.

use std::ffi::{CStr, CString, c_char};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::ptr;

use procward_core::process::Pid;
use procward_core::wire::{OsText, Program};

use super::cgroup::Lease;
use super::signals::Inheritance;
use super::this_process::exit_now;
use super::{checked, children};

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

/// What the root's standard descriptors are.
pub enum Stdio {
    /// Those of the caller, with its process group and terminal.
    Inherit,
    /// These, in a new session without a terminal.
    Detached([OwnedFd; 3]),
    /// This terminal, in a new session that it controls.
    Terminal(OwnedFd),
}

/// A command in the form that `execvp` takes.
pub struct Image {
    arguments: Vec<CString>,
    folder: Option<CString>,
    clear_env: bool,
    /// The names, each with its `=`, whose inherited values are dropped.
    replaced: Vec<Vec<u8>>,
    added: Vec<CString>,
}

impl Image {
    /// Fails on text that the kernel cannot pass.
    pub fn new(program: &Program) -> io::Result<Self> {
        let c_string = |text: &OsText| CString::new(text.as_bytes());
        let mut image = Self {
            arguments: program.command.iter().map(c_string).collect::<Result<_, _>>()?,
            folder: program.cwd.as_ref().map(c_string).transpose()?,
            clear_env: program.clear_env,
            replaced: program.unset.iter().map(|name| [name.as_bytes(), b"="].concat()).collect(),
            added: Vec::new(),
        };
        if image.arguments.is_empty() {
            return Err(io::Error::other("it is empty"));
        }
        for (name, value) in &program.env {
            image.set(name.as_bytes(), value.as_bytes())?;
        }
        Ok(image)
    }

    /// Sets a variable, in place of any earlier value.
    pub fn set(&mut self, name: &[u8], value: &[u8]) -> io::Result<()> {
        if name.is_empty() || name.contains(&b'=') {
            return Err(io::Error::other("the name of a variable is empty or holds `=`"));
        }
        let prefix = [name, b"="].concat();
        self.added.retain(|entry| !entry.as_bytes().starts_with(&prefix));
        self.added.push(CString::new([&prefix, value].concat())?);
        self.replaced.push(prefix);
        Ok(())
    }

    /// The inherited entries stay as they are, in order, even those that are not `NAME=VALUE`.
    fn environment(&self) -> Vec<*const c_char> {
        let mut entries = Vec::new();
        // SAFETY: `environ` is a null-terminated array of C strings, and this process has no other
        // thread that could change it.
        unsafe {
            let mut cursor = environ;
            while !self.clear_env && !cursor.is_null() && !(*cursor).is_null() {
                let entry = CStr::from_ptr(*cursor).to_bytes();
                if !self.replaced.iter().any(|prefix| entry.starts_with(prefix)) {
                    entries.push(*cursor);
                }
                cursor = cursor.add(1);
            }
        }
        entries.extend(pointers(&self.added));
        entries
    }
}

fn pointers(strings: &[CString]) -> impl Iterator<Item = *const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()])
}

/// A forked root that has not executed its command yet. Dropping this makes it exit instead.
pub struct Gate {
    /// The root.
    pub pid: Pid,
    /// Whether it is in the lease.
    pub is_leased: bool,
    socket: UnixStream,
}

/// Why the command was not executed.
#[derive(Debug)]
pub enum ExecError {
    /// Its folder or descriptors could not be set up.
    Setup(io::Error),
    /// `execvp` failed.
    Exec(io::Error),
}

const SETUP_FAILED: u8 = 0;
const EXEC_FAILED: u8 = 1;

impl Gate {
    /// Forks the root, into the lease if the kernel allows. Only a process with one thread may
    /// call this, as the child of [`children::fork`] is.
    pub fn fork(
        image: &Image,
        stdio: Stdio,
        signals: Inheritance,
        lease: Option<&Lease>,
    ) -> io::Result<Self> {
        let (socket, childs_end) = UnixStream::pair()?;
        let (arguments, environment) =
            (Vec::from_iter(pointers(&image.arguments)), image.environment());
        let born_inside = lease.and_then(|lease| fork_into(lease).ok());
        let Some(pid) = born_inside.map_or_else(children::fork, Ok)? else {
            drop(socket);
            become_root(childs_end, image, &arguments, &environment, &stdio, signals)
        };
        let is_leased =
            born_inside.is_some() || lease.is_some_and(|lease| lease.admit(pid).is_ok());
        Ok(Self { pid, is_leased, socket })
    }

    /// Lets the root execute. The gate becomes readable when it has, or has failed to.
    pub fn open(&self) {
        // A root that is dead already is reported by its exit status.
        let _ = (&self.socket).write_all(&[1]);
    }

    /// Waits for the outcome of [`Self::open`].
    pub fn outcome(mut self) -> Result<(), ExecError> {
        let mut message = [0; 2];
        if self.socket.read_exact(&mut message).is_err() {
            return Ok(());
        }
        let error = io::Error::from_raw_os_error(message[1].into());
        Err(if message[0] == EXEC_FAILED {
            ExecError::Exec(error)
        } else {
            ExecError::Setup(error)
        })
    }
}

impl AsFd for Gate {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// Moving a process into a cgroup waits for the whole kernel to be quiet, which takes
/// milliseconds; being born in one does not.
fn fork_into(lease: &Lease) -> io::Result<Option<Pid>> {
    const CLONE_INTO_CGROUP: u64 = 1 << 33;
    let folder = lease.open()?;
    // `struct clone_args`: the flags come first, the exit signal fifth and the cgroup last.
    let mut arguments = [0u64; 11];
    (arguments[0], arguments[4], arguments[10]) =
        (CLONE_INTO_CGROUP, libc::SIGCHLD as u64, folder.as_raw_fd() as u64);
    // SAFETY: without CLONE_VM or a stack this is a fork. The C library is not told, so the child
    // must keep to plain system calls until it executes, as `become_root` does.
    let pid = checked(unsafe {
        libc::syscall(libc::SYS_clone3, arguments.as_ptr(), size_of_val(&arguments))
    })?;
    Ok(Pid::new(pid as i32))
}

fn become_root(
    mut gate: UnixStream,
    image: &Image,
    arguments: &[*const c_char],
    environment: &[*const c_char],
    stdio: &Stdio,
    signals: Inheritance,
) -> ! {
    let setup = set_up(image, stdio);
    if gate.read_exact(&mut [0]).is_err() {
        exit_now(125);
    }
    let (stage, error) = match setup {
        Err(error) => (SETUP_FAILED, error),
        Ok(()) => {
            signals.restore();
            // SAFETY: both arrays end in null and outlive the call, and `Image::new` saw a first
            // argument. `execvp` searches the `PATH` of the new environment.
            unsafe {
                environ = environment.as_ptr();
                libc::execvp(arguments[0], arguments.as_ptr());
            }
            (EXEC_FAILED, io::Error::last_os_error())
        }
    };
    let _ = gate.write_all(&[stage, error.raw_os_error().unwrap_or(libc::EIO) as u8]);
    exit_now(match (stage, error.kind()) {
        (SETUP_FAILED, _) => 125,
        (_, io::ErrorKind::NotFound) => 127,
        _ => 126,
    })
}

fn set_up(image: &Image, stdio: &Stdio) -> io::Result<()> {
    if let Some(folder) = &image.folder {
        rustix::process::chdir(folder.as_c_str())?;
    }
    let [input, output, errors] = match stdio {
        Stdio::Inherit => return Ok(()),
        Stdio::Detached(descriptors) => descriptors.each_ref(),
        Stdio::Terminal(terminal) => [terminal; 3],
    };
    rustix::process::setsid()?;
    if let Stdio::Terminal(terminal) = stdio {
        rustix::process::ioctl_tiocsctty(terminal)?;
    }
    rustix::stdio::dup2_stdin(input)?;
    rustix::stdio::dup2_stdout(output)?;
    Ok(rustix::stdio::dup2_stderr(errors)?)
}
