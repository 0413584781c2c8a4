//! A turn's side of memory: what it is reminded of, and what it leaves to be recalled.

use std::collections::HashSet;

use serde::Serialize;

use super::ranking::{Found, related, sort_for_reading};
use super::{Query, Reader, excerpt, has_fleeting_results, indexed, tiers_owed};
use crate::engine::compaction::{BYTES_PER_TOKEN, both_ends};
use crate::engine::prompts::Wording;
use crate::engine::turn::Turn;
use crate::engine::{Engine, Setup};
use crate::protocol::{Address, Body, Ending, Named, Question, Recalled};
use crate::store::{Index, Memory, StoreError};

const MOST_RECALLED: usize = 5;
/// How much of a question and of its answer is kept for recall.
const KEPT_BYTES: (usize, usize) = (1000, 4000);
/// How much of them a prompt gets.
const SHOWN_BYTES: (usize, usize) = (100, 300);

/// A memory as a prompt or a list shows it. Each text is one line.
#[derive(Default, Serialize)]
pub struct Recollection {
    pub date: String,
    pub author: String,
    /// Nothing for a saved fact.
    pub question: Option<String>,
    pub text: String,
    pub link: Option<String>,
}

impl Recollection {
    /// An answer is shown from the byte `from`.
    pub fn of(memory: &Memory, from: usize) -> Self {
        let (question_bytes, answer_bytes) = SHOWN_BYTES;
        let text = match (memory.is_fact(), memory.text.get(from..)) {
            (true, _) => excerpt(&memory.text, usize::MAX),
            (false, Some(rest)) if from > 0 => format!("…{}", excerpt(rest, answer_bytes)),
            (false, _) => excerpt(&memory.text, answer_bytes),
        };
        let question = memory.question.as_deref();
        Self {
            date: memory.time.strftime("%Y-%m-%d").to_string(),
            author: excerpt(&memory.author.name, question_bytes),
            question: question.map(|question| excerpt(question, question_bytes)),
            text,
            link: memory.link.clone(),
        }
    }
}

pub(super) fn passage(query: &Query, memory: &Memory) -> usize {
    query.best_passage(&memory.text, SHOWN_BYTES.1)
}

impl Turn {
    /// Adds what bears on a new question, and on the `opening` of a thread that Ishu has just joined.
    /// A fault here costs the turn only its reminders.
    pub(in crate::engine) async fn recall_into(
        &self,
        question: &mut Question,
        opening: Option<&str>,
    ) {
        let settings = &self.setup.memory;
        let briefed = question.briefing.as_ref().map(|_| &self.clearance.tier);
        question.owes_tiers.extend(briefed.cloned());
        let is_asked = self.request().intent.invocation().is_none_or(|routine| {
            // An alert may have come before. A command or a job is the same each time.
            routine.is_from_outside && routine.job.is_none()
        });
        if !(settings.enabled && settings.recall_tokens > 0 && is_asked) {
            return;
        }
        let words = [self.subject(question), opening.unwrap_or_default()].join("\n");
        let query = Query::new(&words, self.setup.runbooks.language());
        let mut found = Box::pin(self.search(&query)).await.unwrap_or_else(|error| {
            tracing::error!("cannot recall: {error}");
            Vec::new()
        });
        let room = settings
            .recall_tokens
            .saturating_mul(BYTES_PER_TOKEN as usize);
        while !found.is_empty() {
            let mut shown = found.clone();
            sort_for_reading(&mut shown);
            let cite = |(id, memory): &Found| Recalled {
                memory: *id,
                from: passage(&query, memory),
            };
            let cited: Vec<Recalled> = shown.iter().map(cite).collect();
            let text = reminder(&self.setup, &cited, &shown);
            if text.len() <= room {
                let tiers = shown.into_iter().flat_map(|(_, memory)| memory.tiers);
                question.owes_tiers.extend(tiers);
                question.recalled = cited;
                question.reminder = Some(text);
                return;
            }
            found.pop();
        }
    }

    /// A shortcut's own words are the same each time.
    fn subject<'a>(&'a self, question: &'a Question) -> &'a str {
        let about = self
            .request()
            .beside
            .iter()
            .find_map(|it| it.about.as_ref());
        about.map_or(&question.text, |message| &message.text)
    }

