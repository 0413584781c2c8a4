//! A turn's side of a routine: planning its steps, and making something of their results.

use std::sync::Arc;

use super::steps::{for_templates, holds};
use super::values::Values;
use super::{Results, Routine, quoting};
use crate::engine::endings::{self, Answer};
use crate::engine::prompts::Wording;
use crate::engine::turn::{Halt, Turn};
use crate::protocol::{Body, Ending, Invocation, Outcome, Person, Status, ToolError};
use crate::render::{markdown_code as code, markdown_text};

/// What the model answers when it has nothing to say.
const NOTHING: &str = "NOTHING";

impl Turn {
    /// Leaves the question and the plan in the journal.
    pub(in crate::engine) async fn begin_routine(
        &mut self,
        person: &Person,
        invocation: Invocation,
    ) -> Result<(), Halt> {
        let refusal = |text: String| Halt::With(Answer::refusal(text));
        let gone = || {
            refusal(format!(
                "{} is no longer in the config.",
                code(&invocation.routine)
            ))
        };
        let routine = self
            .setup
            .routines
            .get(&invocation.routine)
            .ok_or_else(gone)?
            .clone();
        let tier = self.setup.tiers.get(&self.clearance.tier);
        let command = self.setup.routines.command_of(&invocation.routine);
        if let Some(command) =
            command.filter(|command| !tier.is_some_and(|tier| command.is_for(tier)))
        {
            return Err(refusal(endings::command_refused(
                &command.name,
                &person.id,
                &self.clearance.tier,
            )));
        }
        if self.request().reply_to.only_for.is_some() && !self.surface.can_answer_alone() {
            let text = "That command answers its asker alone. Ask in Slack or the terminal.";
            return Err(refusal(text.to_owned()));
        }
        let values = self.values_of(&invocation).map_err(refusal)?;
        let mut question = self.question(person, invocation.summary.clone()).await;
        question.third_party |= invocation.is_from_outside;
        question.invocation = Some(Box::new(invocation));
        self.record(Body::Asked(question));
        let mut planned = routine.plan(&values);
        for step in &mut planned {
            self.setup.masker.mask_in_place(&mut step.call.arguments);
        }
        let calls = planned.iter().map(|step| step.call.clone()).collect();
        self.record(Body::Planned { calls });
        for step in planned {
            if let Some(fault) = step.fault {
                let outcome = Outcome::own(Status::Failed, fault);
                self.record(Body::Returned {
                    call: step.call.id,
                    outcome,
                });
            }
        }
        Ok(())
    }

    /// Every step has returned. Ends the turn, or leaves a prompt in the journal.
    pub(in crate::engine) fn conclude(&mut self) -> Result<(), Halt> {
        let Some(routine) = self.routine() else {
            return Err(Halt::With(endings::relayed(self.entries())));
        };
        let results = self.results();
        let is_conditional = routine.is_conditional();
        let is_job = self
            .invocation()
            .is_some_and(|invocation| invocation.job.is_some());
        if results.texts.is_empty()
            && !routine.steps.is_empty()
            && !is_conditional
            && !routine.diagnoses
        {
            let text = "There is nothing to check: the tools that this needs are off, or not in this tier. `ishu doctor` lists what is off.";
            return Err(Halt::With(if is_job {
                Answer::refusal(text)
            } else {
                Answer::unaided(text)
            }));
        }
        // A condition over a failed step would pass for good news.
        if is_job
            && routine.failed_steps(&results).next().is_some()
            && (is_conditional || !results.has_any_success)
        {
            return Err(Halt::With(Answer::refusal(results.listing())));
        }
        let mut values = self
            .concluding_values(&routine)
            .map_err(|error| self.broken(&error))?;
        let is_unchanged = routine.watch.is_some() && values["state"] == values["previous"];
        let when = routine
            .when
            .as_ref()
            .map(|when| holds(when, &for_templates(&values)));
        if is_unchanged
            || !when
                .transpose()
                .map_err(|error| self.broken(&error))?
                .unwrap_or(true)
        {
            return Err(Halt::With(Answer::silence()));
        }
        results.add_to(&mut values, &routine);
        let prompt = self
            .prompt_of(&routine, &values, &results)
            .map_err(|error| self.broken(&error))?;
        let Some(text) =
            prompt.filter(|_| !self.setup.models.is_empty() || !self.has_reply(&routine))
        else {
            let reply = self.reply_of(&routine, &values, &results);
            return Err(reply.map_or_else(
                |error| self.broken(&error),
                |text| Halt::With(Answer::unaided(text)),
            ));
        };
        let text = self.setup.masker.mask(&text).into_owned();
        self.record(Body::Prompted { text });
        Ok(())
    }

