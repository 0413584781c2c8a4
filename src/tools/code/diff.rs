//! The difference between two trees, as text.

use git2::{Diff, DiffFormat, DiffOptions};

use super::mirror::in_mirror;
use crate::clients::github::Pull;
use crate::protocol::ToolError;
use crate::tools::github::Place;

const MOST_PULL_MIB: usize = 32;

/// Nothing if it is longer than `most_bytes`.
pub fn patch(diff: &Diff<'_>, most_bytes: usize) -> Result<Option<String>, git2::Error> {
    let mut text = Vec::new();
    let printed = diff.print(DiffFormat::Patch, |_, _, line| {
        if let sign @ ('+' | '-' | ' ') = line.origin() {
            text.push(sign as u8);
        }
        text.extend(line.content());
        text.len() <= most_bytes
    });
    if text.len() > most_bytes {
        return Ok(None);
    }
    printed.map(|()| Some(String::from_utf8_lossy_owned(text)))
}

/// What the pull request changes since its branch left its base.
pub async fn diff_of_pull(
    place: &Place,
    pull: Pull,
    path: Option<String>,
) -> Result<String, ToolError> {
    in_mirror(place, move |mirror| {
        let git = &mirror.git;
        let head = mirror.resolve(Some(&format!("pull/{}", pull.number)))?;
        let base = mirror.resolve(Some(&pull.base.sha))?;
        let fork = git.find_commit(git.merge_base(base.id(), head.id())?)?;
        let mut options = DiffOptions::new();
        if let Some(path) = &path {
            options.pathspec(path.trim_start_matches("./"))?;
        }
        let (before, after) = (fork.tree()?, head.tree()?);
        let mut diff = git.diff_tree_to_tree(Some(&before), Some(&after), Some(&mut options))?;
        diff.find_similar(None)?;
        let files = diff.deltas().filter_map(|delta| delta.new_file().path());
        let files: Vec<_> = files.map(|path| path.to_string_lossy()).collect();
        let text = patch(&diff, MOST_PULL_MIB << 20)?.unwrap_or_else(|| {
            let files = files.join("\n");
            format!("The diff is over {MOST_PULL_MIB} MiB, so ask by `path`:\n{files}")
        });
        Ok(format!("{} files changed.\n{text}", files.len()))
    })
    .await
}