    /// Leaves out what the model has before it already.
    async fn search(&self, query: &Query) -> Result<Vec<Found>, StoreError> {
        if query.is_empty() {
            return Ok(Vec::new());
        }
        let in_view = &self.journal[self.with_view(|view| view.start())..];
        let questions = in_view.iter().filter_map(|entry| entry.body.question());
        let known: HashSet<u32> = questions
            .filter(|question| question.reminder.is_some())
            .flat_map(|question| &question.recalled)
            .map(|recalled| recalled.memory)
            .collect();
        let is_wanted = |id, memory: &Memory| {
            !known.contains(&id) && (memory.is_fact() || memory.thread != self.thread)
        };
        let search = |index: &Index, reader: &Reader<'_>| {
            related(index, query, reader, is_wanted, MOST_RECALLED)
        };
        self.engine.find_open(self.reader(), search).await
    }

    /// Gives the thread's earlier questions their reminders again, as far as they may be seen now.
    pub(in crate::engine) async fn restore_reminders(&mut self) -> Result<(), StoreError> {
        if !self.setup.memory.enabled {
            return Ok(());
        }
        let start = self.with_view(|view| view.start());
        for position in 0..self.journal.len() {
            let entry = &self.journal[position];
            let is_in_view = position >= start || entry.header.turn == self.request().id;
            let question = entry.body.question().filter(|_| is_in_view);
            let Some(question) = question.filter(|it| !it.recalled.is_empty()) else {
                continue;
            };
            let found = Box::pin(self.look_up(&question.recalled)).await?;
            let text =
                (!found.is_empty()).then(|| reminder(&self.setup, &question.recalled, &found));
            if let Body::Asked(question) = &mut self.journal[position].body {
                question.reminder = text;
            }
        }
        Ok(())
    }

    /// A summary that held them would outlast them.
    pub(in crate::engine) fn drop_reminders(&mut self, before: usize) {
        for entry in &mut self.journal[..before] {
            if let Body::Asked(question) = &mut entry.body {
                question.reminder = None;
            }
        }
    }

    async fn look_up(&self, cited: &[Recalled]) -> Result<Vec<Found>, StoreError> {
        let search = |index: &Index, reader: &Reader<'_>| {
            let mut found = Vec::new();
            for &Recalled { memory: id, .. } in cited {
                let memory = index.memory(id)?.filter(|it| reader.may_recall(it));
                found.extend(memory.map(|memory| (id, memory)));
            }
            Ok(found)
        };
        self.engine.find_open(self.reader(), search).await
    }

    /// Has the question and its answer indexed in the commit that ends the turn.
    pub(in crate::engine) fn memorise(&mut self) {
        let (request, to) = (self.request(), self.reply_to());
        let is_job = self.invocation().is_some_and(|it| it.job.is_some());
        let is_by_model = self.is_for_the_model();
        if !self.setup.memory.enabled || to.only_for.is_some() || is_job || !is_by_model {
            return;
        }
        if has_fleeting_results(&self.setup, &self.journal) {
            return;
        }
        let question = self.entries().find_map(|entry| entry.body.question());
        let Some((question, last)) = question.zip(self.entries().next_back()) else {
            return;
        };
        let Body::Finished {
            ending: Ending::Answered,
            text,
        } = &last.body
        else {
            return;
        };
        let memory = Memory {
            time: last.header.time,
            thread: self.thread.clone(),
            turn: request.id.clone(),
            author: Named {
                id: request.sender.clone(),
                name: self.sender_name.clone(),
            },
            clearance: self.clearance.clone(),
            tiers: tiers_owed(&self.journal),
            question: Some(both_ends(self.subject(question), KEPT_BYTES.0)),
            text: both_ends(text, KEPT_BYTES.1),
            link: self.engine.link_to(&to),
            newer: Vec::new(),
        };
        self.unsaved.memory = Some(indexed(memory, self.setup.runbooks.language()));
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(&self.setup.tiers, &self.clearance, self.is_guest)
    }
}

impl Engine {
    pub(super) fn link_to(&self, to: &Address) -> Option<String> {
        let opened = to.anchor.iter().find_map(|it| self.store.place(it).ok()?);
        let to = Address {
            thread: opened.or(to.thread.clone()),
            ..to.clone()
        };
        self.surface(&to.surface)?.link(&to)
    }
}

/// The note for the model, of those that were cited and are still there.
fn reminder(setup: &Setup, cited: &[Recalled], found: &[Found]) -> String {
    let show = |recalled: &Recalled| {
        let (_, memory) = found.iter().find(|(id, _)| *id == recalled.memory)?;
        Some(Recollection::of(memory, recalled.from))
    };
    let memories: Vec<Recollection> = cited.iter().filter_map(show).collect();
    let mut text = setup.prompts.render(&Wording::Recalled {
        memories: &memories,
    });
    setup.masker.mask_in_place(&mut text);
    text
}
