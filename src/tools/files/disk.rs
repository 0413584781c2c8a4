//! Files below one open folder. The kernel resolves each path, so no link or `..` leads out.

use std::io::{self, Write};
use std::os::unix::fs::fchown;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File, FileType, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use crate::exec::Account;
use crate::protocol::random_id;

/// Opens a regular file. A pipe that a command has left would otherwise block for ever.
pub fn open_file(root: &Dir, path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .custom_flags(OFlags::NONBLOCK.bits() as i32);
    let file = root.open_with(Path::new(".").join(path), &options)?;
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(not_a_file()),
    }
}

/// Everything below a folder, depth first and by name. It follows no link.
pub fn walk<'a>(
    root: &'a Dir,
    folder: &Path,
) -> impl Iterator<Item = (PathBuf, FileType)> + use<'a> {
    let mut pending = entries_backwards(root, folder);
    std::iter::from_fn(move || {
        let (path, kind) = pending.pop()?;
        if kind.is_dir() {
            pending.extend(entries_backwards(root, &path));
        }
        Some((path, kind))
    })
}

fn entries_backwards(root: &Dir, folder: &Path) -> Vec<(PathBuf, FileType)> {
    let listing = root.read_dir(Path::new(".").join(folder));
    let entries = listing.into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries
        .filter_map(|entry| Some((folder.join(entry.file_name()), entry.file_type().ok()?)))
        .collect();
    entries.sort_unstable_by(|left, right| right.0.cmp(&left.0));
    entries
}

/// Replaces a file whole or not at all, and keeps its mode.
pub fn replace(root: &Dir, path: &Path, text: &str, owner: Option<&Account>) -> io::Result<()> {
    let (uid, gid) = (owner.map(|owner| owner.uid), owner.map(|owner| owner.gid));
    let (path, old) = match root.canonicalize(Path::new(".").join(path)) {
        Ok(real) => {
            let old = root.metadata(&real)?;
            (real, Some(old))
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => (path.to_owned(), None),
        Err(cause) => return Err(cause),
    };
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(not_a_file());
    }
    let folders = path.ancestors().skip(1);
    let is_missing = |folder: &&Path| !folder.is_empty() && !root.exists(folder);
    let missing: Vec<_> = folders.take_while(is_missing).collect();
    for folder in missing.into_iter().rev() {
        root.create_dir_all(folder)?;
        let mut options = OpenOptions::new();
        options
            .read(true)
            .custom_flags(OFlags::DIRECTORY.bits() as i32);
        fchown(root.open_with(folder, &options)?, uid, gid)?;
    }
    let draft = path.with_file_name(format!(".{}", random_id()));
    let mut file = root.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
    let finish = || {
        file.write_all(text.as_bytes())?;
        fchown(&file, uid, gid)?;
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        root.rename(&draft, root, &path)
    };
    finish().inspect_err(|_| drop(root.remove_file(&draft)))
}

fn not_a_file() -> io::Error {
    io::Error::other("it is not a regular file")
}
