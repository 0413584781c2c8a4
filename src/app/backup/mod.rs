//! Backups on a schedule or on demand, and the restoring of an empty state folder.

mod export;
mod vault;

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use vault::Vault;

use super::{App, StateFolder};
use crate::config::BackupSettings;
use crate::protocol::Health;
use crate::store::{Record, Restored, Store};

const RETRY_AFTER: Duration = Duration::from_secs(300);
/// The wall clock can jump.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// The last one that `App::back_up` made, under the empty key.
#[derive(Clone, Serialize, Deserialize)]
struct LastBackup {
    time: Timestamp,
    address: String,
    /// The place, so that a new one gets its first backup at once.
    vault: String,
}

impl Record for LastBackup {
    const KIND: &str = "last_backup";
}

/// What tells that a place's backups are of this store, under the place's address.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct OwnBackups {
    /// The newest that it has made, been restored from, or seen beside those.
    names: BTreeSet<String>,
    noted: Timestamp,
}

impl OwnBackups {
    const MOST_NAMES: usize = 500;

    pub(super) fn of(names: Vec<String>) -> Self {
        Self::default().with(names)
    }

    /// Names that are missing stay, since their disk may only be unmounted.
    fn with(mut self, names: Vec<String>) -> Self {
        self.names.extend(names);
        while self.names.len() > Self::MOST_NAMES {
            self.names.pop_first();
        }
        self
    }
}

impl Record for OwnBackups {
    const KIND: &str = "own_backups";
}

#[derive(Default)]
pub(super) struct Backups {
    one_at_a_time: tokio::sync::Mutex<()>,
    failure: parking_lot::Mutex<Option<String>>,
}

pub async fn take(store: &Store) -> anyhow::Result<File> {
    let store = store.clone();
    Ok(tokio::task::spawn_blocking(move || store.backup()).await??)
}

impl App {
    pub(super) async fn back_up_on_schedule(self: Arc<Self>) {
        let mut switches = self.setup.subscribe();
        loop {
            let wait = match &self.syncer.live().backup {
                None => Duration::MAX,
                Some(settings) => match self.until_due(settings) {
                    Some(wait) => wait.min(LONGEST_SLEEP),
                    None if self.back_up().await.is_ok() => continue,
                    None => RETRY_AFTER.min(settings.every.0),
                },
            };
            tokio::select! {
                () = tokio::time::sleep(wait) => {}
                _ = switches.changed() => {}
            }
        }
    }

    /// To the config's place or, with none, into the state folder. Gives its address.
    pub(super) async fn back_up(&self) -> anyhow::Result<String> {
        let _turn = self.backups.one_at_a_time.lock().await;
        let settings = self.syncer.live().backup.clone();
        let settings = settings.unwrap_or_else(|| self.state.own_backups());
        let made = self.back_up_to(&settings).await;
        let masker = self.engine.setup().masker.clone();
        let made = made.map_err(|error| masker.mask(&format!("{error:#}")).into_owned());
        match &made {
            Ok(address) => tracing::info!("backed up to {address}"),
            Err(cause) => tracing::error!("the backup failed: {cause}"),
        }
        *self.backups.failure.lock() = made.clone().err();
        made.map_err(anyhow::Error::msg)
    }

    pub(super) fn backup_health(&self) -> Option<Health> {
        self.syncer.live().backup.as_ref()?;
        let last = self.last_backup().map_or("none yet".to_owned(), |last| {
            format!("the last is {}, at {:.0}", last.address, last.time)
        });
        let result = match self.backups.failure.lock().clone() {
            Some(cause) => Err(format!("{cause}; {last}")),
            None => Ok(last),
        };
        Some(Health::of("backup", result))
    }

    async fn back_up_to(&self, settings: &BackupSettings) -> anyhow::Result<String> {
        let (vault, time) = (Vault::of(settings, &self.http), Timestamp::now());
        let name = self.claim_name(&vault, !settings.restore).await?;
        vault.put(&name, take(self.engine.store()).await?).await?;
        let address = vault.address_of(&name);
        let last = LastBackup {
            time,
            address: address.clone(),
            vault: vault.address_of(""),
        };
        self.engine
            .transact(move |ledger| ledger.put("", &last))
            .await?;
        vault.prune(settings.keep.get()).await?;
        for kind in &settings.export {
            self.export(&vault, *kind).await?;
        }
        Ok(address)
    }

    /// A store that began empty must not push the real backups out, nor be restored in their place.
    /// It looks each time, since a disk may be mounted late.
    async fn claim_name(&self, vault: &Vault, takes_over: bool) -> anyhow::Result<String> {
        let (store, address) = (self.engine.store(), vault.address_of(""));
        let (mut names, restored) = (vault.backups().await?, store.record::<Restored>("")?);
        let known: Option<OwnBackups> = store.record(&address)?;
        let is_own = |own: &OwnBackups| {
            // All that an old backup knew of may have aged out.
            restored.is_some_and(|Restored(time)| time > own.noted)
                || own.names.iter().any(|name| names.contains(name))
        };
        ensure!(
            takes_over || names.is_empty() || known.as_ref().is_some_and(is_own),
            "{address} has backups that this store did not come from; run `ishu restore`, \
             or name another place, or set `backup.restore: false` to let them age out"
        );
        let (name, noted) = (Vault::name_after(&names)?, Timestamp::now());
        names.push(name.clone());
        let own = OwnBackups {
            noted,
            ..known.unwrap_or_default().with(names)
        };
        let note = self.engine.transact(move |it| it.put(&address, &own));
        note.await?;
        Ok(name)
    }

    fn last_backup(&self) -> Option<LastBackup> {
        self.engine.store().record("").ok()?
    }

    fn until_due(&self, settings: &BackupSettings) -> Option<Duration> {
        let vault = Vault::of(settings, &self.http).address_of("");
        let last = self.last_backup().filter(|last| last.vault == vault)?;
        time_left(settings.every.0, last.time, Timestamp::now())
    }
}

/// Nothing once it is due. A last one that lies ahead was timed by a wrong clock, and does not count.
fn time_left(every: Duration, last: Timestamp, now: Timestamp) -> Option<Duration> {
    let age = Duration::try_from(now.duration_since(last)).ok()?;
    every.checked_sub(age)
}

/// The newest backup, if a new state folder is to begin from it.
///
/// A place that cannot be read stops the start, since an empty store's backups would push the real
/// ones out.
pub(super) async fn to_begin_from(
    settings: Option<&BackupSettings>,
    http: &reqwest::Client,
    state: &StateFolder,
) -> anyhow::Result<Option<(File, Vault)>> {
    let Some(settings) = settings.filter(|settings| settings.restore) else {
        return Ok(None);
    };
    let vault = Vault::of(settings, http);
    let find = async {
        let Some(newest) = vault.backups().await?.pop() else {
            return anyhow::Ok(None);
        };
        tracing::info!("restoring {}", vault.address_of(&newest));
        Ok(Some(vault.get(&newest, &state.0).await?))
    };
    let help = "the state folder is empty, and cannot be restored (to start afresh, set `backup.restore: false`)";
    let newest = find.await.context(help)?;
    Ok(newest.map(|backup| (backup, vault)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_ran_ahead_does_not_put_off_the_next_backup() {
        let (now, hour) = (Timestamp::now(), Duration::from_hours(1));
        assert_eq!(time_left(hour * 6, now - hour, now), Some(hour * 5));
        assert_eq!(time_left(hour * 6, now - hour * 7, now), None);
        assert_eq!(time_left(hour * 6, now + hour * 9000, now), None);
    }
}
