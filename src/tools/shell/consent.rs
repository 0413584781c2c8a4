//! Finds the workspace files that a command names, so that an approval covers what is in them.
//!
//! It errs towards too many. One too many only means asking again if that file changes.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, MetadataExt};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use crate::protocol::{FileDigest, digest};
use crate::tools::files::{open_file, walk};

/// Further files, and bigger ones, share one digest of their sizes and times of change.
const MOST_LISTED: usize = 32;
const MOST_BYTES: u64 = 1 << 20;

/// The path of that shared digest.
const THE_REST: &str = ".";

/// It blocks.
pub fn named_files(workspace: &Path, command: &str) -> Vec<FileDigest> {
    let Ok(root) = Dir::open_ambient_dir(workspace, cap_std::ambient_authority()) else {
        return Vec::new();
    };
    let mut unnamed: Vec<PathBuf> = walk(&root, Path::new("")).map(|(path, _)| path).collect();
    let mut names = Names::default();
    names.learn(command);
    let (mut listed, mut rest) = (Vec::new(), Vec::new());
    loop {
        let named: Vec<_> = unnamed.extract_if(.., |path| names.cover(path)).collect();
        if named.is_empty() {
            break;
        }
        for path in named {
            let has_room = listed.len() < MOST_LISTED;
            match has_room.then(|| contents(&root, &path)).flatten() {
                Some(bytes) => {
                    // A script names the scripts that it runs, and a link its target.
                    names.learn(&String::from_utf8_lossy(&bytes));
                    listed.push(FileDigest {
                        path: path.to_string_lossy().into_owned(),
                        sha256: hex::encode(Sha256::digest(&bytes)),
                    });
                }
                None => {
                    // What was not read could name anything.
                    names.everything |= !root.is_dir(&path) || root.read_link(&path).is_ok();
                    rest.push(stamp(&root, &path));
                }
            }
        }
    }
    if !rest.is_empty() {
        listed.push(FileDigest {
            path: THE_REST.to_owned(),
            sha256: digest(rest),
        });
    }
    listed
}

#[derive(Default)]
struct Names {
    words: HashSet<String>,
    /// The shell would work out a name, or the whole workspace is named.
    everything: bool,
}

impl Names {
    fn learn(&mut self, text: &str) {
        let unquoted = text.replace("\\\n", "").replace(['\'', '"', '\\'], "");
        let is_separator = |letter: char| letter.is_whitespace() || ";&|<>()=".contains(letter);
        let is_root = |word: &str| matches!(word, "." | "./");
        self.everything |= unquoted.contains(['$', '`', '*', '?', '[', '{'])
            || unquoted.split(is_separator).any(is_root);
        self.words.extend(words(&unquoted));
    }

    /// A folder's name covers all that is in it.
    fn cover(&self, path: &Path) -> bool {
        self.everything || path.iter().any(|name| self.has(&name.to_string_lossy()))
    }

    /// Only the first word counts, since `python -m fix` runs `fix.py`. `make` runs `Makefile`.
    fn has(&self, name: &str) -> bool {
        let unquoted = name.replace(['\'', '"', '\\'], "");
        words(&unquoted).first().is_none_or(|word| {
            let program = word.trim_suffix("file");
            self.words.contains(word) || self.words.contains(program)
        })
    }
}

fn words(text: &str) -> Vec<String> {
    let text = text.nfc().collect::<String>().to_lowercase();
    let pieces = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    pieces
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn contents(root: &Dir, path: &Path) -> Option<Vec<u8>> {
    if let Ok(target) = root.read_link_contents(path) {
        return Some(target.into_os_string().into_encoded_bytes());
    }
    let mut bytes = Vec::new();
    let file = open_file(root, path).ok()?;
    file.take(MOST_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 <= MOST_BYTES).then_some(bytes)
}

/// No command can set a file's time of change.
fn stamp(root: &Dir, path: &Path) -> String {
    let found = root.symlink_metadata(path).ok();
    let facts = found.map(|found| (found.ino(), found.len(), found.ctime(), found.ctime_nsec()));
    format!("{path:?} {facts:?}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_covers_what_it_could_run_and_no_more() {
        let workspace = tempfile::tempdir().unwrap();
        std::fs::create_dir(workspace.path().join("jobs")).unwrap();
        for (path, text) in [
            ("Makefile", "all:"),
            ("fix.sh", "sh helper.sh"),
            ("helper.sh", "true"),
            ("jobs/nightly.py", "pass"),
            ("my notes.txt", "hello"),
        ] {
            std::fs::write(workspace.path().join(path), text).unwrap();
        }
        std::os::unix::fs::symlink("helper.sh", workspace.path().join("alias")).unwrap();
        let named = |command| -> Vec<String> {
            let files = named_files(workspace.path(), command);
            files.into_iter().map(|file| file.path).collect()
        };

        assert!(named("uptime | head -1").is_empty());
        assert_eq!(named("sh ./f'i'x.sh"), ["fix.sh", "helper.sh"]);
        assert_eq!(named("sh<alias"), ["alias", "helper.sh"]);
        assert_eq!(named("make all"), ["Makefile"]);
        assert_eq!(named(r"cat my\ notes.txt"), ["my notes.txt"]);
        assert_eq!(named("python3 -m jobs.nightly"), ["jobs/nightly.py", "."]);
        for computed in ["sh f*", "sh $(ls)", "run-parts ."] {
            assert_eq!(named(computed).len(), 7, "{computed}");
        }
    }

    #[test]
    fn a_file_too_big_to_list_is_still_covered() {
        let workspace = tempfile::tempdir().unwrap();
        let write = |size| std::fs::write(workspace.path().join("big"), vec![b'#'; size]).unwrap();
        write(2 << 20);
        let before = named_files(workspace.path(), "sh big");
        assert_eq!(before, named_files(workspace.path(), "sh big"));
        write(3 << 20);
        assert_ne!(before, named_files(workspace.path(), "sh big"));
    }
}
