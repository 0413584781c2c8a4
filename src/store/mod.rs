//! Everything that Ishu remembers, in one redb file. Only this module names redb.
//!
//! It offers operations, each one transaction. Writes are async, share commits and are durable
//! when they return. Reads are short and served from the page cache, so they are plain calls.

mod approvals;
mod audit;
mod audit_search;
mod backlog;
mod closed;
mod copying;
mod cursors;
mod erasure;
mod expiry;
mod feedback;
mod inbox;
mod journal;
mod ledger;
mod memories;
mod mentions;
mod migrations;
mod outbox;
mod outputs;
mod pause;
mod postings;
mod restoring;
mod revisions;
mod tables;
mod threads;
mod timers;
mod writer;

use std::fs::OpenOptions;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use redb::{ReadableDatabase, ReadableTable};

pub use approvals::{Aftermath, Approval, Posting};
pub use audit::{AuditEvent, AuditRecord};
pub use audit_search::AuditFilter;
pub use erasure::Extent;
pub use expiry::QuietRun;
pub use feedback::{Feedback, FeedbackCounts};
pub use inbox::{Claim, RecentThread};
pub use journal::{Changes, Spent, midnight_before};
pub use ledger::{Ledger, Record, Written};
pub use memories::{Index, Memory, NewMemory, Totals, may_be_from, term_key};
pub use mentions::{Mention, Mentions, Phrase};
pub use outbox::{Opened, Unsent};
pub use outputs::OutputInfo;
pub use pause::Pause;
pub use postings::Posted;
pub use restoring::{PASSES, Restored};
pub use revisions::{Revision, SyncState};
pub use threads::{InHand, ThreadCursor, ThreadSummary};
pub use timers::Timer;

use writer::{Shared, Writer};

/// Raised, with a migration, whenever stored data changes its meaning.
pub const FORMAT: u64 = 1;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another process has the store open")]
    Held,
    #[error(
        "the store has format {0}, and this Ishu reads formats up to {FORMAT}: \
         upgrade Ishu, or restore a backup made by this version"
    )]
    Newer(u64),
    #[error("this is not a whole backup of Ishu: {0}")]
    NoBackup(String),
    #[error("another worker has taken over this request")]
    Stale,
    #[error("the store failed: {0}")]
    Failed(String),
}

/// Any failure of the disk, of redb or of a stored record's form.
struct Failure(String);

impl<Cause: std::error::Error> From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self(cause.to_string())
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure.0)
    }
}

#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    writer: Writer,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let mut owner_only = OpenOptions::new();
        owner_only.create(true).append(true).mode(0o600);
        let before = owner_only.open(path).and_then(|file| file.metadata());
        let database = writer::open_database(path).map_err(|error| match error {
            redb::DatabaseError::DatabaseAlreadyOpen => StoreError::Held,
            other => Failure::from(other).into(),
        })?;
        // Its holder has just compacted it, and has the file that took its place.
        if before.map_err(Failure::from)?.ino() != path.metadata().map_err(Failure::from)?.ino() {
            return Err(StoreError::Held);
        }
        match stored_format(&database)? {
            Some(format) if format > FORMAT => return Err(StoreError::Newer(format)),
            Some(format) => migrations::upgrade(&database, path, format, &migrations::STEPS)?,
            None => tables::create(&database)?,
        }
        let shared = Arc::new(Shared::new(path, database));
        let writer = Writer::start(shared.clone())?;
        Ok(Self { shared, writer })
    }

    /// Waits for earlier writes, then closes the file, so that the next open needs no repair.
    pub async fn close(&self) {
        self.writer.close().await;
    }

    /// How many commits this process has made.
    pub fn commits(&self) -> u64 {
        self.shared.commits()
    }

    /// Why writes are failing, while they are.
    pub fn fault(&self) -> Option<String> {
        self.shared.fault()
    }

    fn read<Found>(
        &self,
        operation: impl FnOnce(&redb::ReadTransaction) -> Result<Found, Failure>,
    ) -> Result<Found, StoreError> {
        Ok(self.shared.read(operation)?)
    }
}

fn stored_format(database: &redb::Database) -> Result<Option<u64>, Failure> {
    match database.begin_read()?.open_table(tables::FORMAT) {
        Ok(table) => Ok(table.get(())?.map(|format| format.value())),
        Err(redb::TableError::TableDoesNotExist(_)) => Ok(None),
        Err(other) => Err(other.into()),
    }
}

#[cfg(test)]
mod tests;
