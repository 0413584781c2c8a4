//! Pulls a git remote into a clone that is only a cache, and may be thrown away at any time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use git2::{Commit, Direction, Error, ErrorClass, ErrorCode, Oid, RemoteHead, Repository};
use parking_lot::Mutex;

use super::{Access, Pulled, commit, signature};
use crate::clients::git::{fetch_options, packs, proxy};
use crate::source::TreeLimits;

const FETCHED: &str = "refs/ishu/head";
/// Each pull that brings something adds a pack. Past this many, the clone starts afresh.
const MOST_PACKS: usize = 20;
/// A remote that only trickles is given up on too.
const LONGEST_FETCH: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Remote {
    /// As given, so possibly with a credential in it.
    pub url: String,
    /// A branch, a tag or a commit's full hash. By default, the remote's own default branch.
    pub reference: Option<String>,
    /// Where the config is in the repository. Empty for its root.
    pub subfolder: String,
    /// A fetch that boot has stopped waiting for may still be using it.
    pub cache: Arc<Mutex<PathBuf>>,
}

/// The commit that is followed, in the repository that holds it.
pub(super) struct Head<'a> {
    pub repository: &'a Repository,
    pub commit: Commit<'a>,
    /// Nothing for a tag or a pinned commit.
    pub branch: Option<String>,
    /// The remote's branches and tags, as far as a fetch has seen them.
    pub references: Vec<String>,
}

impl Remote {
    /// The head's files, or nothing if the head is still the commit `known`.
    pub(super) fn pull(
        &self,
        access: &Access,
        known: Option<&str>,
        limits: TreeLimits,
    ) -> Result<Option<Pulled>, String> {
        self.at_head(
            access,
            |Head {
                 repository, commit, ..
             }| {
                if known == Some(&commit.id().to_string()) {
                    return Ok(None);
                }
                let mut revision = commit::read_below(repository, commit, &self.subfolder, limits)?;
                let unsigned = access
                    .signers
                    .as_ref()
                    .and_then(|signers| signature::verify(repository, commit.id(), signers).err());
                revision.problems.extend(unsigned);
                Ok(Some(Pulled {
                    revision,
                    author: String::from_utf8_lossy(commit.author().name_bytes()).into_owned(),
                    message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
                }))
            },
        )
    }

