//! Answers with markup, which people can vote on, refresh, edit and share.
//!
//! A record only points into the journal, at the answer and the calls behind it, so whatever erases
//! those leaves no copy here. Every change goes to the outbox under the message's own key,
//! where a burst of changes becomes one.

mod gestures;
mod revising;

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Engine;
use super::step::of_turn;
use super::turn::item_of;
use crate::protocol::{
    Address, Body, Call, Clearance, Entry, Event, Invocation, Outgoing, RequestId, Revised,
    ThreadId,
};
use crate::store::{Ledger, Record, StoreError};

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(90 * 24);

/// Under the message's key.
#[derive(Clone, Serialize, Deserialize)]
struct Living {
    thread: ThreadId,
    turn: RequestId,
    to: Address,
    author: String,
    clearance: Clearance,
    reads: Vec<Cited>,
    caption: String,
    posted: Timestamp,
    changed: Timestamp,
    stands_alone: bool,
}

/// A call whose result the message shows.
#[derive(Clone, Serialize, Deserialize)]
struct Cited {
    handle: String,
    /// Its entry's position in the thread's journal, and its own in that entry.
    place: (usize, usize),
}

/// Under the message's key. It is apart, so that a vote and an edit cannot undo each other.
#[derive(Default, Serialize, Deserialize)]
struct Tallies(BTreeMap<String, Vec<u64>>);

/// Under `message:poll:voter`.
#[derive(Serialize, Deserialize)]
struct Ballot {
    option: usize,
    at: Timestamp,
}

impl Record for Living {
    const KIND: &str = "living";
}

impl Record for Tallies {
    const KIND: &str = "tallies";
}

impl Record for Ballot {
    const KIND: &str = "ballot";
}

/// A message as it stands.
struct Standing {
    living: Living,
    text: String,
    /// What started the routine that wrote it.
    invocation: Option<Invocation>,
}

impl Cited {
    /// Nothing once it is forgotten: with no arguments, it would ask something else.
    fn call(&self, number: usize, journal: &[Entry]) -> Option<Call> {
        let entry = journal.get(self.place.0)?;
        let call = entry.body.calls()?.get(self.place.1)?;
        (!is_forgotten(journal, &entry.header.turn)).then(|| Call {
            id: format!("{}#{number}#{}", self.handle, item_of(call, entry)),
            ..call.clone()
        })
    }
}

fn is_forgotten(journal: &[Entry], turn: &RequestId) -> bool {
    let question = of_turn(journal, turn).find_map(|entry| entry.body.question());
    question.is_some_and(|question| question.is_erased())
}

impl Living {
    fn update(&self, key: &str, commit: &str) -> Outgoing {
        Outgoing {
            key: key.to_owned(),
            replaces: true,
            event: Event::Revised(Box::default()),
            ..Outgoing::unasked(self.to.clone(), commit, String::new())
        }
    }
}

impl Engine {
    /// The Markdown that a message shows, unless it is too old.
    pub fn living_text(&self, key: &str) -> Result<Option<String>, StoreError> {
        Ok(self.standing(key)?.map(|standing| standing.text))
    }

    /// Whether a message has reads to run again. Nothing, if it is not a living one.
    pub fn can_refresh(&self, key: &str) -> Option<bool> {
        let living = self.store.record::<Living>(key).ok()??;
        Some(!living.reads.is_empty())
    }

    /// Each id begins with its handle, as a step's does.
    fn calls_behind(&self, living: &Living) -> Result<Vec<Call>, StoreError> {
        let journal = self.store.journal(&living.thread)?;
        let cited = living.reads.iter().enumerate();
        let calls = cited.filter_map(|(number, read)| read.call(number, &journal));
        Ok(calls.collect())
    }

    fn standing(&self, key: &str) -> Result<Option<Standing>, StoreError> {
        let Some(living) = self.store.record::<Living>(key)? else {
            return Ok(None);
        };
        let journal = self.store.journal(&living.thread)?;
        if is_forgotten(&journal, &living.turn) {
            return Ok(None);
        }
        let (mut text, mut invocation) = (None, None);
        for entry in of_turn(&journal, &living.turn) {
            match &entry.body {
                Body::Asked(question) => invocation = question.invocation.as_deref().cloned(),
                Body::Finished { text: said, .. } => text = Some(said.clone()),
                _ => {}
            }
        }
        Ok(text.map(|text| Standing {
            living,
            text,
            invocation,
        }))
    }

    /// An update with its message's present state. Anything else is left as it is.
    pub(super) fn filled_in<'a>(
        &self,
        mut outgoing: Cow<'a, Outgoing>,
    ) -> Result<Cow<'a, Outgoing>, StoreError> {
        if matches!(outgoing.event, Event::Revised(_))
            && let Some(Standing {
                living,
                text,
                invocation,
            }) = self.standing(&outgoing.key)?
        {
            let Tallies(tallies) = self.store.record(&outgoing.key)?.unwrap_or_default();
            outgoing.to_mut().event = Event::Revised(Box::new(Revised {
                text,
                caption: living.caption,
                tallies,
                since: living.posted,
                stands_alone: living.stands_alone,
                turn: living.turn,
                is_run: invocation.is_some(),
            }));
        }
        Ok(outgoing)
    }

    /// Forgets the messages that have not changed for a long time, with their votes.
    pub(super) async fn sweep_living(&self) -> Result<(), StoreError> {
        let sweep = |ledger: &mut Ledger<'_>| {
            for (key, living) in ledger.all::<Living>()? {
                if living.changed < Timestamp::now() - KEPT_FOR {
                    ledger.remove::<Living>(&key)?;
                    ledger.remove::<Tallies>(&key)?;
                    ledger.remove_between::<Ballot>(&format!("{key}:"), &format!("{key};"))?;
                }
            }
            Ok(())
        };
        self.store.transact(sweep).await.map(drop)
    }
}
