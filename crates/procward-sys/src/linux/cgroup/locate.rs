//! Finding the folder of a cgroup through `mountinfo`.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use crate::linux::procfs::parse::{lines, unified_cgroup};

/// The folders that should show the cgroup named in `membership` (`/proc/PID/cgroup`), one for
/// each cgroup2 mount that reaches it, or the reason why there is none.
pub fn folders(membership: &[u8], mountinfo: &[u8]) -> Result<Vec<PathBuf>, &'static str> {
    let group = unified_cgroup(membership).ok_or("this process is not in exactly one cgroup v2")?;
    if group.ends_with(b" (deleted)") {
        return Err("this process's cgroup was deleted");
    }
    let group = Path::new(std::ffi::OsStr::from_bytes(group));
    if !is_plain(group) {
        return Err("this process's cgroup is outside its cgroup namespace");
    }
    let reach =
        |(root, point): (PathBuf, PathBuf)| Some(point.join(group.strip_prefix(root).ok()?));
    let folders: Vec<_> = lines(mountinfo).filter_map(cgroup2_mount).filter_map(reach).collect();
    if folders.is_empty() {
        Err("no cgroup v2 mount shows this process's cgroup")
    } else {
        Ok(folders)
    }
}

fn is_plain(path: &Path) -> bool {
    path.is_absolute() && path.components().all(|part| part != Component::ParentDir)
}

/// The root and the mount point on a line about cgroup2.
fn cgroup2_mount(line: &[u8]) -> Option<(PathBuf, PathBuf)> {
    let mut fields = line.split(|byte| *byte == b' ').skip(3);
    let (root, point) = (fields.next()?, fields.next()?);
    if fields.skip_while(|field| *field != b"-").nth(1)? != b"cgroup2" {
        return None;
    }
    Some((unescape(root), unescape(point)))
        .filter(|(root, point)| is_plain(root) && is_plain(point))
}

/// The kernel writes space, tab, newline and backslash as three octal digits.
fn unescape(mut field: &[u8]) -> PathBuf {
    let mut path = Vec::new();
    loop {
        field = match field {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                path.push((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'));
                rest
            }
            [byte, rest @ ..] => {
                path.push(*byte);
                rest
            }
            [] => return OsString::from_vec(path).into(),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOUNTS: &[u8] = b"\
        1 0 0:1 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n\
        2 0 0:2 / /mnt/cgroup2 rw - tmpfs cgroup2 rw\n\
        3 0 0:3 /app /mnt/my\\040groups rw shared:9 master:1 - cgroup2 none rw\n\
        4 0 0:3 /.. /mnt/above rw - cgroup2 none rw\n\
        5 0 0:3 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";

    #[test]
    fn every_mount_that_reaches_the_group_is_offered() {
        let found = folders(b"1:cpu:/x\n0::/app/web\n", MOUNTS).unwrap();
        assert_eq!(
            found,
            ["/mnt/my groups/web", "/sys/fs/cgroup/unified/app/web"].map(PathBuf::from)
        );
    }

    #[test]
    fn a_mount_root_matches_by_whole_names() {
        let found = folders(b"0::/apple\n", MOUNTS).unwrap();
        assert_eq!(found, [PathBuf::from("/sys/fs/cgroup/unified/apple")]);
    }

    #[test]
    fn doubtful_memberships_are_refused() {
        for membership in
            ["0::/../x\n", "0::/a (deleted)\n", "0::/a\n0::/b\n", "1:cpu:/\n", "0::a\n"]
        {
            assert!(folders(membership.as_bytes(), MOUNTS).is_err(), "{membership}");
        }
        assert!(folders(b"0::/\n", b"").is_err());
    }
}
