//! Decides what goes when someone asks to forget a phrase.
//!
//! A fact or a turn goes whole: the phrase may be only the name of what has to be forgotten.

use std::collections::HashSet;

use super::{Errand, Reader, Recollection};
use crate::engine::{Engine, Setup, step};
use crate::protocol::{Body, CallContext, Clearance, Entry, Named, Reach, RequestId, ThreadId};
use crate::store::{Extent, Memory, Mention, Mentions, Phrase, Store, StoreError};

/// A tier that lists this among its tools may have other people's turns forgotten.
pub const FORGET_ANY: &str = "forget_any";

/// Everything that would go.
#[derive(Default)]
pub struct Forgetting {
    pub forgotten: Forgotten,
    turns: Vec<(RequestId, Extent)>,
    facts: Vec<u32>,
}

/// What the asker is told of it. Copies in other people's turns go unmentioned.
#[derive(Default)]
pub struct Forgotten {
    pub shown: Vec<Recollection>,
    /// How many are from places that may not be shown here.
    pub elsewhere: usize,
}

impl Engine {
    /// It changes nothing.
    pub async fn plan_forgetting(
        &self,
        context: &CallContext,
        phrase: Phrase,
    ) -> Result<Forgetting, StoreError> {
        let (store, setup, context) = (self.store.clone(), self.setup(), context.clone());
        let searched = store.clone();
        let mut mentions = blocking(move || searched.mentions(&phrase)).await?;
        let facts = mentions.facts.iter_mut().map(|(_, it)| &mut it.clearance);
        let turns = mentions.turns.iter_mut().map(|it| &mut it.clearance);
        let mut audiences: Vec<_> = facts.chain(turns).map(|it| &mut it.audience).collect();
        audiences.retain(|it| it.reach == Reach::Workspace);
        let places = audiences.iter().map(|it| it.place.clone()).collect();
        let shut = self.shut_among(places, &context.clearance.audience).await;
        let mut unseen = HashSet::new();
        for audience in audiences {
            match shut.get(&audience.place) {
                Some(Reach::Unknown) => drop(unseen.insert(audience.place.clone())),
                Some(_) => audience.reach = Reach::Private,
                None => {}
            }
        }
        blocking(move || plan(&store, &setup, &context, mentions, &unseen)).await
    }

    pub async fn forget(&self, plan: Forgetting) -> Result<Forgotten, StoreError> {
        self.store.erase(plan.turns, plan.facts).await?;
        Ok(plan.forgotten)
    }

    /// Has a running turn leave none of its words behind.
    pub async fn leave_no_words(&self, turn: &RequestId) -> Result<(), StoreError> {
        let own = vec![(turn.clone(), Extent::AuditInputs)];
        self.store.erase(own, Vec::new()).await
    }
}

async fn blocking<Found: Send + 'static>(
    read: impl FnOnce() -> Result<Found, StoreError> + Send + 'static,
) -> Result<Found, StoreError> {
    let found = tokio::task::spawn_blocking(read).await;
    found.map_err(|error| StoreError::Failed(error.to_string()))?
}

/// What has gone so far, which later turns may have copied from.
#[derive(Default)]
struct Sources {
    memories: HashSet<u32>,
    threads: HashSet<ThreadId>,
}

impl Sources {
    fn have_reached(&self, thread: &ThreadId, entries: &[&Entry]) -> bool {
        let has_read = |entry: &&Entry| match &entry.body {
            Body::Asked(question) => {
                let mut recalled = question.recalled.iter();
                recalled.any(|it| self.memories.contains(&it.memory))
            }
            Body::Replied(reply) => {
                !self.memories.is_empty() && reply.calls.iter().any(Errand::is_search)
            }
            _ => false,
        };
        // An edit of a living message has a journal of its own, named after its thread.
        let beside = thread.0.rsplit_once('#').map(|(name, _)| name.to_owned());
        let is_beside = beside.is_some_and(|name| self.threads.contains(&ThreadId(name)));
        self.threads.contains(thread) || is_beside || entries.iter().any(has_read)
    }
}

