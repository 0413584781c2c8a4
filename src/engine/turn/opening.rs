//! The start of a turn: who is asking, whether they may, and what they asked.

use serde_json::json;

use super::{Halt, Turn};
use crate::engine::endings::{self, Answer};
use crate::engine::{Press, Pressed, Unwelcome, Viewer};
use crate::protocol::{Body, Button, Call, Intent, Named, Person, Question, Request, Standing};

const MOST_CRASHES: u32 = 3;

impl Turn {
    /// Leaves the question in the journal, unless a run before this one did.
    pub(super) async fn open(&mut self, overflows: bool) -> Result<(), Halt> {
        self.journal = self.engine.store.journal(&self.thread)?;
        self.saved = self.journal.len();
        self.report_open_calls();
        if self.claim.is_restored {
            return Err(Halt::With(endings::restored()));
        }
        if self.claim.crashes >= MOST_CRASHES {
            return Err(Halt::With(endings::dropped(
                self.request(),
                self.claim.crashes,
            )));
        }
        if self.surface.is_abandoned(self.request()) && !self.claim.resumed {
            self.stop.cancel();
        }
        let identified = self.identify().await;
        if let (Err(_), Intent::Click { card, .. }) = (&identified, &self.request().intent) {
            let record = self.click_record(&self.setup, card, "click refused");
            self.unsaved.audit.push(record);
        }
        let person = identified?;
        self.engine
            .note_owner(&self.thread, &person.id, &self.clearance.tier);
        self.setup = self.engine.setup();
        if self.request().intent.takes_a_turn() && !overflows {
            self.surface.clone().watch(&self.claim);
        }
        let tier = self.setup.tiers.get(&self.clearance.tier);
        if let Some(tier) = tier.filter(|_| self.request().intent.takes_a_turn()) {
            self.stop
                .run_until_cancelled(self.setup.mcp.settle(tier))
                .await;
        }
        self.offer = self.setup.offer(&self.clearance.tier);
        self.restore_reminders().await?;
        if self.entries().next().is_some() {
            return Ok(());
        }
        let answer = match self.request().intent.clone() {
            Intent::Say { text } => match self.refusal_of(&text, overflows) {
                Some(refusal) => refusal,
                None => {
                    self.show_if_pasted(&text)?;
                    let question = self.question(&person, text).await;
                    self.record(Body::Asked(question));
                    return Ok(());
                }
            },
            Intent::Gesture(gesture) => match self.refusal_of("", overflows) {
                Some(refusal) => refusal,
                None => return Box::pin(self.take_gesture(&person, gesture)).await,
            },
            Intent::Command { name, arguments } => return self.plan_command(name, &arguments),
            Intent::Call { tool, arguments } => return self.plan_call(tool, arguments),
            Intent::Run(invocation) => match self.refusal_of(&invocation.arguments, overflows) {
                Some(refusal) => refusal,
                None => return Box::pin(self.begin_routine(&person, *invocation)).await,
            },
            Intent::Click {
                button: button @ (Button::Acknowledge | Button::Silence | Button::ViewTrace),
                card,
                ..
            } => {
                return Box::pin(self.press(&person, button, card)).await;
            }
            Intent::Click {
                button: Button::ProposeRule,
                card,
                ..
            } => return self.propose_rule(&card),
            Intent::Click {
                button:
                    button @ (Button::Good | Button::Bad | Button::StartOver | Button::Regenerate),
                card,
                ..
            } => match self.refusal_of("", overflows) {
                Some(refusal) => refusal,
                None => return self.press_under_answer(button, card),
            },
            Intent::Stop => Box::pin(self.stop_thread()).await?,
            Intent::Click {
                button: Button::AskAgain,
                card,
                ..
            } => return Box::pin(self.ask_again(&person, &card)).await,
            Intent::Click { button, card, note } => {
                Box::pin(self.vote(person, button, &card, note)).await?
            }
        };
        Err(Halt::With(answer))
    }

    async fn press(
        &mut self,
        person: &Person,
        button: Button,
        subject: String,
    ) -> Result<(), Halt> {
        let press = Press {
            button,
            subject,
            by: Named {
                id: person.id.clone(),
                name: self.setup.masker.mask(&person.name).into_owned(),
            },
            clearance: self.clearance.clone(),
            viewer: Viewer {
                // A link stores it, and needs no name.
                person: Person {
                    name: String::new(),
                    ..person.clone()
                },
                is_guest: self.is_guest,
                audience: self.clearance.audience.clone(),
            },
        };
        let engine = self.engine.clone();
        for trigger in &engine.triggers {
            match trigger.press(&engine, press.clone()).await? {
                Some(Pressed::Run(invocation)) => {
                    return self.begin_routine(person, invocation).await;
                }
                Some(Pressed::Done) => return Err(Halt::With(Answer::silence())),
                Some(Pressed::Told(text, files)) => {
                    *self.files.get_mut() = files;
                    return Err(Halt::With(Answer::plain(text)));
                }
                Some(Pressed::Refused(text)) => return Err(Halt::With(Answer::refusal(text))),
                None => {}
            }
        }
        Err(Halt::With(Answer::refusal("That is over, or too old.")))
    }

