//! Posts the outbox's messages. Each carries its key, so that it can be found again.

use std::collections::HashMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::incoming::thread_id;
use super::{Slack, card, notice, text_of};
use crate::clients::slack::SlackError;
use crate::engine::Delivery;
use crate::protocol::{Event, File, Outgoing};
use crate::render::{SlackMessage, markup, slack_messages};
use crate::store::{Extent, Opened};

/// How far the clocks of Slack and this machine may differ.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);
/// An answer that would take more messages becomes a file.
pub(super) const MOST_PARTS: usize = 6;
const BAD_BLOCKS: [&str; 5] = [
    "invalid_blocks",
    "invalid_blocks_format",
    "msg_blocks_too_long",
    "msg_too_long",
    "block_mismatch",
];
const OUT_OF_REACH: [&str; 3] = ["channel_not_found", "not_in_channel", "user_not_in_channel"];

impl Slack {
    pub(super) async fn send(&self, outgoing: &Outgoing, look_first: bool) -> Delivery {
        let sent = match (&outgoing.event, &outgoing.to.only_for) {
            (Event::Done { text, files, .. }, _) => {
                self.answer(outgoing, text, files, look_first).await
            }
            (Event::Notice(notice), Some(user)) => {
                let parts = [notice::message(notice)];
                Box::pin(self.whisper(outgoing, user, &parts))
                    .await
                    .map(|()| None)
            }
            (Event::Notice(notice), None) => {
                self.post(outgoing, &[notice::message(notice)], look_first)
                    .await
            }
            (Event::Approval { card, forwarded }, _) => {
                self.post(outgoing, &card::messages(card, *forwarded), look_first)
                    .await
            }
            (Event::Revised(revised), _) => Box::pin(self.revise(outgoing, revised)).await,
            (Event::Progress { .. } | Event::Returned { .. } | Event::Text { .. }, _) => Ok(None),
        };
        match sent {
            Ok(Some(opened)) if matches!(outgoing.event, Event::Revised(_)) => {
                Delivery::Opened(opened)
            }
            Ok(Some(opened)) if outgoing.to.anchor.is_some() && outgoing.to.thread.is_none() => {
                Delivery::Opened(opened)
            }
            Ok(_) => Delivery::Delivered,
            Err(SlackError::Later(wait, cause)) => Delivery::Retry(wait, cause),
            Err(SlackError::Unknown(cause)) => Delivery::Unknown(cause),
            // The answer keeps until someone mends the token.
            Err(error) if error.is_bad_token() => {
                Delivery::Retry(Duration::from_secs(60), error.to_string())
            }
            // So does an alert or a job's post, until someone invites Ishu.
            Err(error)
                if error.is(&OUT_OF_REACH)
                    && outgoing.to.anchor.is_some()
                    && !matches!(outgoing.event, Event::Approval { .. }) =>
            {
                let age = Timestamp::now()
                    .duration_since(outgoing.created)
                    .unsigned_abs();
                Delivery::Retry(
                    age / 10,
                    format!("{error}; invite Ishu to {}", outgoing.to.channel),
                )
            }
            Err(error) => Delivery::Rejected(error.to_string()),
        }
    }

