//! Switches to each good revision, and never to a bad one.
//!
//! The last good files are in the store, so boot needs neither the remote nor a sound head.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::attempt::{Attempt, News, compile_stored};
use super::{Access, Origin, Place, directory};
use crate::config::{Inputs, Snapshot};
use crate::source::Diagnostic;
use crate::store::{Store, StoreError};

/// How long boot waits for a remote when it has a last good commit to serve.
const BOOT_PATIENCE: Duration = Duration::from_secs(5);
/// After the store has failed to record a switch.
const RETRY_AFTER: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// An editor or `git pull` writes several files. They are read once they have been still this long.
const STILLNESS: Duration = Duration::from_millis(200);
/// After a reload that found nothing new, so that a flood of webhooks cannot flood the remote.
const REST: Duration = Duration::from_millis(100);

pub struct Syncer {
    pub origin: Origin,
    pub inputs: Inputs,
    store: Store,
    state: Mutex<State>,
    reload_wanted: Notify,
    /// How many reloads have begun, and how many have ended.
    reloads: watch::Sender<(u64, u64)>,
    /// The directory as it was before boot read it.
    fingerprint: u64,
}

struct State {
    live: Arc<Snapshot>,
    access: Access,
    /// Why the last pull failed.
    unreachable: Option<String>,
    fetched_at: Option<Timestamp>,
    /// What boot found, until it has been told.
    untold: Option<News>,
}

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error("{0}")]
    Unreachable(String),
    #[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
    Rejected(Vec<Diagnostic>),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Syncer {
    pub async fn boot(origin: Origin, inputs: Inputs, store: Store) -> Result<Self, BootError> {
        let before = store.sync_state()?;
        let last_good = before.applied.filter(|_| before.source == origin.name());
        let (fingerprint, patience) = match &origin.place {
            Place::Directory(path) => (directory::fingerprint(path), Duration::MAX),
            Place::Git(_) if last_good.is_some() => (0, BOOT_PATIENCE),
            Place::Git(_) => (0, Duration::MAX),
        };
        let access = origin
            .access(&inputs.variables, &Access::default())
            .map_err(BootError::Unreachable)?;
        let pulled =
            tokio::time::timeout(patience, Attempt::make(&origin, &inputs, &access, None)).await;
        let pulled = pulled.unwrap_or_else(|_| Err(format!("{} does not answer", origin.name())));
        let unreachable = pulled.as_ref().err().cloned();
        let (head, untold) = match pulled {
            Ok(Some(attempt)) => {
                let (compiled, news) = attempt.record(&store, &origin).await?;
                (compiled.map_err(BootError::Rejected), Some(news))
            }
            _ => (
                Err(BootError::Unreachable(
                    unreachable.clone().unwrap_or_default(),
                )),
                None,
            ),
        };
        let snapshot = match (head, last_good) {
            (Ok(snapshot), _) => snapshot,
            (Err(error), None) => return Err(error),
            (Err(error), Some(commit)) => {
                if let BootError::Unreachable(cause) = &error {
                    tracing::warn!("{cause}; running {commit}, the last good commit");
                }
                compile_stored(&store, &inputs)
                    .await?
                    .map_err(BootError::Rejected)?
            }
        };
        let state = State {
            live: Arc::new(snapshot),
            access,
            fetched_at: unreachable.is_none().then(Timestamp::now),
            unreachable,
            untold,
        };
        Ok(Self {
            origin,
            inputs,
            store,
            state: Mutex::new(state),
            reload_wanted: Notify::new(),
            reloads: watch::Sender::default(),
            fingerprint,
        })
    }

    pub fn live(&self) -> Arc<Snapshot> {
        self.state.lock().live.clone()
    }

    pub fn access(&self) -> Access {
        self.state.lock().access.clone()
    }

    pub fn unreachable(&self) -> Option<String> {
        self.state.lock().unreachable.clone()
    }

    /// When the origin last answered, since this process began.
    pub fn fetched_at(&self) -> Option<Timestamp> {
        self.state.lock().fetched_at
    }

    /// Has `follow` pull now and read every variable again. Requests that come together share a pull.
    pub fn reload(&self) -> impl Future<Output = ()> + use<> {
        let mut reloads = self.reloads.subscribe();
        let (begun, _) = *reloads.borrow();
        self.reload_wanted.notify_one();
        async move { drop(reloads.wait_for(|(_, ended)| *ended > begun).await) }
    }

    /// Follows the origin for ever. `on_switch` runs in the same instant as each switch, and
    /// `on_news` after each switch or rejection.
    pub async fn follow(&self, on_switch: impl Fn(&Snapshot), on_news: impl Fn(News)) {
        let mut fingerprint = self.fingerprint;
        let untold = self.state.lock().untold.take();
        untold.into_iter().for_each(&on_news);
        loop {
            let is_due = async {
                match &self.origin.place {
                    Place::Git(_) => tokio::time::sleep(self.live().git.interval.0).await,
                    Place::Directory(path) => fingerprint = next_change(path, fingerprint).await,
                }
            };
            let is_reload = tokio::select! {
                biased;
                () = self.reload_wanted.notified() => true,
                () = is_due => false,
            };
            self.reloads
                .send_modify(|(begun, _)| *begun += u64::from(is_reload));
            let before = self.live().setup.commit.clone();
            let mut synced = self.sync(is_reload, &on_switch).await;
            self.reloads.send_modify(|(begun, ended)| *ended = *begun);
            // A directory would not be looked at again until it changes once more.
            while let Err(error) = synced {
                tracing::error!("cannot switch config: {error}");
                self.state.lock().unreachable = Some(error.to_string());
                tokio::time::sleep(self.live().git.interval.0.min(RETRY_AFTER)).await;
                self.reloads
                    .send_modify(|(begun, ended)| (*begun, *ended) = (*begun + 1, *begun + 1));
                synced = self.sync(is_reload, &on_switch).await;
            }
            synced.into_iter().flatten().for_each(&on_news);
            if is_reload && self.live().setup.commit == before {
                tokio::time::sleep(REST).await;
            }
        }
    }

    async fn sync(
        &self,
        is_reload: bool,
        on_switch: &impl Fn(&Snapshot),
    ) -> Result<Option<News>, StoreError> {
        let known = self.store.sync_state()?.attempted.filter(|_| !is_reload);
        let mut inputs = self.inputs.clone();
        // Going on without `.env` would bring back the secrets that it had at boot.
        if let Err(problem) = inputs.variables.read_again() {
            self.note_reach(Some(&problem.headline()));
            return Ok(None);
        }
        let pulled = async {
            let access = self.origin.access(&inputs.variables, &self.access())?;
            self.state.lock().access = access.clone();
            Attempt::make(&self.origin, &inputs, &access, known).await
        };
        let pulled = pulled.await;
        self.note_reach(pulled.as_ref().err());
        let (mut snapshot, news) = match pulled {
            Ok(Some(attempt)) => {
                let (compiled, news) = attempt.record(&self.store, &self.origin).await?;
                (compiled.ok(), Some(news))
            }
            Ok(None) | Err(_) => (None, None),
        };
        // A secret has to be replaceable while the head is bad or the remote is away.
        if is_reload && snapshot.is_none() {
            snapshot = compile_stored(&self.store, &inputs).await?.ok();
        }
        if let Some(snapshot) = snapshot {
            on_switch(&snapshot);
            self.state.lock().live = Arc::new(snapshot);
        }
        Ok(news)
    }

    fn note_reach(&self, failure: Option<&String>) {
        let mut state = self.state.lock();
        match failure {
            Some(cause) if state.unreachable.is_none() => {
                tracing::warn!("{cause}; still running {}", state.live.setup.commit)
            }
            Some(_) => {}
            None => state.fetched_at = Some(Timestamp::now()),
        }
        state.unreachable = failure.cloned();
    }
}

/// Waits until the directory differs from `known` and has come to rest.
async fn next_change(path: &std::path::Path, known: u64) -> u64 {
    let (mut last, mut pause) = (known, LOOK_EVERY);
    loop {
        tokio::time::sleep(pause).await;
        let (path, started) = (path.to_owned(), Instant::now());
        let look = tokio::task::spawn_blocking(move || directory::fingerprint(&path));
        let now = look.await.unwrap_or(known);
        if now != known && now == last {
            return now;
        }
        last = now;
        // Watching a large directory takes at most a hundredth of a core.
        pause = if now == known {
            LOOK_EVERY.max(started.elapsed() * 100)
        } else {
            STILLNESS
        };
    }
}
