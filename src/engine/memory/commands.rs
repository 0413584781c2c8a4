//! Saving a fact and looking memories up, for a person's command or the model's tool.

use jiff::Timestamp;

use super::ranking::{facts_like, newest, related, sort_for_reading};
use super::recalling::passage;
use super::{Query, Reader, Recollection, has_fleeting_results, indexed, tiers_owed};
use crate::engine::{Engine, step};
use crate::protocol::{CallContext, Named};
use crate::store::{Index, Memory, StoreError};

impl Engine {
    pub async fn remember(
        &self,
        context: &CallContext,
        fact: &str,
    ) -> Result<Remembered, StoreError> {
        let setup = self.setup();
        let language = setup.runbooks.language();
        let query = Query::new(fact, language);
        if query.is_empty() {
            return Ok(Remembered::Unsearchable);
        }
        // A person's command has a journal of its own, and owes nothing to its thread.
        let journal = self.store.journal(&context.thread)?;
        let asked = step::of_turn(&journal, &context.turn).find_map(|it| it.body.question());
        let mut tiers = Vec::new();
        if let Some(question) = asked {
            let routine = question.invocation.as_ref();
            if context.reply_to.only_for.is_some() {
                return Ok(Remembered::Withheld("this answer is for its asker alone"));
            } else if routine.is_some_and(|it| it.is_automatic && it.is_from_outside) {
                return Ok(Remembered::Withheld("no person began this turn"));
            } else if has_fleeting_results(&setup, &journal) {
                return Ok(Remembered::Withheld("search results may not be stored"));
            }
            tiers = tiers_owed(&journal);
        }
        let memory = Memory {
            time: Timestamp::now(),
            thread: context.thread.clone(),
            turn: context.turn.clone(),
            author: Named {
                id: context.sender.clone(),
                name: context.sender_name.clone(),
            },
            clearance: context.clearance.clone(),
            tiers: tiers.clone(),
            text: fact.to_owned(),
            link: self.link_to(&context.reply_to),
            ..Memory::default()
        };
        let mut new = indexed(memory, language);
        let mut alike = self.store.with_index(|index| facts_like(index, &query))?;
        alike.retain(|(_, older)| query.resembles(&Query::new(&older.text, language)));
        new.follows = alike.into_iter().map(|(id, _)| id).collect();
        self.store.add_memory(new).await?;
        Ok(Remembered::For(tiers))
    }

    /// What the caller may be shown: the best matches for `words`, or with none, the newest.
    pub async fn memories(
        &self,
        context: &CallContext,
        words: &str,
        most: usize,
    ) -> Result<Vec<Recollection>, StoreError> {
        let setup = self.setup();
        let query = Query::new(words, setup.runbooks.language());
        let reader = Reader::new(&setup.tiers, &context.clearance, context.is_guest);
        let search = |index: &Index, reader: &Reader<'_>| match words.is_empty() {
            true => newest(index, reader, most),
            false => related(index, &query, reader, |_, _| true, most),
        };
        let mut found = self.find_open(reader, search).await?;
        sort_for_reading(&mut found);
        let show = |(_, memory)| Recollection::of(&memory, passage(&query, &memory));
        Ok(found.into_iter().map(show).collect())
    }
}

pub enum Remembered {
    /// A reader needs all of these tiers.
    For(Vec<String>),
    /// It has no word that a question could find it by.
    Unsearchable,
    /// Why the model may not save anything here.
    Withheld(&'static str),
}