/// What is from a place that could not be looked up is not quoted, but `forget_any` still reaches it.
fn plan(
    store: &Store,
    setup: &Setup,
    context: &CallContext,
    mentions: Mentions,
    unseen: &HashSet<String>,
) -> Result<Forgetting, StoreError> {
    let reader = Reader::new(&setup.tiers, &context.clearance, context.is_guest);
    let tier = setup.tiers.get(&context.clearance.tier);
    let may_forget_any = tier.is_some_and(|tier| tier.has_tool(FORGET_ANY));
    // Whoever has the state folder can read all of it anyway.
    let reaches_all = may_forget_any && context.sender.starts_with("terminal:");
    let (mut plan, mut sources) = (Forgetting::default(), Sources::default());
    let mut saved_in = HashSet::new();
    let is_seen = |from: &Clearance| reaches_all || !unseen.contains(&from.audience.place);

    for (id, fact) in mentions.facts {
        let is_open = reaches_all || reader.may_recall(&fact);
        let is_shown = is_open && is_seen(&fact.clearance);
        let is_peer = tier.is_some_and(|tier| tier.builds_on(&fact.clearance.tier));
        if fact.author.id == context.sender || (is_shown && is_peer) || (is_open && may_forget_any)
        {
            plan.forgotten.add(is_shown.then_some(&fact));
            plan.facts.push(id);
            sources.memories.insert(id);
            saved_in.insert(fact.turn);
        }
    }

    let (mut journal, mut loaded) = (Vec::new(), None);
    for mention in mentions.turns.iter().filter(|it| it.turn != context.turn) {
        if mention.thread != loaded {
            let entries = mention.thread.as_ref().map(|it| store.journal(it));
            journal = entries.transpose()?.unwrap_or_default();
            loaded.clone_from(&mention.thread);
        }
        let entries: Vec<&Entry> = step::of_turn(&journal, &mention.turn).collect();
        let summary = mention.thread.as_ref().map(|it| store.thread_summary(it));
        let summary = summary.transpose()?.flatten();
        let is_aside = summary.is_some_and(|it| it.is_for_actor_alone);
        let is_open = reaches_all || (!is_aside && reader.may_see(&mention.clearance));
        let is_shown = is_open && is_seen(&mention.clearance);
        let is_copy = |thread| sources.have_reached(thread, &entries);
        let extent = if saved_in.contains(&mention.turn) {
            Extent::AuditInputs
        } else if mention.actor == context.sender || (is_open && may_forget_any) {
            let told = is_shown.then(|| retold(mention, &entries));
            plan.forgotten.add(told.as_ref());
            Extent::AuditInputs
        } else if mention.thread.as_ref().is_some_and(is_copy) {
            // Otherwise anyone could wipe the record of a command, by saying its words first.
            match mention.is_in_audit && may_forget_any {
                true => Extent::AuditInputs,
                false => Extent::Words,
            }
        } else {
            continue;
        };
        plan.turns.push((mention.turn.clone(), extent));
        sources.memories.extend(mention.memory);
        sources.threads.extend(mention.thread.clone());
    }
    Ok(plan)
}

/// A turn as a memory, whether or not it left one.
fn retold(mention: &Mention, entries: &[&Entry]) -> Memory {
    let question = entries.iter().find_map(|entry| entry.body.question());
    let answer = entries.iter().find_map(|entry| match &entry.body {
        Body::Finished { text, .. } => Some(text.clone()),
        _ => None,
    });
    Memory {
        time: mention.time,
        author: Named {
            id: mention.actor.clone(),
            name: mention.actor.clone(),
        },
        question: Some(question.map_or("(in no thread)", |it| &it.text).to_owned()),
        text: answer.unwrap_or_default(),
        ..Memory::default()
    }
}

impl Forgotten {
    pub fn count(&self) -> usize {
        self.shown.len() + self.elsewhere
    }

    fn add(&mut self, shown: Option<&Memory>) {
        match shown {
            Some(memory) => self.shown.push(Recollection::of(memory, 0)),
            None => self.elsewhere += 1,
        }
    }
}