    async fn answer(
        &self,
        outgoing: &Outgoing,
        text: &str,
        files: &[File],
        look_first: bool,
    ) -> Result<Option<Opened>, SlackError> {
        let to = &outgoing.to;
        let mut staged = self.stage(files, to.only_for.is_some()).await;
        let mut parts = self
            .answer_parts(outgoing, &format!("{text}{}", staged.notes))
            .await;
        if parts.len() > MOST_PARTS {
            let whole = File::new(
                format!("answer-{}.md", outgoing.request),
                markup::readable(text),
            );
            if let Ok(id) = Box::pin(self.client.stage(&whole)).await {
                staged.add(&whole, id);
                parts.truncate(1);
                parts.extend(slack_messages(&format!(
                    "The whole answer is in `{}`.{}",
                    whole.name, staged.notes
                )));
            }
        }
        if let Some(last) = parts.last_mut() {
            last.blocks.extend(self.footer(outgoing));
        }
        let (opened, alone) = match to.only_for.clone() {
            Some(user) => (None, Some(user)),
            None => match (
                self.post(outgoing, &parts, look_first).await,
                self.asker_of(&outgoing.request),
            ) {
                // A command can come from a channel that Ishu cannot post in. Its asker is then told alone.
                (Err(error), Some(user)) if error.is(&OUT_OF_REACH) => {
                    Box::pin(self.keep_from_recall(outgoing)).await?;
                    (None, Some(user))
                }
                (posted, _) => (posted?, None),
            },
        };
        if let Some(user) = &alone {
            Box::pin(self.whisper(outgoing, user, &parts)).await?;
        }
        if !staged.is_empty() {
            let own_thread = opened.as_ref().filter(|_| to.anchor.is_some());
            let thread = to.thread.as_ref().or(own_thread.map(|it| &it.message));
            let place = match &alone {
                Some(user) => (user.as_str(), None),
                None => (to.channel.as_str(), thread.map(String::as_str)),
            };
            Box::pin(self.share(outgoing, &staged, place, look_first)).await?;
        }
        Ok(opened)
    }

    /// It was indexed as if its channel could hear it.
    async fn keep_from_recall(&self, outgoing: &Outgoing) -> Result<(), SlackError> {
        let Some(engine) = self.engine.upgrade() else {
            return Ok(());
        };
        let turn = vec![(outgoing.request.clone(), Extent::Echoes)];
        let erased = engine.store().erase(turn, Vec::new()).await;
        erased.map_err(|error| SlackError::Later(Duration::ZERO, error.to_string()))
    }

    /// Gives the thread that the first part would begin.
    async fn post(
        &self,
        outgoing: &Outgoing,
        parts: &[SlackMessage],
        look_first: bool,
    ) -> Result<Option<Opened>, SlackError> {
        let channel = self.conversation(&outgoing.to.channel).await?;
        let (mut posted, thread) = (HashMap::new(), outgoing.to.thread.as_deref());
        // The later parts of a message that opens a thread go in that thread.
        let opens = outgoing.to.anchor.is_some() && thread.is_none();
        if look_first || outgoing.replaces {
            posted = Box::pin(self.posted_parts(outgoing, &channel, thread)).await?;
        }
        if let Some(first) = posted.get(&0).cloned().filter(|_| opens && parts.len() > 1) {
            posted.extend(Box::pin(self.posted_parts(outgoing, &channel, Some(&first))).await?);
        }
        for (part, message) in (0..).zip(parts) {
            let mut arguments = json!({"channel": channel, "metadata": label(outgoing, part)});
            if part == 0
                && posted.is_empty()
                && matches!(outgoing.event, Event::Done { .. })
                && let Some(ts) =
                    Box::pin(self.replace_stream(&outgoing.request, &arguments, message)).await?
            {
                posted.insert(part, ts);
                continue;
            }
            let method = match posted.get(&part) {
                // Only the last part of a card changes.
                Some(ts) if outgoing.replaces && part + 1 == parts.len() as u64 => {
                    arguments["ts"] = ts.as_str().into();
                    "chat.update"
                }
                Some(_) => continue,
                None => {
                    arguments["thread_ts"] = if opens {
                        posted.get(&0).cloned().into()
                    } else {
                        thread.into()
                    };
                    let is_urgent =
                        matches!(&outgoing.event, Event::Notice(notice) if notice.is_urgent);
                    arguments["reply_broadcast"] = is_urgent.then_some(true).into();
                    arguments["unfurl_links"] = false.into();
                    arguments["unfurl_media"] = false.into();
                    "chat.postMessage"
                }
            };
            let is_card = matches!(outgoing.event, Event::Approval { .. });
            let written = self.write(method, arguments, message, !is_card).await?;
            posted.insert(part, text_of(&written["ts"]).to_owned());
        }
        Ok(posted.remove(&0).map(|message| Opened {
            thread: thread_id(&channel, &message),
            message,
        }))
    }

