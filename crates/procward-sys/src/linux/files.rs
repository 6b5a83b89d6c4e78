//! Files and folders that are private to the user.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use super::machine::user_id;

/// Checks that a file or folder is ours and that nobody else can change it.
pub fn check_private(metadata: &Metadata) -> io::Result<()> {
    let refuse = |cause: String| Err(io::Error::new(ErrorKind::PermissionDenied, cause));
    if metadata.uid() != user_id() {
        return refuse(format!("it belongs to user {}", metadata.uid()));
    }
    if !metadata.is_symlink() && metadata.mode() & 0o022 != 0 {
        return refuse("other users can write to it; run `chmod go-w` on it".into());
    }
    Ok(())
}

/// Checks a folder, and the link to it if there is one, since its owner could redirect it.
pub fn check_private_folder(path: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    check_private(&metadata)?;
    if metadata.is_symlink() { check_private(&fs::metadata(path)?) } else { Ok(()) }
}

/// Makes a folder and its parents if need be, and checks it.
pub fn ensure_private_folder(path: &Path) -> io::Result<()> {
    match check_private_folder(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            check_private_folder(path)
        }
        result => result,
    }
}

/// Makes a folder that did not exist.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Options that make private files, follow no final link and do not wait for a FIFO.
pub fn private_options() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// Removes a tree without following links, also where its folders were made read-only.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let mut folders = vec![path.to_owned()];
            while let Some(folder) = folders.pop() {
                if fs::symlink_metadata(&folder)?.is_dir() {
                    fs::set_permissions(&folder, fs::Permissions::from_mode(0o700))?;
                    folders.extend(fs::read_dir(&folder)?.flatten().map(|entry| entry.path()));
                }
            }
            fs::remove_dir_all(path)
        }
        result => result,
    }
}

/// Checks that files can be made in a folder.
pub fn check_writable(folder: &Path) -> io::Result<()> {
    use rustix::fs::Access;
    Ok(rustix::fs::access(folder.join("."), Access::WRITE_OK | Access::EXEC_OK)?)
}

/// Points the link at `path` to `target`, in one step.
pub fn relink(path: &Path, target: &Path) -> io::Result<()> {
    let draft = path.with_extension("new");
    let _ = fs::remove_file(&draft);
    std::os::unix::fs::symlink(target, &draft)?;
    fs::rename(draft, path)
}

/// Fills `buffer` from a position in a file.
pub fn read_exact_at(file: &File, buffer: &mut [u8], position: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, position)
}

/// Whether an open file has lost its last name.
pub fn is_deleted(file: &fs::File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() == 0)
}
