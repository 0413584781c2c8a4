//! Reads a config directory as it stands.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use walkdir::os::unix::MetadataExt;
use walkdir::{DirEntry, WalkDir};

use crate::source::{Diagnostic, TreeLimits, is_config_path};
use crate::store::Revision;

pub fn read(root: &Path, limits: TreeLimits) -> Result<Revision, String> {
    let root = root
        .canonicalize()
        .map_err(|error| format!("cannot open the folder {}: {error}", root.display()))?;
    if !root.is_dir() {
        let path = root.display();
        return Err(format!(
            "{path} is a file; name the folder that holds ishu.yaml"
        ));
    }
    let mut revision = Revision::default();
    let mut total = 0;
    for entry in walk(&root) {
        let admitted = entry.and_then(|entry| {
            let path = relative(&root, entry.path());
            let bytes = read_file(&entry, &path, limits, &mut total)?;
            Ok(bytes.map(|bytes| revision.tree.insert(&path, bytes)))
        });
        revision.problems.extend(admitted.err());
        if total > limits.repository {
            break;
        }
    }
    revision.commit = content_hash(&revision);
    Ok(revision)
}

/// Changes whenever `read` would give something else, and opens no file.
pub fn fingerprint(root: &Path) -> u64 {
    let root = root.canonicalize().unwrap_or_default();
    let mut hasher = DefaultHasher::new();
    for entry in walk(&root) {
        let facts = entry.map(|entry| {
            let stamps = entry
                .metadata()
                .ok()
                .map(|found| (found.ino(), found.len(), found.ctime(), found.ctime_nsec()));
            (
                entry.path().to_owned(),
                stamps.filter(|_| !entry.file_type().is_dir()),
            )
        });
        facts.map_err(|problem| problem.file).hash(&mut hasher);
    }
    hasher.finish()
}

/// Follows links, which is how Kubernetes mounts files, but only to places inside `root`.
fn walk(root: &Path) -> impl Iterator<Item = Result<DirEntry, Diagnostic>> {
    let mut entries = WalkDir::new(root)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    std::iter::from_fn(move || {
        loop {
            let entry = match entries.next()? {
                Ok(entry) => entry,
                Err(error) => match relative(root, error.path().unwrap_or(root)) {
                    path if is_config_path(&path) => return Some(Err(unreadable(&path, error))),
                    _ => continue,
                },
            };
            let path = relative(root, entry.path());
            let is_inside = |target: std::path::PathBuf| target.starts_with(root);
            let leads_out =
                entry.path_is_symlink() && !entry.path().canonicalize().is_ok_and(is_inside);
            if is_config_path(&path) && !leads_out {
                return Some(Ok(entry));
            }
            if entry.file_type().is_dir() {
                entries.skip_current_dir();
            }
            if is_config_path(&path) {
                return Some(Err(super::link_leads_out(&path)));
            }
        }
    })
}

fn read_file(
    entry: &DirEntry,
    path: &str,
    limits: TreeLimits,
    total: &mut u64,
) -> Result<Option<Vec<u8>>, Diagnostic> {
    if !entry.file_type().is_file() {
        return Ok(None);
    }
    let metadata = entry.metadata().map_err(|error| unreadable(path, error))?;
    limits.admit(path, metadata.len(), total)?;
    let bytes = std::fs::read(entry.path()).map_err(|error| unreadable(path, error))?;
    super::refuse_lfs_pointer(path, &bytes)?;
    Ok(Some(bytes))
}

fn unreadable(path: &str, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::in_file(path, format!("cannot read this: {error}"))
        .help("mend its permissions or its link, or remove it")
}

fn relative(root: &Path, path: &Path) -> String {
    let below = path.trim_prefix(root);
    below.to_string_lossy().into_owned()
}

/// As long as a commit's hash, which it stands in for.
fn content_hash(revision: &Revision) -> String {
    let problems = revision.problems.iter().map(Diagnostic::headline);
    let mut hash = crate::protocol::digest(problems.chain([revision.tree.digest()]));
    hash.truncate(40);
    hash
}
