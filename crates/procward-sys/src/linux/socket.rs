//! Unix sockets: publishing one safely, knowing its peer, and handing it over.

use std::fs;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use procward_core::process::Pid;
use rustix::fs::{Mode, OFlags};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType,
};

use super::handle::Handle;
use super::{checked, machine};

/// The process at the other end of a socket, as of when it connected or listened.
#[derive(Debug)]
pub struct Peer {
    /// Its effective user id.
    pub user: u32,
    /// Its PID, unless it is outside our namespace.
    pub pid: Option<Pid>,
}

impl Peer {
    /// Asks the kernel.
    pub fn of(socket: &UnixStream) -> io::Result<Self> {
        let libc::ucred { pid, uid, .. } =
            option(socket, libc::SO_PEERCRED, libc::ucred { pid: 0, uid: 0, gid: 0 })?;
        Ok(Self { user: uid, pid: Pid::new(pid) })
    }

    /// Whether it is our user's.
    pub fn is_same_user(&self) -> bool {
        self.user == machine::user_id()
    }

    /// Pins the peer of `socket`. Before Linux 6.5 this goes by PID, so do it right after `accept`.
    pub fn pin(&self, socket: &UnixStream) -> io::Result<Handle> {
        const SO_PEERPIDFD: i32 = 77;
        match (option(socket, SO_PEERPIDFD, -1), self.pid) {
            // SAFETY: the kernel has just made this descriptor for us.
            (Ok(fd), _) => Ok(Handle(unsafe { OwnedFd::from_raw_fd(fd) })),
            (Err(error), Some(pid)) if error.raw_os_error() == Some(libc::ENOPROTOOPT) => {
                Handle::open(pid)
            }
            (Err(error), _) => Err(error),
        }
    }
}

/// `T` is a plain C type, of which every bit pattern is valid.
fn option<T: Copy>(socket: &UnixStream, name: i32, mut value: T) -> io::Result<T> {
    let mut length = size_of::<T>() as libc::socklen_t;
    // SAFETY: the kernel writes at most `length` bytes into `value`.
    checked(unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            name,
            (&raw mut value).cast(),
            &mut length,
        )
    })?;
    Ok(value)
}

/// A file that we put at a path, and that a successor may replace. Dropping this removes nothing.
#[derive(Debug)]
pub struct Published {
    path: PathBuf,
    /// Keeps the inode's number from being given to another file.
    pinned: fs::File,
}

impl Published {
    /// Remembers the file that is at `path` now.
    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.into(), pinned: open_path(path, OFlags::NOFOLLOW)?.into() })
    }

    /// Listens at `path`, which appears only once the socket is private and takes connections.
    /// An existing file is never replaced. The listener never blocks.
    pub fn listen(path: &Path) -> io::Result<(UnixListener, Self)> {
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let folder = open_path(folder, OFlags::DIRECTORY)?;
        // Through the descriptor, a folder of any depth fits into a socket's address.
        let draft = short_path(&folder)
            .join(format!(".procward-{:x}", u64::from_ne_bytes(machine::random()?)));
        let listener = UnixListener::bind(&draft)?;
        let publish = || {
            fs::set_permissions(&draft, fs::Permissions::from_mode(0o600))?;
            listener.set_nonblocking(true)?;
            let pinned = open_path(&draft, OFlags::NOFOLLOW)?.into();
            fs::hard_link(&draft, path).map(|()| Self { path: path.into(), pinned })
        };
        let published = publish();
        fs::remove_file(&draft)?;
        Ok((listener, published?))
    }

    /// Where it was put.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the path still names our file.
    pub fn is_ours(&self) -> bool {
        let key = |metadata: io::Result<fs::Metadata>| metadata.ok().map(|it| (it.dev(), it.ino()));
        key(fs::symlink_metadata(&self.path))
            .is_some_and(|found| Some(found) == key(self.pinned.metadata()))
    }

    /// Removes the file, unless it is a successor's.
    pub fn withdraw(&self) {
        if self.is_ours() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn open_path(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | flags, Mode::empty())?)
}

fn short_path(fd: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_raw_fd()).into()
}

/// Connects to a socket at a path of any length. This never waits: a listener whose queue is full
/// gives `WouldBlock`. The stream that it returns does wait.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    match SocketAddrUnix::new(path) {
        Ok(address) => rustix::net::connect(&socket, &address)?,
        Err(_) => {
            let file = open_path(path, OFlags::empty())?;
            rustix::net::connect(&socket, &SocketAddrUnix::new(short_path(&file))?)?;
        }
    }
    let socket = UnixStream::from(socket);
    socket.set_nonblocking(false)?;
    Ok(socket)
}

/// Sends a few bytes together with a descriptor.
pub fn send_with(socket: impl AsFd, bytes: &[u8], passed: BorrowedFd<'_>) -> io::Result<usize> {
    let (mut space, passed) =
        ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [passed]);
    let mut extra = SendAncillaryBuffer::new(&mut space);
    extra.push(SendAncillaryMessage::ScmRights(&passed));
    Ok(rustix::net::sendmsg(
        socket,
        &[IoSlice::new(bytes)],
        &mut extra,
        SendFlags::NOSIGNAL | SendFlags::DONTWAIT,
    )?)
}

/// Reads without waiting, and also returns a descriptor that came with the bytes.
pub fn receive_with(socket: impl AsFd, buffer: &mut [u8]) -> io::Result<(usize, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut extra = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    let count =
        rustix::net::recvmsg(socket, &mut [IoSliceMut::new(buffer)], &mut extra, flags)?.bytes;
    let passed = extra.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok((count, passed))
}

/// Compares two secrets in a time that depends only on their lengths.
pub fn secrets_match(expected: &[u8], given: &[u8]) -> bool {
    let difference =
        expected.iter().zip(given).fold(0, |sum, (a, b)| std::hint::black_box(sum | (a ^ b)));
    expected.len() == given.len() && difference == 0
}
