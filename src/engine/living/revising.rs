//! Refresh and Edit. Each is a turn that only reads, and whose answer takes the message's place.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::gestures::too_old;
use super::{Cited, Living, Standing};
use crate::engine::endings::Answer;
use crate::engine::prompts::Wording;
use crate::engine::routine::{Results, step_of};
use crate::engine::turn::{Halt, Turn};
use crate::protocol::{
    Body, Call, Ending, Entry, Event, Gesture, Intent, Invocation, Person, Question, Status, digest,
};
use crate::render::{markdown_text, markup};
use crate::store::{StoreError, Written};

/// What the request asks for.
struct Change<'a> {
    message: &'a str,
    text: Option<&'a str>,
    instruction: Option<&'a str>,
}

impl Change<'_> {
    fn is_edit(&self) -> bool {
        self.text.is_some() || self.instruction.is_some()
    }
}

impl Turn {
    pub(in crate::engine) fn is_revising(&self) -> bool {
        self.change().is_some()
    }

    fn change(&self) -> Option<Change<'_>> {
        match &self.request().intent {
            Intent::Gesture(Gesture::Revise {
                message,
                text,
                instruction,
            }) => Some(Change {
                message,
                text: text.as_deref(),
                instruction: instruction.as_deref(),
            }),
            _ => None,
        }
    }

    /// The images in it have been let through before, or are the editor's own.
    pub(in crate::engine) fn text_under_revision(&self) -> Option<String> {
        let change = self.change()?;
        match change.text.filter(|_| change.instruction.is_none()) {
            Some(typed) => Some(typed.to_owned()),
            None => self.engine.living_text(change.message).ok()?,
        }
    }

    pub(super) async fn begin_revision(&mut self, person: &Person) -> Result<(), Halt> {
        let change = self.change().ok_or_else(too_old)?;
        let standing = self.engine.standing(change.message)?.ok_or_else(too_old)?;
        let living = &standing.living;
        let may_edit = living.author == person.id
            || self.setup.tiers.may_see(&living.clearance, &self.clearance);
        if change.is_edit() && !may_edit {
            return Err(Halt::With(Answer::refusal(format!(
                "Only whoever asked for that, or the tier `{}`, can edit it.",
                living.clearance.tier
            ))));
        }
        let invocation = standing.invocation.as_ref().filter(|_| !change.is_edit());
        if let Some(invocation) = invocation.filter(|it| self.can_run_again(it)) {
            let again = Invocation {
                job: None,
                is_automatic: false,
                // Whoever clicks has typed none of it.
                is_from_outside: true,
                ..invocation.clone()
            };
            return self.begin_routine(person, again).await;
        }
        let calls = self.needed_reads(&standing, &change)?;
        let question = Question {
            text: change.instruction.unwrap_or_default().to_owned(),
            third_party: true,
            ..Question::default()
        };
        self.record(Body::Asked(question));
        self.record(Body::Planned { calls });
        Ok(())
    }

    /// A routine that runs again needs them all.
    fn needed_reads(&self, standing: &Standing, change: &Change<'_>) -> Result<Vec<Call>, Halt> {
        let mut calls = self.engine.calls_behind(&standing.living)?;
        if self.invocation().is_none() {
            let handles = markup::handles(change.text.unwrap_or(&standing.text));
            calls.retain(|call| handles.iter().any(|handle| handle == handle_of(call)));
        }
        Ok(calls)
    }

    fn can_run_again(&self, invocation: &Invocation) -> bool {
        let routine = self.setup.routines.get(&invocation.routine);
        routine.is_some_and(|routine| !routine.diagnoses)
    }

    /// Its reads have returned. True if it has left a prompt, and false if a routine takes over.
    pub(in crate::engine) fn conclude_revision(&mut self) -> Result<bool, Halt> {
        let Some(change) = self.change() else {
            return Ok(false);
        };
        let standing = self.engine.standing(change.message)?.ok_or_else(too_old)?;
        let results = Results::of(self.entries().map(|entry| &entry.body));
        let is_refused = |entry: &Entry| matches!(&entry.body, Body::Returned { outcome, .. } if outcome.status == Status::Refused);
        let is_missing = |call: &Call| self.reads(handle_of(call)).is_err();
        let needed = self.needed_reads(&standing, &change)?;
        if self.entries().any(is_refused) || needed.iter().any(is_missing) {
            return Err(Halt::With(Answer::refusal(format!(
                "I have left the message as it is, since I could not read all of it again with your rights.\n\n{}",
                results.listing()
            ))));
        }
        if self.invocation().is_some() {
            return Ok(false);
        }
        let text = markup::unbound(change.text.unwrap_or(&standing.text));
        let Some(instruction) = change.instruction else {
            return Err(Halt::With(Answer::unaided(text)));
        };
        let prompts = &self.setup.prompts;
        let text = prompts.render(&Wording::Routine {
            text: &prompts.render(&Wording::Edit {
                text: &text,
                instruction,
            }),
            steps: &results.texts,
            nothing: None,
        });
        self.record(Body::Prompted { text });
        Ok(true)
    }

    /// A chart that gave way to an apology could never be refreshed again.
    pub(in crate::engine) fn refuse_if_data_lacks(&self, answer: &mut Answer) {
        if self.is_revising()
            && let Some(lack) = markup::first_lack(&answer.text, &mut self.source())
        {
            let lack = markdown_text(&lack);
            *answer = Answer::refusal(format!("I have left the message as it is: {lack}"));
        }
    }

    /// Records the answer that is about to be sent if it has markup, or has it take the place of
    /// an earlier one.
    pub(in crate::engine) fn keep_alive(&mut self) -> Result<(), StoreError> {
        let last = self.entries().next_back().map(|entry| &entry.body);
        let (Some(Body::Finished { ending, text }), Some(sent)) = (last, self.unsaved.sends.last())
        else {
            return Ok(());
        };
        let (change, job_key) = (self.change(), self.key_of_job());
        let is_wanted = match &change {
            // With no markup it may be a question, and is for the editor alone.
            Some(change) if change.instruction.is_some() => {
                *ending == Ending::Answered && markup::is_in(text)
            }
            _ => matches!(ending, Ending::Answered | Ending::WithoutModel),
        };
        let is_seen = change.is_some() || sent.to.only_for.is_none();
        let is_living = change.is_some() || job_key.is_some() || markup::is_in(text);
        if !(is_living && is_wanted && is_seen && self.surface.has_living_messages()) {
            return Ok(());
        }
        let stands_alone = job_key.is_some();
        let key = change.as_ref().map(|it| it.message.to_owned()).or(job_key);
        let key = key.unwrap_or_else(|| sent.key.clone());
        let fresh = Living {
            thread: self.thread.clone(),
            turn: self.request().id.clone(),
            to: sent.to.clone(),
            author: self.request().sender.clone(),
            clearance: self.clearance.clone(),
            reads: self.reads_behind(text),
            caption: String::new(),
            posted: sent.created,
            changed: Timestamp::now(),
            stands_alone,
        };
        match self.engine.store.record::<Living>(&key)? {
            Some(earlier) => self.take_place_of(earlier, fresh, &key),
            None => {
                self.unsaved.records.push(Written::of(&key, &fresh)?);
                if let Some(sent) = self.unsaved.sends.last_mut() {
                    sent.key = key;
                }
                Ok(())
            }
        }
    }

    fn take_place_of(
        &mut self,
        earlier: Living,
        fresh: Living,
        key: &str,
    ) -> Result<(), StoreError> {
        let began = self.entries().next().map(|entry| entry.header.time);
        if self.is_revising() && Some(earlier.changed) > began {
            self.say_only("Someone else has changed the message meanwhile. Please try again.");
            return Ok(());
        }
        let tier = self.setup.tiers.get(&fresh.clearance.tier);
        let is_as_high = tier.is_some_and(|tier| tier.includes(&earlier.clearance.tier));
        let caption = match self.change() {
            Some(change) if change.is_edit() => self.caption("Edited"),
            Some(_) if self.invocation().is_none() => {
                self.caption("Charts and tables refreshed") + " The text is from before."
            }
            _ => self.caption("Refreshed"),
        };
        let living = Living {
            thread: fresh.thread,
            turn: fresh.turn,
            reads: fresh.reads,
            changed: fresh.changed,
            // What a higher tier wrote may still be in it.
            clearance: if is_as_high {
                fresh.clearance
            } else {
                earlier.clearance
            },
            caption,
            ..earlier
        };
        self.say_only("");
        self.unsaved.records.push(Written::of(key, &living)?);
        let update = living.update(key, &self.setup.commit);
        self.unsaved.sends.push(update);
        Ok(())
    }

    fn say_only(&mut self, text: &str) {
        if let Some(sent) = self.unsaved.sends.last_mut() {
            sent.event = Event::said(text.to_owned(), Vec::new());
        }
    }

    /// The one message of a job that is `in_place`.
    fn key_of_job(&self) -> Option<String> {
        let invocation = self.invocation()?;
        let routine = self.setup.routines.get(&invocation.routine)?;
        let job = invocation.job.as_ref().filter(|_| routine.in_place)?;
        Some(digest([job, &self.request().reply_to.channel]).split_off(44))
    }

    /// Those of its charts and tables, and every step of a routine that can run again.
    fn reads_behind(&self, text: &str) -> Vec<Cited> {
        let mut handles = BTreeSet::from_iter(markup::handles(text));
        if self.invocation().is_some_and(|it| self.can_run_again(it)) {
            let steps = self.entries().find_map(|entry| entry.body.calls());
            let steps = steps.unwrap_or_default().iter();
            handles.extend(steps.map(|call| handle_of(call).to_owned()));
        }
        let mut cited = Vec::new();
        for handle in handles {
            cited.extend(self.reads(&handle).iter().flatten().map(|read| Cited {
                handle: handle.clone(),
                place: read.place,
            }));
        }
        cited
    }
}

fn handle_of(call: &Call) -> &str {
    step_of(&call.id).0
}