    /// Fetches, and then does `work`. If that fails by what may be the clone's fault, it does both
    /// once more with a new clone.
    pub(super) fn at_head<Done>(
        &self,
        access: &Access,
        work: impl Fn(&Head<'_>) -> Result<Done, Error>,
    ) -> Result<Done, String> {
        let cache = self.cache.lock();
        let attempt = || match self.local_path() {
            Some(path) => work(&self.head_in(&Repository::open(path)?)?),
            None => {
                let clone = match Repository::open_bare(&*cache) {
                    Ok(clone) if packs(&cache) <= MOST_PACKS => clone,
                    _ => {
                        let _ = std::fs::remove_dir_all(&*cache);
                        let clone = Repository::init_bare(&*cache)?;
                        // Listing takes no options, and would give the token to the other host.
                        clone.config()?.set_bool("http.followRedirects", false)?;
                        clone
                    }
                };
                work(&self.fetch(&clone, access)?)
            }
        };
        let done = attempt().or_else(|error| {
            use ErrorClass::{Http, Net, Ssh, Ssl};
            if matches!(error.class(), Http | Net | Ssh | Ssl)
                || error.code() == ErrorCode::Timeout
                || error.message().starts_with("failed to connect")
            {
                return Err(error);
            }
            let _ = std::fs::remove_dir_all(&*cache).or_else(|_| std::fs::remove_file(&*cache));
            attempt()
        });
        let explain = |error: Error| match (error.class(), error.code()) {
            (ErrorClass::Ssh, ErrorCode::Certificate) => {
                "the host's key is not in ISHU_GIT_HOST_KEY or, without that, in ~/.ssh/known_hosts"
                    .to_owned()
            }
            // For a wrong name, libgit2 reports only how the connection closed.
            (ErrorClass::Ssl, _) => format!(
                "{}; is its certificate trusted here, and for this name?",
                error.message()
            ),
            _ => error.message().to_owned(),
        };
        done.map_err(|error| explain(error).replace(&self.url, &self.public_url()))
    }

    /// The address with no credential in it.
    pub fn public_url(&self) -> String {
        match url::Url::parse(&self.url) {
            Ok(mut url) if url.scheme().starts_with("http") => {
                let _ = (url.set_username(""), url.set_password(None));
                url.into()
            }
            // Over SSH the user's name is no secret.
            Ok(mut url) if url.password().is_some() => {
                let _ = url.set_password(None);
                url.into()
            }
            _ => self.url.clone(),
        }
    }

    /// A `file://` remote is read in place.
    pub(super) fn local_path(&self) -> Option<String> {
        let path = self.url.strip_prefix("file://")?;
        Some(
            percent_encoding::percent_decode_str(path)
                .decode_utf8_lossy()
                .into_owned(),
        )
    }

    fn pinned(&self) -> Option<Oid> {
        self.reference
            .as_ref()
            .filter(|name| name.len() == 40)?
            .parse()
            .ok()
    }

    /// What the reference may mean. A branch comes first, since a tag is seldom as well protected.
    fn candidates(&self) -> Vec<String> {
        match &self.reference {
            None => vec!["HEAD".to_owned()],
            Some(name) if name.starts_with("refs/") => vec![name.clone()],
            Some(name) => vec![format!("refs/heads/{name}"), format!("refs/tags/{name}")],
        }
    }

    fn missing(&self) -> Error {
        let message = match &self.reference {
            Some(name) => match self.pinned() {
                Some(_) => format!("the remote has no commit `{name}`"),
                None => format!(
                    "the remote has no branch or tag `{name}`; a commit needs its full hash"
                ),
            },
            None => {
                "the remote's default branch has no commit; name another with `--ref`".to_owned()
            }
        };
        Error::new(ErrorCode::NotFound, ErrorClass::Net, message)
    }

    fn head_in<'a>(&self, repository: &'a Repository) -> Result<Head<'a>, Error> {
        let named = self
            .candidates()
            .into_iter()
            .find_map(|name| repository.find_reference(&name).ok()?.resolve().ok());
        let commit = match (self.pinned(), &named) {
            (Some(pinned), _) => repository.find_commit(pinned)?,
            (None, Some(reference)) => reference.peel_to_commit()?,
            (None, None) => return Err(self.missing()),
        };
        Ok(Head {
            repository,
            commit,
            branch: named.and_then(|reference| branch_in(reference.name_bytes())),
            references: Vec::new(),
        })
    }

    fn fetch<'a>(&self, clone: &'a Repository, access: &Access) -> Result<Head<'a>, Error> {
        let mut remote = clone.remote_anonymous(&self.url)?;
        let started = Instant::now();
        let options = |depth| {
            let mut callbacks = access.callbacks();
            callbacks.transfer_progress(move |_| started.elapsed() < LONGEST_FETCH);
            let mut options = fetch_options(callbacks);
            options.depth(depth);
            options
        };
        let head = |commit, branch, references| Head {
            repository: clone,
            commit,
            branch,
            references,
        };
        if let Some(pinned) = self.pinned() {
            // Not every server hands out a commit by its hash.
            if clone.find_commit(pinned).is_err()
                && remote
                    .fetch(
                        &[format!("{pinned}:refs/ishu/pinned")],
                        Some(&mut options(1)),
                        None,
                    )
                    .is_err()
            {
                remote.fetch(
                    &["+refs/heads/*:refs/ishu/all/*"],
                    Some(&mut options(0)),
                    None,
                )?;
            }
            return Ok(head(
                clone.find_commit(pinned).map_err(|_| self.missing())?,
                None,
                Vec::new(),
            ));
        }
        let mut connection =
            remote.connect_auth(Direction::Fetch, Some(access.callbacks()), Some(proxy()))?;
        let listed = connection.list()?.iter().filter(|it| is_readable(it));
        let listed: Vec<&RemoteHead> = listed.collect();
        let references = listed.iter().map(|it| it.name().to_owned()).collect();
        let mut candidates = self.candidates().into_iter();
        let found = candidates.find_map(|name| listed.iter().find(|it| it.name() == name));
        let found = found.ok_or_else(|| self.missing())?;
        let (id, wanted) = (found.oid(), format!("+{}:{FETCHED}", found.name()));
        let branch = branch_in(found.symref_target().unwrap_or(found.name()).as_bytes());
        if clone.refname_to_id(FETCHED).ok() != Some(id) {
            connection
                .remote()
                .fetch(&[wanted], Some(&mut options(1)), None)?;
        }
        Ok(head(
            clone.find_object(id, None)?.peel_to_commit()?,
            branch,
            references,
        ))
    }
}

/// git2 panics on a name that is not UTF-8, and offers no other way to read one.
fn is_readable(head: &RemoteHead<'_>) -> bool {
    catch_unwind(AssertUnwindSafe(|| (head.name(), head.symref_target()))).is_ok()
}

fn branch_in(reference: &[u8]) -> Option<String> {
    Some(String::from_utf8_lossy(reference.strip_prefix(b"refs/heads/")?).into_owned())
}