    /// An answer matters more than its looks. A card without its buttons would be no use.
    pub(super) async fn write(
        &self,
        method: &'static str,
        mut arguments: Value,
        message: &SlackMessage,
        may_be_plain: bool,
    ) -> Result<Value, SlackError> {
        arguments["text"] = message.text.as_str().into();
        arguments["blocks"] = message.blocks.clone().into();
        match self.client.write(method, &arguments).await {
            Err(error) if may_be_plain && error.is(&BAD_BLOCKS) => {
                tracing::warn!("sending plain text: {error}");
                arguments["text"] = message.plain.as_str().into();
                arguments["blocks"] = Value::Null;
                arguments["mrkdwn"] = false.into();
                self.client.write(method, &arguments).await
            }
            written => written,
        }
    }

    /// The timestamps of the parts that have arrived, by their number.
    async fn posted_parts(
        &self,
        outgoing: &Outgoing,
        channel: &str,
        thread: Option<&str>,
    ) -> Result<HashMap<u64, String>, SlackError> {
        let messages = self.posted_since(outgoing, channel, thread).await?;
        let part = |message: &Value| {
            Some((
                self.part_of(outgoing, message)?,
                text_of(&message["ts"]).to_owned(),
            ))
        };
        Ok(messages.iter().filter_map(part).collect())
    }

    pub(super) fn part_of(&self, outgoing: &Outgoing, message: &Value) -> Option<u64> {
        let label = &message["metadata"]["event_payload"];
        let is_it = self.is_mine(message) && label["key"] == outgoing.key;
        label["part"].as_u64().filter(|_| is_it)
    }

    /// What has been said there since the message could first have been sent.
    pub(super) async fn posted_since(
        &self,
        outgoing: &Outgoing,
        channel: &str,
        thread: Option<&str>,
    ) -> Result<Vec<Value>, SlackError> {
        let oldest = (outgoing.created - CLOCK_SKEW).as_second().to_string();
        match self.messages(channel, thread, Some(&oldest)).await {
            // Where Ishu cannot look, twice is better than never.
            Err(error @ (SlackError::Refused(_) | SlackError::MissingScope(_)))
                if !error.is_bad_token() =>
            {
                Ok(Vec::new())
            }
            other => other,
        }
    }

    /// A person's id stands for the direct message with them.
    pub(super) async fn conversation(&self, id: &str) -> Result<String, SlackError> {
        if !id.starts_with(['U', 'W']) {
            return Ok(id.to_owned());
        }
        let arguments = json!({"users": id});
        let opened = Box::pin(self.client.read("conversations.open", &arguments)).await?;
        Ok(text_of(&opened["channel"]["id"]).to_owned())
    }

    /// For one person's eyes: by the command's own address, else in the channel, else by direct message.
    async fn whisper(
        &self,
        outgoing: &Outgoing,
        user: &str,
        parts: &[SlackMessage],
    ) -> Result<(), SlackError> {
        let (to, url) = (&outgoing.to, self.take_response_url(&outgoing.request));
        for message in parts {
            let response = json!({
                "response_type": "ephemeral",
                "replace_original": false,
                "thread_ts": to.thread,
                "text": message.text,
                "blocks": message.blocks,
            });
            if let Some(url) = &url
                && self
                    .client
                    .respond(url, &without_nulls(response))
                    .await
                    .is_ok()
            {
                continue;
            }
            let in_channel = json!({"channel": to.channel, "user": user, "thread_ts": to.thread});
            match self
                .write("chat.postEphemeral", in_channel, message, true)
                .await
            {
                Err(error) if error.is(&OUT_OF_REACH) => {
                    let direct =
                        json!({"channel": user, "unfurl_links": false, "unfurl_media": false});
                    self.write("chat.postMessage", direct, message, true)
                        .await?;
                }
                written => drop(written?),
            }
        }
        Ok(())
    }
}

pub(super) fn label(outgoing: &Outgoing, part: u64) -> Value {
    json!({
        "event_type": "ishu_message",
        "event_payload": {"key": outgoing.key, "part": part, "request": outgoing.request, "commit": outgoing.commit},
    })
}

fn without_nulls(mut message: Value) -> Value {
    if let Value::Object(fields) = &mut message {
        fields.retain(|_, value| !value.is_null());
    }
    message
}
