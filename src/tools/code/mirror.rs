//! The one bare copy of a repository. It is a cache, and may be thrown away at any time.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use git2::{Commit, ErrorClass, ErrorCode, FetchPrune, Oid, Reference, Repository};

use super::{pull_number, room};
use crate::clients::git::{fetch_options, packs, push, with_token};
use crate::exec::create_private;
use crate::protocol::{ToolError, digest};
use crate::source::Secret;
use crate::tools::github::Place;

const FOLDER: &str = "mirrors";
pub const OBJECTS: &str = "git";
/// As new as the last fetch.
const FETCHED: &str = "fetched";
const DEFAULT: &str = "refs/ishu/default";
/// Past this many, the mirror starts afresh.
const MOST_PACKS: usize = 200;
pub const ATTEMPTS: u32 = 3;

/// Open, and held against every other call. All of its work blocks.
pub struct Mirror<'a> {
    pub git: Repository,
    pub folder: PathBuf,
    pub place: &'a Place,
    token: &'a Secret,
    has_fetched: Cell<bool>,
    _lock: File,
}

/// Does `work` on the blocking pool, and once more with a new token if GitHub refuses the first.
pub async fn in_mirror<Done: Send + 'static>(
    place: &Place,
    work: impl Fn(&Mirror<'_>) -> anyhow::Result<Done> + Send + Sync + 'static,
) -> Result<Done, ToolError> {
    let work = Arc::new(work);
    let mut attempt = 0;
    loop {
        let token = place.repository.token().await?;
        let (there, given, work) = (place.clone(), token.clone(), work.clone());
        let done = tokio::task::spawn_blocking(move || work(&Mirror::open(&there, &given)?));
        let error = match done.await.map_err(ToolError::failed)? {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        let git = error.downcast_ref::<git2::Error>();
        let is_refused = git.is_some_and(|git| git.code() == ErrorCode::Auth);
        attempt += 1;
        // The first refusal is of an old token. Later ones are of one that is too new.
        let may_mend = is_refused && (attempt > 1 || place.repository.discard_token(&token).await);
        if !may_mend || attempt > ATTEMPTS {
            return Err(explain(error));
        }
        tokio::time::sleep(Duration::from_secs(2) * (attempt - 1)).await;
    }
}

fn explain(error: anyhow::Error) -> ToolError {
    error.downcast().unwrap_or_else(|error| {
        let causes = error.chain().map(|cause| {
            let git = cause.downcast_ref::<git2::Error>();
            git.map_or_else(|| cause.to_string(), |git| git.message().to_owned())
        });
        ToolError::Failed(causes.collect::<Vec<_>>().join(": ") + ".")
    })
}

impl<'a> Mirror<'a> {
    fn open(place: &'a Place, token: &'a Secret) -> anyhow::Result<Self> {
        let home = place.context.state.join(FOLDER);
        create_private(&home)?;
        let folder = home.join(digest([place.page()]).split_off(32));
        let lock = room::lock_file(&folder)?;
        lock.lock()?;
        lock.set_modified(std::time::SystemTime::now())?;
        let objects = folder.join(OBJECTS);
        let git = match Repository::open_bare(&objects) {
            Ok(git) if packs(&objects) <= MOST_PACKS => git,
            _ => {
                let _ = fs::remove_dir_all(&folder);
                Repository::init_bare(&objects)?
            }
        };
        Ok(Self {
            git,
            folder,
            place,
            token,
            has_fetched: Cell::new(false),
            _lock: lock,
        })
    }

    /// A branch, a tag, a commit or `pull/NUMBER`. By default, the default branch.
    pub fn resolve(&self, written: Option<&str>) -> anyhow::Result<Commit<'_>> {
        let written = written.filter(|written| !written.is_empty());
        let age = || {
            fs::metadata(self.folder.join(FETCHED))
                .ok()?
                .modified()
                .ok()?
                .elapsed()
                .ok()
        };
        let is_fresh = age().is_some_and(|age| age < self.place.github.settings.fetch_after.0);
        let pull = written.and_then(pull_number);
        let may_skip = self.has_fetched.get() || (is_fresh && self.find(written).is_some());
        if pull.is_some() || !may_skip {
            self.fetch(pull)?;
        }
        self.find(written).with_context(|| match written {
            Some(name) => format!("There is no branch, tag, commit or pull request `{name}`"),
            None => "The repository has no commit yet".to_owned(),
        })
    }

    pub fn branch(&self, name: &str) -> Option<Commit<'_>> {
        self.tip(&format!("refs/heads/{name}"))
    }

    /// It takes none of git's other ways to name a commit, some of which search all history.
    fn find(&self, written: Option<&str>) -> Option<Commit<'_>> {
        let Some(name) = written.filter(|name| *name != "HEAD") else {
            return self.tip(DEFAULT);
        };
        if let Some(number) = pull_number(name) {
            return self.tip(&format!("refs/pull/{number}/head"));
        }
        let tag = || self.tip(&format!("refs/tags/{name}"));
        let hash = || self.git.find_commit_by_prefix(name).ok();
        self.branch(name).or_else(tag).or_else(hash)
    }

    fn tip(&self, reference: &str) -> Option<Commit<'_>> {
        let found = Reference::is_valid_name(reference).then(|| self.git.find_reference(reference));
        found?.ok()?.peel_to_commit().ok()
    }

    /// Every branch and tag, and the head of this pull request.
    pub fn fetch(&self, pull: Option<u64>) -> anyhow::Result<()> {
        let mut wanted = vec![
            "+refs/heads/*:refs/heads/*".to_owned(),
            "+refs/tags/*:refs/tags/*".to_owned(),
            format!("+HEAD:{DEFAULT}"),
        ];
        wanted
            .extend(pull.map(|number| format!("+refs/pull/{number}/head:refs/pull/{number}/head")));
        for attempt in 1.. {
            let Err(error) = self.transfer(&wanted) else {
                break;
            };
            self.check_stop()?;
            let git = error.downcast_ref::<git2::Error>();
            use ErrorClass::{Http, Net, Os, Ssl};
            // Anything but a failure to connect may be the mirror's fault.
            if !git.is_some_and(|git| matches!(git.class(), Http | Net | Os | Ssl)) {
                let _ = fs::remove_dir_all(&self.folder);
            } else if git.is_some_and(|git| git.code() != ErrorCode::Auth) && attempt < ATTEMPTS {
                std::thread::sleep(Duration::from_secs(attempt.into()));
                continue;
            }
            return Err(error.context("Cannot fetch the repository"));
        }
        self.has_fetched.set(true);
        File::create(self.folder.join(FETCHED))?.set_modified(std::time::SystemTime::now())?;
        self.make_room()
    }

    fn transfer(&self, wanted: &[String]) -> anyhow::Result<()> {
        let (left, is_too_big) = (self.room_left(), Cell::new(false));
        let mut callbacks = with_token(self.token);
        callbacks.transfer_progress(|progress| {
            is_too_big.set(progress.received_bytes() as u64 > left);
            !is_too_big.get() && !self.place.context.stop.is_cancelled()
        });
        let mut options = fetch_options(callbacks);
        options.prune(FetchPrune::On);
        let fetched = self.remote()?.fetch(wanted, Some(&mut options), None);
        ensure!(!is_too_big.get(), self.too_big());
        Ok(fetched?)
    }

    /// It never forces. A `git2::Error` leaves it open whether the branch has moved.
    pub fn push(&self, commit: Oid, branch: &str) -> anyhow::Result<()> {
        let reference = format!("refs/heads/{branch}");
        let refspec = format!("{commit}:{reference}");
        if let Some(cause) = push(self.remote()?, &refspec, with_token(self.token))? {
            bail!("GitHub refused the push: {cause}");
        }
        self.git.reference(&reference, commit, true, "")?;
        Ok(())
    }

    pub fn check_stop(&self) -> anyhow::Result<()> {
        ensure!(!self.place.context.stop.is_cancelled(), "It was stopped");
        Ok(())
    }

    fn remote(&self) -> Result<git2::Remote<'_>, git2::Error> {
        self.git.remote_anonymous(&(self.place.page() + ".git"))
    }
}
