//! A slow turn's progress: a status, and a stream of its text and tools.
//!
//! The stream is only a preview. The answer takes its place, or is posted as ever while the preview
//! is cleared away. So losing any call here loses nothing, and none waits out a rate limit.

mod clearing;
mod feed;
mod streaming;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Slack;
use crate::clients::slack::SlackError;
use crate::protocol::{Event, Request, RequestId};
use crate::render::SlackMessage;
use crate::store::Claim;
use clearing::Preview;
use feed::Feed;

/// Slack's rate limits could not serve more turns than this, so the rest cost nothing.
const MOST_WATCHED: usize = 32;
/// The longest that ending a stream may hold up its answer.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Live {
    watched: Mutex<HashMap<RequestId, Arc<Watched>>>,
    /// Turns whose thread shows that they wait for an approval.
    suspended: Mutex<HashMap<RequestId, Preview>>,
    recent_starts: Mutex<VecDeque<Instant>>,
    next_append: Mutex<Option<Instant>>,
}

#[derive(Default)]
pub(super) struct Watched {
    feed: Mutex<Feed>,
    changed: Notify,
    /// The open stream's ts. It is locked during each call about it.
    stream: tokio::sync::Mutex<Option<String>>,
    /// Nothing more is to be shown.
    over: CancellationToken,
    /// The turn's messages have had their first attempt.
    released: CancellationToken,
    outcome: Mutex<Outcome>,
}

#[derive(Clone, Default)]
struct Outcome {
    waits: bool,
    /// The stream that has become the answer.
    answer: Option<String>,
}

impl Live {
    pub fn watched(&self, request: &RequestId) -> Option<Arc<Watched>> {
        self.watched.lock().get(request).cloned()
    }

    pub fn show(&self, request: &RequestId, event: Event) {
        if let Some(watched) = self.watched(request) {
            watched.feed.lock().add(event);
            watched.changed.notify_one();
        }
    }
}

impl Slack {
    pub(super) fn begin_watching(self: Arc<Self>, claim: &Arc<Claim>) {
        let (request, settings) = (&claim.request, self.settings());
        let to = &request.reply_to;
        let has_a_reader =
            request.sender.starts_with("slack:") && !request.by_bot && to.only_for.is_none();
        let mut all = self.live.watched.lock();
        if !settings.assistant || !has_a_reader || to.thread.is_none() || all.len() >= MOST_WATCHED
        {
            return;
        }
        let watched = Arc::new(Watched::default());
        all.insert(request.id.clone(), watched.clone());
        drop(all);
        let claim = claim.clone();
        tokio::spawn(async move {
            let delay = sleep(settings.stream_after.0);
            if watched.over.run_until_cancelled(delay).await.is_some() {
                Box::pin(self.go_live(&claim.request, &watched)).await;
            }
        });
    }

    pub(super) fn end_watching(self: &Arc<Self>, request: &Request, waits: bool) {
        if let Some(watched) = self.live.watched.lock().remove(&request.id) {
            watched.outcome.lock().waits = waits;
            watched.over.cancel();
            watched.released.cancel();
        }
        if !waits && let Some(preview) = self.live.suspended.lock().remove(&request.id) {
            tokio::spawn(self.clone().clear_away(preview));
        }
    }

    async fn go_live(self: Arc<Self>, request: &Request, watched: &Watched) {
        self.live.suspended.lock().remove(&request.id);
        let mut preview = Preview::of(request);
        if self.remember(&preview).await.is_none() {
            return;
        }
        if request.reply_to.channel.starts_with('D') {
            self.panels
                .note(request.sender.trim_start_matches("slack:"), &Value::Null);
        }
        self.set_status(&preview, "processing").await;
        self.stream(request, watched, &mut preview).await;
        watched.released.cancelled().await;
        let Outcome { waits, answer } = watched.outcome.lock().clone();
        preview.streams.retain(|ts| Some(ts) != answer.as_ref());
        if !waits {
            return self.clear_away(preview).await;
        }
        // In this order, since stopping a stream resets the status.
        self.delete_streams(&mut preview).await;
        self.set_status(&preview, "suspended").await;
        self.live
            .suspended
            .lock()
            .insert(request.id.clone(), preview);
        // The approval may have come, and the turn have ended, meanwhile.
        if !self.is_waiting(&request.id) && self.live.watched(&request.id).is_none() {
            self.end_watching(request, false);
        }
    }

    fn is_waiting(&self, request: &RequestId) -> bool {
        let pending = self
            .engine
            .upgrade()
            .and_then(|engine| engine.store().pending_approvals().ok());
        pending
            .iter()
            .flatten()
            .any(|approval| approval.request.id == *request)
    }

    /// Ends the request's stream, and writes its answer's first message in that place. Nothing, if
    /// there is no such place.
    pub(super) async fn replace_stream(
        &self,
        request: &RequestId,
        arguments: &Value,
        message: &SlackMessage,
    ) -> Result<Option<String>, SlackError> {
        let Some(watched) = self.live.watched(request) else {
            return Ok(None);
        };
        watched.over.cancel();
        let end = async {
            let ts = watched.stream.lock().await.take()?;
            let stopped = self
                .client
                .try_write(
                    "chat.stopStream",
                    &json!({"channel": arguments["channel"], "ts": ts}),
                )
                .await;
            (stopped.is_ok() || stopped.is_err_and(|error| error.is(&streaming::ENDED)))
                .then_some(ts)
        };
        let Ok(Some(ts)) = timeout(PATIENCE, end).await else {
            return Ok(None);
        };
        let mut arguments = arguments.clone();
        arguments["ts"] = ts.as_str().into();
        arguments["text"] = message.text.as_str().into();
        arguments["blocks"] = message.blocks.clone().into();
        match self.client.try_write("chat.update", &arguments).await {
            Ok(_) => {
                watched.outcome.lock().answer = Some(ts.clone());
                Ok(Some(ts))
            }
            Err(error @ SlackError::Unknown(_)) => Err(error),
            Err(_) => Ok(None),
        }
    }
}