    /// The routine's own answer, for when the model that it wanted cannot be had.
    pub(in crate::engine) fn fallback_reply(&self) -> Option<String> {
        let routine = self.routine().filter(|routine| self.has_reply(routine))?;
        let (mut values, results) = (self.concluding_values(&routine).ok()?, self.results());
        results.add_to(&mut values, &routine);
        self.reply_of(&routine, &values, &results).ok()
    }

    /// Adds what has to be said whatever the model says, or drops an answer that says nothing.
    pub(in crate::engine) fn frame(&self, answer: &mut Answer) {
        let (Some(invocation), routine) = (self.invocation(), self.routine()) else {
            return;
        };
        if matches!(answer.ending, Ending::Answered | Ending::WithoutModel)
            && !answer.text.is_empty()
        {
            let results = self.results();
            let failed = routine
                .iter()
                .flat_map(|routine| routine.failed_steps(&results));
            let failed: Vec<String> = failed.map(code).collect();
            let is_nothing = answer
                .text
                .trim_matches(|letter: char| !letter.is_alphabetic())
                == NOTHING;
            match (
                is_nothing && routine.is_some_and(|it| it.may_stay_quiet),
                failed.is_empty(),
            ) {
                (true, true) => answer.text.clear(),
                (true, false) => *answer = Answer::refusal(self.results().listing()),
                (false, false) => {
                    answer.text += &format!("\n\nSteps that failed: {}.", failed.join(", "))
                }
                (false, true) => {}
            }
            if answer.ending != Ending::Failed && !answer.text.is_empty() {
                answer.text += &self.blocks();
            }
        }
        if let Some(heading) = invocation
            .heading
            .as_ref()
            .filter(|_| !answer.text.is_empty())
        {
            answer.text = format!("**{}**\n\n{}", markdown_text(heading), answer.text);
        }
    }

    /// What started this turn's routine, if it is one.
    pub(in crate::engine) fn invocation(&self) -> Option<&Invocation> {
        let question = self.entries().find_map(|entry| entry.body.question());
        let begun = question.and_then(|question| question.invocation.as_deref());
        begun.or(self.request().intent.invocation())
    }

    pub(super) fn routine(&self) -> Option<Arc<Routine>> {
        self.setup
            .routines
            .get(&self.invocation()?.routine)
            .cloned()
    }

    /// Results that the prompt does not place itself follow it.
    pub(in crate::engine) fn prompt_of(
        &self,
        routine: &Routine,
        values: &Values,
        results: &Results,
    ) -> Result<Option<String>, ToolError> {
        let (text, names) = match &routine.prompt {
            Some(prompt) => (
                self.bounded(prompt.render(&for_templates(values))?)?,
                prompt.names(),
            ),
            None if routine.diagnoses => (
                self.setup.prompts.render(&Wording::Alert { values }),
                Default::default(),
            ),
            None => return Ok(None),
        };
        let mut unplaced = results.texts.clone();
        unplaced.retain(|step, _| {
            !names.contains("steps") && !names.contains(&format!("steps.{step}"))
        });
        Ok(Some(self.setup.prompts.render(&Wording::Routine {
            text: text.trim(),
            steps: &unplaced,
            nothing: routine.may_stay_quiet.then_some(NOTHING),
        })))
    }

    fn has_reply(&self, routine: &Routine) -> bool {
        routine.reply.is_some() || routine.diagnoses || !self.results().texts.is_empty()
    }

    pub(in crate::engine) fn reply_of(
        &self,
        routine: &Routine,
        values: &Values,
        results: &Results,
    ) -> Result<String, ToolError> {
        Ok(match &routine.reply {
            Some(reply) => {
                self.bounded(quoting::markdown(reply.pieces(&for_templates(values))?))?
            }
            None if routine.diagnoses => {
                endings::undiagnosed(&results.listing(), values["runbook"].as_str())
            }
            None => results.listing(),
        })
    }

    fn bounded(&self, output: String) -> Result<String, ToolError> {
        match output.len() <= self.setup.limits.template_bytes {
            true => Ok(output),
            false => Err(ToolError::failed(
                "Its output is past `limits.template_bytes`.",
            )),
        }
    }

    fn broken(&self, error: &ToolError) -> Halt {
        let (cause, listing) = (code(&error.to_string()), self.results().listing());
        let text = format!(
            "A template failed: {cause} (id `{}`)\n\n{listing}",
            self.request().id
        );
        Halt::With(Answer::refusal(text.trim_end()))
    }
}
