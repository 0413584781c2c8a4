//! Reads threads: for what was said before a mention, and for what was missed while away.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{NAME, Slack, reading, text_of};
use crate::clients::slack::SlackError;
use crate::engine::Engine;
use crate::protocol::{Quoted, Request};
use crate::store::RecentThread;

const MOST_PAGES: usize = 50;
/// Only so many authors are looked up by name.
const NAMED: usize = 50;
/// Catching up reads this many threads at most, which is a minute of Slack's rate limit.
const CAUGHT_UP_THREADS: usize = 50;
const CAUGHT_UP_AGE: SignedDuration = SignedDuration::from_hours(48);

impl Slack {
    /// A thread's messages after `oldest`, in order. Without a thread, the channel's.
    pub(super) async fn messages(
        &self,
        channel: &str,
        thread: Option<&str>,
        oldest: Option<&str>,
    ) -> Result<Vec<Value>, SlackError> {
        let method = if thread.is_some() {
            "conversations.replies"
        } else {
            "conversations.history"
        };
        let arguments = json!({"channel": channel, "ts": thread, "oldest": oldest, "include_all_metadata": true});
        let mut messages = self
            .client
            .pages(method, arguments, "messages", MOST_PAGES)
            .await?;
        // Every page of a thread begins with its parent, however old.
        messages.retain(|message| order(&message["ts"]) > oldest.map_or((0, 0), order_of));
        messages.sort_by_key(|message| order(&message["ts"]));
        messages.dedup_by_key(|message| order(&message["ts"]));
        Ok(messages)
    }

    pub(super) async fn said_before(&self, request: &Request, after: Option<&str>) -> Vec<Quoted> {
        let to = &request.reply_to;
        let Some(asked) = request
            .message
            .as_deref()
            .filter(|_| request.message != to.thread)
        else {
            return Vec::new();
        };
        // In a direct message, everything since was said to Ishu or by it.
        if after.is_some() && self.channel(&to.channel).await.is_dm {
            return Vec::new();
        }
        let mut messages = match self
            .messages(&to.channel, to.thread.as_deref(), after)
            .await
        {
            Ok(messages) => messages,
            Err(error) => {
                tracing::warn!("cannot read the thread: {error}");
                let text = format!("(The earlier messages could not be read: {error}.)");
                return vec![Quoted {
                    author: "Slack".to_owned(),
                    text,
                    files: Vec::new(),
                }];
            }
        };
        let is_news = |message: &Value| after.is_none() || !self.is_mine(message);
        messages.retain(|message| order(&message["ts"]) < order_of(asked) && is_news(message));
        let mut quoted = Vec::new();
        for (position, message) in messages.iter().enumerate() {
            let look_up = position == 0 || messages.len() - position <= NAMED;
            quoted.push(Quoted {
                author: self.author(message, look_up).await,
                text: reading::everything(message),
                files: reading::attachments(message),
            });
        }
        quoted
    }

    pub(super) async fn author(&self, message: &Value, look_up: bool) -> String {
        let bot = message["username"]
            .as_str()
            .or(message["bot_profile"]["name"].as_str());
        match (bot, message["user"].as_str()) {
            (Some(bot), _) => format!("{} (bot)", bot.replace('\n', " ")),
            (None, Some(id)) if look_up => {
                self.user(id).await.map_or(id.to_owned(), |user| user.name)
            }
            (None, id) => id.unwrap_or("a bot").to_owned(),
        }
    }

    /// Submits what was posted to recent threads after the last message accepted before `back`.
    pub(super) async fn catch_up(self: Arc<Self>, engine: Arc<Engine>, back: Timestamp) {
        for RecentThread {
            address, message, ..
        } in threads_to_catch_up(&engine, back).await
        {
            let missed = self
                .messages(
                    &address.channel,
                    address.thread.as_deref(),
                    message.as_deref(),
                )
                .await;
            let mut missed = missed.unwrap_or_else(|error| {
                tracing::warn!("cannot catch up on {}: {error}", address.channel);
                Vec::new()
            });
            missed.retain(|message| !self.is_mine(message));
            for message in missed {
                let kind = if self.channel(&address.channel).await.is_dm {
                    "im"
                } else {
                    ""
                };
                if let Some(request) = self.message(&message, &address.channel, kind)
                    && let Err(error) = engine.submit(request).await
                {
                    tracing::error!("{error}");
                }
            }
        }
    }
}

/// With little talk among many runs of jobs, this reads two days of them.
async fn threads_to_catch_up(engine: &Engine, until: Timestamp) -> Vec<RecentThread> {
    let (store, period) = (engine.store().clone(), until - CAUGHT_UP_AGE..until);
    let read = move || {
        let threads = store.recent_threads(NAME, period, CAUGHT_UP_THREADS);
        threads.inspect_err(|error| tracing::error!("{error}")).ok()
    };
    let threads = tokio::task::spawn_blocking(read).await;
    threads.ok().flatten().unwrap_or_default()
}

fn order(ts: &Value) -> (u64, u64) {
    order_of(text_of(ts))
}

fn order_of(ts: &str) -> (u64, u64) {
    let (seconds, serial) = ts.split_once('.').unwrap_or((ts, ""));
    (seconds.parse().unwrap_or(0), serial.parse().unwrap_or(0))
}
