//! Turns a backup into a store that repeats nothing.
//!
//! Ishu went on working after the backup was made, and what it did then is not known.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use flate2::bufread::GzDecoder;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::writer::Batch;
use super::{Record, Store, StoreError, Written, cursors, inbox, ledger};
use crate::protocol::CardState;

/// When the store last came from a backup, under the empty key.
#[derive(Serialize, Deserialize)]
pub struct Restored(pub Timestamp);

impl Record for Restored {
    const KIND: &str = "restored";
}

/// The kind of the records that let a browser in. They may have been used up or ended since.
pub const PASSES: &str = "pass";

impl Store {
    /// Fills the empty file at `path`, and adds the record `origin`.
    pub async fn restore(backup: File, origin: Written, path: &Path) -> Result<(), StoreError> {
        unpack(backup, path).map_err(|error| StoreError::NoBackup(error.to_string()))?;
        let store = Self::open(path)?;
        let settled = store.give_up_open_work(origin).await;
        store.close().await;
        settled
    }

    async fn give_up_open_work(&self, origin: Written) -> Result<(), StoreError> {
        for approval in self.pending_approvals()? {
            let void = |approval: &mut super::Approval| {
                approval.card.state = CardState::Restored;
                ((), None)
            };
            self.change_approval(approval.card.id, void).await?;
        }
        let now = Restored(Timestamp::now());
        let notes = [Written::of("", &now)?, origin];
        let give_up = move |batch: &Batch| {
            inbox::mark_restored(batch)?;
            cursors::forget_all(batch)?;
            ledger::remove_all(batch, PASSES)?;
            notes.iter().try_for_each(|note| ledger::put(batch, note))
        };
        self.writer.write(give_up).await
    }
}

fn unpack(backup: File, path: &Path) -> std::io::Result<()> {
    const MAGIC: &[u8; 4] = b"redb";
    let (mut plain, mut start) = (GzDecoder::new(BufReader::new(backup)), [0; 4]);
    plain.read_exact(&mut start)?;
    if start != *MAGIC {
        return Err(std::io::Error::other("it holds no store"));
    }
    let mut file = File::options().write(true).open(path)?;
    std::io::copy(&mut MAGIC.chain(plain), &mut file)?;
    file.sync_all()
}
