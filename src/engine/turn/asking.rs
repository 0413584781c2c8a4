//! One call to the model: within budget, within its window, and with a way out if it is down.

use super::{Halt, Turn};
use crate::engine::{compaction, context, endings};
use crate::model::{ModelError, Prompt};
use crate::protocol::{Body, Event, Message, Reply, digest};
use crate::render::markup::Preview;
use crate::tools::runbooks;

/// A provider may count tokens its own way, so a context can need more than one cut.
const MOST_COMPACTIONS: usize = 3;

impl Turn {
    pub(super) async fn ask_model(&mut self) -> Result<(), Halt> {
        if self.setup.models.is_empty() {
            return Err(self.without_model(None).await);
        }
        self.check_budgets()?;
        let stop = self.stop.clone();
        // A stopped turn records nothing here, and ends at its next step.
        let Some(reply) = stop.run_until_cancelled(self.reply_within_window()).await else {
            return Ok(());
        };
        let mut reply = reply?;
        self.setup.masker.mask_in_place(&mut reply.text);
        for call in &mut reply.calls {
            self.setup.masker.mask_in_place(&mut call.arguments);
        }
        if let Some(raw) = &mut reply.raw {
            self.setup.masker.mask_json(&mut raw.data);
        }
        let has_calls = !reply.calls.is_empty();
        self.record(Body::Replied(reply));
        if has_calls {
            self.save().await?;
        }
        Ok(())
    }

    fn check_budgets(&self) -> Result<(), Halt> {
        let Some(reached) = self
            .engine
            .spent_budget(&self.setup, &self.request().sender)?
        else {
            return Ok(());
        };
        Err(Halt::With(match self.fallback_reply() {
            Some(reply) => endings::bare_facts(&reply, &format!("`{reached}` is used up")),
            None => endings::at_limit(self.request(), reached, self.entries()),
        }))
    }

    /// The bytes that are left for messages. A window too small for the tools still gets some.
    pub(super) fn room(&self) -> usize {
        let whole = compaction::room(self.setup.models.context_tokens());
        whole.saturating_sub(self.offer.size).max(whole / 4)
    }

    async fn reply_within_window(&mut self) -> Result<Reply, Halt> {
        if !self.setup.small_models.is_empty()
            && let Some(reply) = Box::pin(self.small_talk()).await
        {
            return Ok(reply);
        }
        let mut room = self.room();
        let mut refused = false;
        for _ in 0..=MOST_COMPACTIONS {
            let mut messages = self.with_view(|view| view.messages());
            if refused || context::size(&messages) > room {
                if Box::pin(self.compact(room)).await {
                    self.save().await?;
                    messages = self.with_view(|view| view.messages());
                } else if refused {
                    break;
                }
            }
            self.load_images(&mut messages);
            match self.complete(&messages).await {
                Ok(reply) => return Ok(reply),
                Err(ModelError::Unavailable(cause)) => {
                    return Err(self.without_model(Some(&cause)).await);
                }
                Err(ModelError::TooLong) => {
                    // The next model may have a smaller window.
                    room = self.room().min(context::size(&messages) / 4 * 3);
                    refused = true;
                }
            }
        }
        Err(Halt::With(endings::at_limit(
            self.request(),
            "context_tokens",
            self.entries(),
        )))
    }

    async fn complete(&self, messages: &[Message]) -> Result<Reply, ModelError> {
        let prompt = Prompt {
            system: &self.offer.system,
            tools: &self.offer.tools,
            messages,
            cache_key: &self.cache_key(),
            may_be_logged: self.first_fleeting().is_none(),
        };
        // The start of an answer that is being mended has been shown already.
        let is_shown = self.surface.is_watched(self.request()) && self.drafts().next().is_none();
        let mut masking = is_shown.then(|| self.setup.masker.live_stream());
        let mut preview = Preview::default();
        let mut show = |text: String| {
            let text = preview.push(&text);
            self.surface.show(self.request(), Event::Text { text });
        };
        let mut on_text = |piece: &str| {
            masking
                .iter_mut()
                .for_each(|masking| show(masking.push(piece)))
        };
        let reply = self
            .setup
            .models
            .complete(&self.engine.http, &prompt, &mut on_text)
            .await?;
        masking
            .iter_mut()
            .for_each(|masking| show(masking.finish()));
        Ok(reply)
    }

    /// Keeps a thread on one provider cache, and tells the provider nothing about it.
    pub(in crate::engine) fn cache_key(&self) -> String {
        digest([&self.thread.0]).split_off(40)
    }

    async fn without_model(&self, cause: Option<&str>) -> Halt {
        let reply = self.fallback_reply();
        let may_search = reply.is_none()
            && self
                .offer
                .tools
                .iter()
                .any(|tool| tool.name == runbooks::SEARCH);
        let question = self.entries().find_map(|entry| entry.body.question());
        let passages = match question.filter(|_| may_search) {
            Some(question) => self.setup.runbooks.search(&question.text).await,
            None => None,
        };
        Halt::With(endings::without_model(
            self.request(),
            cause,
            reply,
            passages,
            self.entries(),
        ))
    }
}
