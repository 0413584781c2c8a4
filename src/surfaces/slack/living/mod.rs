//! Messages with markup: their pictures, their buttons, and their changes in place.

mod clicks;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::footer::{is_footer, revised_footer};
use super::incoming::thread_id;
use super::outgoing::{MOST_PARTS, label};
use super::{Slack, text_of};
use crate::clients::slack::SlackError;
use crate::protocol::{Event, File, Outgoing, Revised, digest};
use crate::render::markup::{self, Live};
use crate::render::{Picture, SlackMessage, live_slack_messages, slack_messages};
use crate::store::Opened;
use crate::surfaces::cache::Cache;

/// `chat.update` allows 50 calls a minute, and approval cards and alerts need some.
const BETWEEN_UPDATES: Duration = Duration::from_millis(1500);
const MOST_PICTURES: usize = 10;
const LOOKS_AT_A_FILE: u32 = 8;

pub struct Recent {
    /// When the next update may go.
    next_update: tokio::sync::Mutex<Instant>,
    /// Slack's file, by picture.
    files: Cache<String>,
}

impl Default for Recent {
    fn default() -> Self {
        Self {
            next_update: Instant::now().into(),
            files: Cache::new(Duration::from_hours(24)),
        }
    }
}

impl Slack {
    /// The messages of an answer. If it has markup, they have its pictures and its buttons.
    pub(super) async fn answer_parts(&self, outgoing: &Outgoing, text: &str) -> Vec<SlackMessage> {
        if !markup::is_in(text) {
            return slack_messages(text);
        }
        let revised = Revised {
            text: text.to_owned(),
            ..Revised::default()
        };
        Box::pin(self.living_parts(outgoing, &revised)).await
    }

    async fn living_parts(&self, outgoing: &Outgoing, revised: &Revised) -> Vec<SlackMessage> {
        let mut live = Live {
            key: outgoing.key.clone(),
            tallies: revised.tallies.clone(),
            ..Live::default()
        };
        for picture in markup::pictures(&revised.text)
            .into_iter()
            .take(MOST_PICTURES)
        {
            let id = picture.id.clone();
            match self.living.files.get(&id, self.upload(picture)).await {
                Ok(file) => drop(live.files.insert(id, file)),
                Err(cause) => tracing::warn!("leaving out a picture: {cause}"),
            }
        }
        let mut parts = live_slack_messages(&revised.text, &live);
        // A first post that is this long becomes a file, which an update cannot.
        if parts.len() > MOST_PARTS && matches!(outgoing.event, Event::Revised(_)) {
            parts.truncate(1);
            parts.extend(slack_messages("The rest is too long to show here."));
        }
        let engine = self.engine.upgrade();
        let can_refresh = engine.and_then(|engine| engine.can_refresh(&outgoing.key));
        if let Some((last, can_refresh)) = parts.last_mut().zip(can_refresh) {
            let controls = clicks::controls(&outgoing.key, &revised.caption, can_refresh);
            last.blocks.extend(controls);
        }
        parts
    }

    async fn upload(&self, picture: Picture) -> Result<String, String> {
        let drawn = tokio::task::spawn_blocking(move || picture.png()).await;
        let png = drawn.ok().flatten().ok_or("the font cannot write it")?;
        let uploaded = self.client.upload(&File::new("picture.png", png)).await;
        let id = uploaded.map_err(|error| error.to_string())?;
        // Slack refuses a block whose file it has not yet found to be an image.
        for _ in 0..LOOKS_AT_A_FILE {
            match self.client.read("files.info", &json!({"file": id})).await {
                Ok(found) if found["file"]["mimetype"] == "" => {
                    sleep(Duration::from_millis(400)).await
                }
                _ => return Ok(id),
            }
        }
        Err("Slack is slow to process it".to_owned())
    }

    /// Brings every part of a message up to date. Gives its thread if it had to be posted.
    pub(super) async fn revise(
        &self,
        outgoing: &Outgoing,
        revised: &Revised,
    ) -> Result<Option<Opened>, SlackError> {
        let mut parts = self.living_parts(outgoing, revised).await;
        if parts.is_empty() {
            return Ok(None);
        }
        let channel = self.conversation(&outgoing.to.channel).await?;
        let mut posted = self.living_posts(outgoing, revised, &channel).await?;
        let mut thread = outgoing.to.thread.clone();
        match posted.get(&0) {
            None if revised.stands_alone => thread = None,
            None => return Err(SlackError::Refused("message_not_found".to_owned())),
            Some(first) => thread = thread.or(Some(text_of(&first["ts"]).to_owned())),
        }
        let blocks = posted.values().filter_map(|it| it["blocks"].as_array());
        let footer = blocks.flatten().find(|block| is_footer(block)).cloned();
        if let Some(last) = parts.last_mut() {
            last.blocks.push(revised_footer(footer, revised));
        }
        // Deleting the message erases the turn that this names.
        let first_label = posted.get(&0).map(|it| &it["metadata"]["event_payload"]);
        let request = first_label.map_or(json!(outgoing.request), |it| it["request"].clone());
        for (part, message) in (0..).zip(&parts) {
            let shows = digest([json!(message.blocks).to_string()]).split_off(48);
            let mut arguments = json!({"channel": channel, "metadata": label(outgoing, part)});
            arguments["metadata"]["event_payload"]["shows"] = shows.as_str().into();
            arguments["metadata"]["event_payload"]["request"] = request.clone();
            match posted.remove(&part) {
                Some(old) if old["metadata"]["event_payload"]["shows"] == shows => {}
                Some(mut old) => {
                    arguments["ts"] = old["ts"].take();
                    self.update_at_pace(arguments, message).await?;
                }
                None => {
                    arguments["thread_ts"] = thread.clone().into();
                    arguments["unfurl_links"] = false.into();
                    arguments["unfurl_media"] = false.into();
                    let written = self
                        .write("chat.postMessage", arguments, message, true)
                        .await?;
                    thread.get_or_insert_with(|| text_of(&written["ts"]).to_owned());
                }
            }
        }
        for surplus in posted.values() {
            let arguments = json!({"channel": channel, "ts": surplus["ts"]});
            self.client.write("chat.delete", &arguments).await?;
        }
        let opened = thread.filter(|thread| Some(thread) != outgoing.to.thread.as_ref());
        Ok(opened.map(|message| Opened {
            thread: thread_id(&channel, &message),
            message,
        }))
    }

    /// By the number of their part.
    async fn living_posts(
        &self,
        outgoing: &Outgoing,
        revised: &Revised,
        channel: &str,
    ) -> Result<BTreeMap<u64, Value>, SlackError> {
        let first_sent = Outgoing {
            created: revised.since,
            ..outgoing.clone()
        };
        let thread = outgoing.to.thread.as_deref();
        let messages = self.posted_since(&first_sent, channel, thread).await?;
        let numbered = |message: Value| Some((self.part_of(outgoing, &message)?, message));
        Ok(messages.into_iter().filter_map(numbered).collect())
    }

    async fn update_at_pace(
        &self,
        arguments: Value,
        message: &SlackMessage,
    ) -> Result<(), SlackError> {
        let mut next = self.living.next_update.lock().await;
        sleep_until(*next).await;
        let written = self.write("chat.update", arguments, message, true).await;
        *next = Instant::now() + BETWEEN_UPDATES;
        written.map(drop)
    }
}
