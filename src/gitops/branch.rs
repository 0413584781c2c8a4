//! Pushes a proposed change as a new branch. It never moves one that is there.

use git2::build::TreeUpdateBuilder;
use git2::{Error, ErrorClass, ErrorCode, FileMode, Oid, Signature};

use super::remote::Head;
use super::{Access, Remote};
use crate::clients::git::push;

/// A file before and after. Nothing stands for its absence.
#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

pub struct NewBranch {
    pub name: String,
    pub message: String,
    pub changes: Vec<FileChange>,
}

impl Remote {
    /// Gives the branch that it starts from. It blocks.
    pub fn push(&self, access: &Access, new: &NewBranch) -> Result<String, String> {
        self.at_head(access, |head| {
            let base = head
                .branch
                .clone()
                .ok_or_else(|| refusal("Ishu follows a tag or a commit, and not a branch"))?;
            let reference = format!("refs/heads/{}", new.name);
            if head.references.contains(&reference)
                || head.repository.find_reference(&reference).is_ok()
            {
                return Ok(base);
            }
            let commit = self.commit(head, new)?;
            match self.local_path() {
                Some(_) => drop(head.repository.reference(&reference, commit, false, "")?),
                None => self.send(head, access, &format!("{commit}:{reference}"))?,
            }
            Ok(base)
        })
    }

    fn commit(&self, head: &Head<'_>, new: &NewBranch) -> Result<Oid, Error> {
        let (git, tree, mut update) = (
            head.repository,
            head.commit.tree()?,
            TreeUpdateBuilder::new(),
        );
        for FileChange {
            path,
            before,
            after,
        } in &new.changes
        {
            let path = std::path::Path::new(&self.subfolder).join(path);
            let entry = tree.get_path(&path).ok();
            let there = entry
                .as_ref()
                .map(|entry| git.find_blob(entry.id()))
                .transpose()?;
            if there.as_ref().map(git2::Blob::content) != before.as_deref().map(str::as_bytes) {
                return Err(refusal(&format!(
                    "{} is not what is live: it has changed, or is a link",
                    path.display()
                )));
            }
            let is_executable =
                entry.is_some_and(|entry| entry.filemode() == i32::from(FileMode::BlobExecutable));
            let mode = if is_executable {
                FileMode::BlobExecutable
            } else {
                FileMode::Blob
            };
            match after {
                Some(text) => update.upsert(&path, git.blob(text.as_bytes())?, mode),
                None => update.remove(&path),
            }?;
        }
        let (tree, ishu) = (
            git.find_tree(update.create_updated(git, &tree)?)?,
            Signature::now("Ishu", "ishu@localhost")?,
        );
        git.commit(None, &ishu, &ishu, &new.message, &tree, &[&head.commit])
    }

    fn send(&self, head: &Head<'_>, access: &Access, refspec: &str) -> Result<(), Error> {
        let remote = head.repository.remote_anonymous(&self.url)?;
        let refused = push(remote, refspec, access.callbacks())?;
        refused.map_or(Ok(()), |cause| Err(refusal(&cause)))
    }
}

/// Of a class that is no fault of the clone's.
fn refusal(cause: &str) -> Error {
    Error::new(ErrorCode::GenericError, ErrorClass::Net, cause)
}

impl FileChange {
    /// As `git apply` takes it.
    pub fn patch(&self) -> Result<String, Error> {
        let path = Some(std::path::Path::new(&self.path));
        let [before, after] =
            [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default().as_bytes());
        let patch = git2::Patch::from_buffers(before, path, after, path, None)?.to_buf()?;
        let patch = String::from_utf8_lossy(&patch);
        let hunks = patch.split_once("\n@@").map_or("", |(_, hunks)| hunks);
        let name = |side, text: &Option<String>| {
            text.as_ref()
                .map_or("/dev/null".to_owned(), |_| format!("{side}/{}", self.path))
        };
        Ok(format!(
            "--- {}\n+++ {}\n@@{hunks}",
            name("a", &self.before),
            name("b", &self.after)
        ))
    }
}
