//! Threads' entries, and everything that has to be stored in the same commit as them.

use std::sync::Arc;

use jiff::Timestamp;
use redb::ReadableTable;

use super::tables::{CLOSED, JOURNAL, SPEND, decode, encode};
use super::writer::Batch;
use super::{
    Approval, AuditRecord, Claim, Failure, NewMemory, Store, StoreError, Written, approvals, audit,
    closed, erasure, ledger, memories, outbox, threads,
};
use crate::protocol::{Entry, Header, Outgoing, Tally, ThreadId, Usage};

/// What a turn has done since it last saved. It is stored whole or not at all.
#[derive(Debug, Default)]
pub struct Changes {
    pub thread: ThreadId,
    /// The position of the first of `entries`.
    pub position: usize,
    pub entries: Vec<Entry>,
    pub audit: Vec<AuditRecord>,
    pub sends: Vec<Outgoing>,
    pub records: Vec<Written>,
    pub memory: Option<NewMemory>,
    /// The turn waits for this.
    pub approval: Option<Approval>,
    /// The request needs no more work, for now or for good.
    pub closes: bool,
}

/// Tokens used today, by the UTC clock.
#[derive(Debug, PartialEq)]
pub struct Spent {
    pub person: u64,
    pub everyone: u64,
}

impl Store {
    pub async fn append(&self, claim: Arc<Claim>, changes: Arc<Changes>) -> Result<(), StoreError> {
        let append = move |batch: &Batch| {
            if !claim.is_current(batch)? {
                return Ok(Err(StoreError::Stale));
            }
            append_entries(batch, &changes)?;
            threads::note(batch, &claim.request, &changes)?;
            changes
                .audit
                .iter()
                .try_for_each(|record| audit::put(batch, record))?;
            changes
                .sends
                .iter()
                .try_for_each(|send| outbox::put(batch, send))?;
            changes
                .records
                .iter()
                .try_for_each(|record| ledger::put(batch, record))?;
            if let Some(approval) = &changes.approval {
                approvals::open(batch, approval)?;
            }
            if let Some(memory) = &changes.memory {
                memories::put(batch, memory)?;
            }
            if changes.closes {
                claim.close(batch)?;
                erasure::catch_up(batch, &claim.request.id)?;
            }
            Ok(Ok(()))
        };
        self.writer.write(append).await?
    }

    pub fn journal(&self, thread: &ThreadId) -> Result<Vec<Entry>, StoreError> {
        let thread = thread.0.as_str();
        self.read(|transaction| {
            let (mut entries, closed) = (Vec::new(), transaction.open_table(CLOSED)?);
            for row in transaction
                .open_table(JOURNAL)?
                .range((thread, 0)..=(thread, u64::MAX))?
            {
                let (_, halves) = row?;
                let (header, body) = halves.value();
                let mut header: Header = decode(header)?;
                closed::narrow(&closed, &mut header.clearance.audience)?;
                entries.push(Entry {
                    header,
                    body: decode(body)?,
                });
            }
            Ok(entries)
        })
    }

    /// Counts a model call that no entry accounts for.
    pub async fn spend(&self, person: String, tokens: Usage) -> Result<(), StoreError> {
        let spend = move |batch: &Batch| {
            let call = Tally {
                model_calls: 1,
                tokens,
                ..Tally::default()
            };
            let now = Timestamp::now();
            threads::add_to_day(batch, now, call)?;
            count_tokens(batch, &person, now, tokens.total())
        };
        self.writer.write(spend).await
    }

    pub fn spent(&self, person: &str, now: Timestamp) -> Result<Spent, StoreError> {
        self.read(|transaction| {
            let spend = transaction.open_table(SPEND)?;
            let by = |name| {
                spend
                    .get((day(now), name))
                    .map(|found| found.map_or(0, |tokens| tokens.value()))
            };
            Ok(Spent {
                person: by(person)?,
                everyone: by("")?,
            })
        })
    }
}

pub(super) fn day(time: Timestamp) -> i64 {
    time.as_second().div_euclid(86_400)
}

/// The start of its UTC day.
pub fn midnight_before(time: Timestamp) -> Timestamp {
    Timestamp::from_second(day(time) * 86_400).unwrap_or(time)
}

fn append_entries(batch: &Batch, changes: &Changes) -> Result<(), Failure> {
    let mut journal = batch.change(JOURNAL)?;
    for (entry, position) in changes.entries.iter().zip(changes.position as u64..) {
        let (header, body) = (encode(&entry.header)?, encode(&entry.body)?);
        journal.insert(
            (changes.thread.0.as_str(), position),
            (header.as_slice(), body.as_slice()),
        )?;
        if entry.body.question().is_some() {
            closed::note(batch, &entry.header)?;
        }
        if entry.body.tokens() > 0 {
            count_tokens(
                batch,
                &entry.header.actor,
                entry.header.time,
                entry.body.tokens(),
            )?;
        }
    }
    Ok(())
}

fn count_tokens(batch: &Batch, person: &str, time: Timestamp, tokens: u64) -> Result<(), Failure> {
    let mut spend = batch.change(SPEND)?;
    for name in [person, ""] {
        let key = (day(time), name);
        let before = spend.get(key)?.map_or(0, |tokens| tokens.value());
        spend.insert(key, before.saturating_add(tokens))?;
    }
    Ok(())
}
