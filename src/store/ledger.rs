//! Records whose meaning other modules own, such as a job's runs or an alert's state.
//!
//! A change to them is stored in one commit with the requests, messages and timers that it causes.

use jiff::Timestamp;
use redb::ReadableTable;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tables::{RECORDS, decode, encode};
use super::writer::Batch;
use super::{Aftermath, Failure, Store, StoreError, Timer, inbox, outbox, timers};
use crate::protocol::{Outgoing, Request};

/// Its serialised form is part of the stored format.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;
}

/// A record that a turn saves along with its entries.
#[derive(Debug)]
pub struct Written {
    kind: &'static str,
    key: String,
    json: Vec<u8>,
}

/// One open transaction.
pub struct Ledger<'a> {
    batch: &'a Batch,
    aftermath: Aftermath,
}

type Stored<Found> = Result<Found, StoreError>;
type Key = (&'static str, &'static str);

impl Store {
    pub async fn transact<Said: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Ledger<'_>) -> Stored<Said> + Send + 'static,
    ) -> Stored<(Said, Aftermath)> {
        let apply = move |batch: &Batch| {
            let aftermath = Aftermath::default();
            let mut ledger = Ledger { batch, aftermath };
            Ok((change(&mut ledger)?, ledger.aftermath))
        };
        self.writer.write(apply).await
    }

    pub fn record<Kind: Record>(&self, key: &str) -> Stored<Option<Kind>> {
        self.read(|transaction| get(&transaction.open_table(RECORDS)?, key))
    }

    /// The last records whose keys begin so, last first.
    pub fn records<Kind: Record>(&self, prefix: &str, most: usize) -> Stored<Vec<(String, Kind)>> {
        self.read(|transaction| list(&transaction.open_table(RECORDS)?, prefix, most))
    }
}

impl Ledger<'_> {
    pub fn get<Kind: Record>(&self, key: &str) -> Stored<Option<Kind>> {
        Ok(get(&self.batch.look(RECORDS)?, key)?)
    }

    /// Every record of a kind, last key first.
    pub fn all<Kind: Record>(&self) -> Stored<Vec<(String, Kind)>> {
        Ok(list(&self.batch.look(RECORDS)?, "", usize::MAX)?)
    }

    pub fn put<Kind: Record>(&mut self, key: &str, record: &Kind) -> Stored<()> {
        Ok(put(self.batch, &Written::of(key, record)?)?)
    }

    pub fn remove<Kind: Record>(&mut self, key: &str) -> Stored<()> {
        self.remove_between::<Kind>(key, key)
    }

    /// Both ends are included.
    pub fn remove_between<Kind: Record>(&mut self, first: &str, last: &str) -> Stored<()> {
        let mut records = self.batch.change(RECORDS)?;
        let removed = records.retain_in((Kind::KIND, first)..=(Kind::KIND, last), |_, _| false);
        Ok(removed.map_err(Failure::from)?)
    }

    pub fn submit(&mut self, request: Request) -> Stored<()> {
        let claim = inbox::enqueue(self.batch, request, false)?;
        self.aftermath.claims.push(claim);
        Ok(())
    }

    pub fn send(&mut self, outgoing: Outgoing) -> Stored<()> {
        outbox::put(self.batch, &outgoing)?;
        self.aftermath.sends.push(outgoing);
        Ok(())
    }

    /// Has the named trigger woken with this key.
    pub fn wake(&mut self, due: Timestamp, trigger: &str, key: &str) -> Stored<()> {
        let (trigger, key) = (trigger.to_owned(), key.to_owned());
        Ok(timers::put(self.batch, due, &Timer::Wake { trigger, key })?)
    }
}

impl Written {
    pub fn of<Kind: Record>(key: &str, record: &Kind) -> Stored<Self> {
        Ok(Self {
            kind: Kind::KIND,
            key: key.to_owned(),
            json: encode(record)?,
        })
    }
}

pub(super) fn put(batch: &Batch, record: &Written) -> Result<(), Failure> {
    let key = (record.kind, record.key.as_str());
    batch.change(RECORDS)?.insert(key, record.json.as_slice())?;
    Ok(())
}

pub(super) fn remove_all(batch: &Batch, kind: &str) -> Result<(), Failure> {
    let end = char::MAX.to_string();
    let all = (kind, "")..(kind, end.as_str());
    Ok(batch.change(RECORDS)?.retain_in(all, |_, _| false)?)
}

fn get<Kind: Record>(
    table: &impl ReadableTable<Key, &'static [u8]>,
    key: &str,
) -> Result<Option<Kind>, Failure> {
    let json = table.get((Kind::KIND, key))?;
    json.map(|json| decode(json.value())).transpose()
}

pub(super) fn list<Kind: Record>(
    table: &impl ReadableTable<Key, &'static [u8]>,
    prefix: &str,
    most: usize,
) -> Result<Vec<(String, Kind)>, Failure> {
    let end = format!("{prefix}{}", char::MAX);
    let rows = table.range((Kind::KIND, prefix)..(Kind::KIND, end.as_str()))?;
    let mut records = Vec::new();
    for row in rows.rev().take(most) {
        let (key, json) = row?;
        records.push((key.value().1.to_owned(), decode(json.value())?));
    }
    Ok(records)
}
