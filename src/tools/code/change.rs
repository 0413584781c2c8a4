//! A checkout's edits as one commit, and that commit on a branch.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use git2::build::TreeUpdateBuilder;
use git2::{Commit, DiffOptions, ErrorCode, FileMode, ObjectType, Oid, Signature};
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::checkout::{Checkout, Origin};
use super::diff::patch;
use super::mirror::{ATTEMPTS, Mirror, in_mirror};
use super::snapshot::is_safe;
use crate::protocol::ToolError;
use crate::tools::blocking;
use crate::tools::github::Place;

#[derive(Clone)]
pub struct Change {
    pub base: Oid,
    /// The one that was checked out.
    pub branch: Option<String>,
    pub tree: Oid,
    pub paths: Vec<String>,
    pub diff: String,
}

pub struct Destination {
    pub branch: String,
    pub is_new: bool,
    pub message: String,
}

/// A path, and its mode unless it was deleted.
type Edit = (String, Option<FileMode>);

impl Checkout {
    pub fn edits(&self, mirror: &Mirror<'_>, origin: &Origin) -> anyhow::Result<Vec<Edit>> {
        let blobs = mirror.blobs(&base(mirror, origin)?)?.into_iter();
        let mut unseen: HashMap<_, _> = blobs.map(|it| (it.path, (it.id, it.mode))).collect();
        let mut edits = Vec::new();
        for entry in WalkDir::new(&self.root) {
            let entry = entry?;
            if !entry.file_type().is_file() {
                continue;
            }
            let path = entry.path().strip_prefix(&self.root)?.to_string_lossy();
            ensure!(
                path.split('/').all(is_safe),
                "Git cannot hold `{path}`; delete it"
            );
            // A file that is still linked has never been replaced.
            let is_linked = entry.metadata()?.nlink() > 1;
            let mode = match unseen.remove(&*path) {
                Some(_) if is_linked => continue,
                Some((id, _)) if id == Oid::hash_file(ObjectType::Blob, entry.path())? => continue,
                Some((_, mode)) => mode,
                None => FileMode::Blob,
            };
            edits.push((path.into_owned(), Some(mode)));
        }
        edits.extend(unseen.into_keys().map(|path| (path, None)));
        edits.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        Ok(edits)
    }
}

fn base<'a>(mirror: &'a Mirror<'_>, origin: &Origin) -> anyhow::Result<Commit<'a>> {
    let kept = mirror.git.find_commit(origin.commit.parse()?);
    let found = kept.or_else(|_| mirror.resolve(Some(&origin.commit)));
    found
        .context("Cannot find the checkout's commit. If it is gone, call clone_repo with `discard`")
}

impl Change {
    pub async fn find(place: &Place) -> Result<Self, ToolError> {
        in_mirror(place, Self::in_checkout).await
    }

    fn in_checkout(mirror: &Mirror<'_>) -> anyhow::Result<Self> {
        let (git, checkout) = (&mirror.git, Checkout::of(mirror.place)?);
        let origin = checkout
            .origin()
            .context("There is no checkout. Call clone_repo")?;
        let (edits, name) = (
            checkout.edits(mirror, &origin)?,
            &mirror.place.repository.name,
        );
        ensure!(!edits.is_empty(), "Nothing under `{name}/` has been edited");
        let mut builder = TreeUpdateBuilder::new();
        for (path, mode) in &edits {
            match mode {
                Some(mode) => {
                    let blob = git.blob(&fs::read(checkout.root.join(path))?)?;
                    builder.upsert(path, blob, *mode)?
                }
                None => builder.remove(path)?,
            };
        }
        let base = base(mirror, &origin)?;
        let before = base.tree()?;
        let after = git.find_tree(builder.create_updated(git, &before)?)?;
        // An approver has to see every byte, whatever the file looks like.
        let mut options = DiffOptions::new();
        options.force_text(true);
        let diff = git.diff_tree_to_tree(Some(&before), Some(&after), Some(&mut options))?;
        let most = mirror.place.github.settings.change_kib;
        let too_big = || format!("The diff is over {most} KiB (`github.change_kib`)");
        Ok(Self {
            base: base.id(),
            branch: origin.branch,
            tree: after.id(),
            paths: edits.into_iter().map(|(path, _)| path).collect(),
            diff: patch(&diff, (most.get() as usize) << 10)?.with_context(too_big)?,
        })
    }

    /// Gives the commit. Each try looks at the branch first, so none is made twice.
    pub async fn push(&self, place: &Place, to: Destination) -> Result<Oid, ToolError> {
        let change = self.clone();
        in_mirror(place, move |mirror| change.push_from(mirror, &to)).await
    }

    fn push_from(&self, mirror: &Mirror<'_>, to: &Destination) -> anyhow::Result<Oid> {
        let git = &mirror.git;
        let author = Signature::now("Ishu", "ishu@noreply.invalid")?;
        let (tree, parent) = (git.find_tree(self.tree)?, git.find_commit(self.base)?);
        let commit = git.commit(None, &author, &author, &to.message, &tree, &[&parent])?;
        mirror.fetch(None)?;
        let mut attempt = 0;
        let mut failure = None;
        loop {
            match (mirror.branch(&to.branch), failure) {
                (Some(tip), _) if tip.tree_id() == self.tree => return Ok(tip.id()),
                (_, Some(error)) if attempt == ATTEMPTS => return Err(error),
                (Some(tip), _) if !to.is_new && tip.id() == self.base => {}
                (None, _) if to.is_new => {}
                _ => bail!(
                    "Someone has moved {}. Call clone_repo with `discard`, and edit again",
                    to.branch
                ),
            }
            mirror.check_stop()?;
            let Err(error) = mirror.push(commit, &to.branch) else {
                return Ok(commit);
            };
            let git = error.downcast_ref::<git2::Error>();
            if git.is_none_or(|git| git.code() == ErrorCode::Auth) {
                return Err(error);
            }
            attempt += 1;
            std::thread::sleep(Duration::from_secs(attempt.into()));
            let doubt = format!("The push to {} got no answer.", to.branch);
            mirror.fetch(None).map_err(|_| ToolError::Unknown(doubt))?;
            failure = Some(error.context("Cannot push"));
        }
    }

    /// Later edits are measured against this commit.
    pub async fn settle(place: &Place, commit: Oid, branch: String) -> Result<(), ToolError> {
        let (place, commit, branch) = (place.clone(), commit.to_string(), Some(branch));
        blocking(move || {
            let noted = Checkout::of(&place)?.set_origin(&Origin { commit, branch });
            // The write has happened, and has to be reported as done.
            if let Err(error) = noted {
                tracing::warn!("cannot note a checkout's commit: {error}");
            }
            Ok(())
        })
        .await
    }
}