    async fn stop_thread(&self) -> Result<Answer, Halt> {
        let Request { thread, sender, .. } = self.request();
        let own = self.setup.tiers.get(&self.clearance.tier);
        let may =
            |asker: &str, tier: &str| asker == sender || own.is_some_and(|own| own.includes(tier));
        let was_running = self.engine.stop(thread, may);
        // The turn that was stopped says so itself.
        Ok(
            match self.engine.withdraw(thread, sender, may).await? || was_running {
                true => Answer::silence(),
                false => Answer::plain(
                    "Nothing that you may stop is running here. To cancel a turn, reply `stop` in its thread.",
                ),
            },
        )
    }

    /// Looks the sender up under the live config, so that revoked rights end at once.
    pub(in crate::engine) async fn identify(&mut self) -> Result<Person, Halt> {
        let (setup, claim) = (self.engine.setup(), self.claim.clone());
        let request = &claim.request;
        let groups = setup.groups(&request.reply_to.surface);
        // Ishu does not butt in to turn away someone who was not talking to it, nor answer a stray bot.
        let stays_quiet = request.by_bot || (!request.addressed && self.entries().next().is_none());
        let refuse = |text: String| {
            tracing::info!("{} is not allowed here", request.sender);
            Halt::With(if stays_quiet {
                Answer::silence()
            } else {
                Answer::refusal(text)
            })
        };
        let introduction = match request
            .intent
            .invocation()
            .is_some_and(|it| it.is_automatic)
        {
            true => Ok((
                routine_as_person(request),
                self.surface.audience(&request.reply_to).await,
            )),
            false => self.surface.introduce(request, &groups).await,
        };
        let (person, audience) = match introduction {
            Ok(introduction) => introduction,
            Err(Unwelcome::Refused(text)) => return Err(refuse(text)),
            Err(Unwelcome::Unidentified(cause)) if request.by_bot => return Err(refuse(cause)),
            Err(Unwelcome::Unidentified(cause)) => {
                return Err(Halt::With(endings::failure(request, &cause)));
            }
        };
        let tier = setup.tier_of(&person).map_err(refuse)?;
        self.clearance.tier = match self.surface.is_public(&audience) {
            true => tier.public_name(),
            false => tier.name.clone(),
        };
        self.sender_name = setup.masker.mask(&person.name).into_owned();
        self.is_guest = matches!(
            person.standing,
            Standing::Guest | Standing::Outsider | Standing::Bot
        );
        self.clearance.audience = audience;
        Ok(person)
    }

    fn refusal_of(&self, text: &str, overflows: bool) -> Option<Answer> {
        let (limits, request) = (&self.setup.limits, self.request());
        let questions = self
            .journal
            .iter()
            .rev()
            .filter_map(|entry| entry.body.question());
        if request.by_bot
            && questions.take_while(|question| question.by_bot).count() >= limits.bot_turns
        {
            // Any answer could draw the bot's next message.
            tracing::warn!("ignoring {}: limits.bot_turns", request.sender);
            Some(Answer::silence())
        } else if overflows {
            Some(endings::at_limit(request, "limits.queue", [].iter()))
        } else if text.len() > limits.message_bytes {
            Some(endings::at_limit(
                request,
                "limits.message_bytes",
                [].iter(),
            ))
        } else {
            None
        }
    }

    /// A command is a routine of one step and no prompt.
    fn plan_command(&mut self, name: String, arguments: &str) -> Result<(), Halt> {
        if self.engine.command(&name).is_none() {
            let own = self
                .engine
                .commands
                .iter()
                .map(|command| &command.tool.spec().name);
            let known = own.chain(self.setup.routines.commands.keys());
            return Err(Halt::With(endings::no_command(&name, known)));
        }
        let typed = format!("/{name} {arguments}").trim_end().to_owned();
        self.plan_as(typed, name, json!({"text": arguments}).to_string())
    }

    fn plan_call(&mut self, tool: String, arguments: String) -> Result<(), Halt> {
        self.plan_as(format!("/{tool} {arguments}"), tool, arguments)
    }

    /// `text` counts as typed by the sender, so any address in it is a named one.
    pub(in crate::engine) fn plan_as(
        &mut self,
        text: String,
        tool: String,
        arguments: String,
    ) -> Result<(), Halt> {
        self.record(Body::Asked(Question {
            text,
            message: self.request().message.clone(),
            ..Question::default()
        }));
        let id = "call".to_owned();
        let calls = vec![Call {
            id,
            tool,
            arguments,
        }];
        self.record(Body::Planned { calls });
        Ok(())
    }
}

fn routine_as_person(request: &Request) -> Person {
    Person {
        id: request.sender.clone(),
        name: request.sender.replacen(':', " ", 1),
        standing: Standing::Routine,
        groups: Vec::new(),
        tier: request.tier.clone(),
    }
}
