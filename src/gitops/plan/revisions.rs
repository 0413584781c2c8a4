//! Reads one side of a plan.

use std::path::Path;

use git2::{Error, Repository};

use crate::gitops::{commit, directory};
use crate::source::TreeLimits;
use crate::store::Revision;

/// `name` is a revision of the repository that `config` is in, or else a directory. In that
/// order, since a change could add a directory that is named like its own base.
pub fn read_side(
    name: &str,
    config: Option<&Path>,
    limits: TreeLimits,
) -> Result<Revision, String> {
    let from_git = match config {
        Some(config) => at_revision(name, config, limits).map_err(|it| it.message().to_owned()),
        None => Err("`--config` is a URL, and a plan needs a clone".to_owned()),
    };
    from_git.or_else(|cause| match Path::new(name).is_dir() {
        true => directory::read(Path::new(name), limits),
        false => Err(format!(
            "`{name}` is neither a directory nor a git revision that can be read: {cause}"
        )),
    })
}

fn at_revision(name: &str, config: &Path, limits: TreeLimits) -> Result<Revision, Error> {
    let real = |path: &Path| {
        let found = path.canonicalize();
        found.map_err(|error| Error::from_str(&format!("{}: {error}", path.display())))
    };
    let config = real(config)?;
    let repository = Repository::discover(&config)?;
    let commit = |name| repository.revparse_single(name)?.peel_to_commit();
    let whole = match name.split_once("...") {
        Some((one, other)) => {
            let fork = repository.merge_base(commit(one)?.id(), commit(other)?.id())?;
            repository.find_commit(fork)?
        }
        None => commit(name)?,
    };
    let top = repository.workdir().map(real).transpose()?;
    let folder = top.and_then(|top| config.strip_prefix(top).ok());
    let folder = folder.map(Path::to_string_lossy).unwrap_or_default();
    commit::read_below(&repository, &whole, &folder, limits)
}
