//! Slack. `socket` and `http` are its two transports, and both hand what arrives to `incoming`.

mod action_tokens;
mod assistant;
mod card;
mod channel;
mod checkup;
mod directory;
mod files;
mod footer;
mod history;
mod home;
mod http;
mod incoming;
mod interactions;
mod link;
mod live;
mod living;
mod manifest;
mod notice;
mod outgoing;
mod reactions;
mod reading;
mod retractions;
mod search;
mod settings;
mod socket;
mod welcome;

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

pub use checkup::checkup;
pub use home::{Home, Line, Section};
pub use http::{Posted, Signature};
pub use link::Link;
pub use manifest::{creation_link, manifest};
pub use search::{SEARCH_SLACK, Search};
pub use settings::{SlackId, SlackSettings};

use crate::clients::slack::{SlackClient, SlackError};
use crate::engine::{Delivery, Engine, Surface, Unwelcome};
use crate::protocol::{
    Address, Attachment, Audience, Event, Outgoing, Person, Quoted, Request, RequestId,
};
use crate::store::Claim;

pub const NAME: &str = "slack";
/// The built-in command that reads a channel.
pub const READ_CHANNEL: &str = "read_channel";
const KEPT_RESPONSE_URLS: usize = 256;

/// One app, signed in.
pub struct Slack {
    client: SlackClient,
    me: Identity,
    signed_in_with: Arc<SlackSettings>,
    live_settings: watch::Receiver<Option<Arc<SlackSettings>>>,
    directory: directory::Directory,
    living: living::Recent,
    /// With their askers. They are credentials, so they are never stored.
    response_urls: Mutex<VecDeque<(RequestId, String, String)>>,
    /// `ishu doctor` has neither.
    engine: Weak<Engine>,
    home: Option<Home>,
    live: live::Live,
    panels: assistant::Panels,
    action_tokens: action_tokens::ActionTokens,
}

struct Identity {
    user: String,
    bot: String,
    team: String,
    enterprise: Option<String>,
    /// The workspace's address.
    url: String,
}

impl Slack {
    async fn sign_in(
        http: &reqwest::Client,
        settings: &Arc<SlackSettings>,
        live_settings: watch::Receiver<Option<Arc<SlackSettings>>>,
    ) -> Result<Self, SlackError> {
        let client = settings.bot_client(http);
        let found = client.write("auth.test", &Value::Null).await?;
        // With a person's token, Ishu would speak as them.
        let bot = found["bot_id"]
            .as_str()
            .ok_or(SlackError::Refused("not_allowed_token_type".to_owned()))?;
        Ok(Self {
            client,
            me: Identity {
                user: text_of(&found["user_id"]).to_owned(),
                bot: bot.to_owned(),
                team: text_of(&found["team_id"]).to_owned(),
                enterprise: found["enterprise_id"]
                    .as_str()
                    .filter(|id| !id.is_empty())
                    .map(str::to_owned),
                url: found["url"]
                    .as_str()
                    .unwrap_or("https://slack.com")
                    .trim_end_matches('/')
                    .to_owned(),
            },
            signed_in_with: settings.clone(),
            live_settings,
            directory: directory::Directory::default(),
            living: living::Recent::default(),
            response_urls: Mutex::default(),
            engine: Weak::new(),
            home: None,
            live: live::Live::default(),
            panels: assistant::Panels::default(),
            action_tokens: action_tokens::ActionTokens::default(),
        })
    }

    /// Turns that began before Slack was taken out of the config still get their answer.
    fn settings(&self) -> Arc<SlackSettings> {
        let live = self.live_settings.borrow().clone();
        live.unwrap_or_else(|| self.signed_in_with.clone())
    }

    /// A link to a message, or else to its channel.
    fn link_to(&self, channel: &str, ts: Option<&str>) -> String {
        let message = ts.map(|ts| format!("/p{}", ts.replace('.', "")));
        format!(
            "{}/archives/{channel}{}",
            self.me.url,
            message.unwrap_or_default()
        )
    }

    /// With it, an answer can reach its asker in a channel that Ishu is not in.
    fn keep_response_url(&self, request: &Request, payload: &Value) {
        let Some(url) = payload["response_url"].as_str() else {
            return;
        };
        let user = request.sender.trim_start_matches("slack:");
        let mut urls = self.response_urls.lock();
        urls.truncate(KEPT_RESPONSE_URLS);
        urls.push_front((request.id.clone(), user.to_owned(), url.to_owned()));
    }

    fn asker_of(&self, request: &RequestId) -> Option<String> {
        let urls = self.response_urls.lock();
        urls.iter()
            .find(|(id, ..)| id == request)
            .map(|(_, user, _)| user.clone())
    }

    fn take_response_url(&self, request: &RequestId) -> Option<String> {
        let mut urls = self.response_urls.lock();
        let position = urls.iter().position(|(id, ..)| id == request)?;
        urls.remove(position).map(|(.., url)| url)
    }
}

#[async_trait]
impl Surface for Slack {
    async fn introduce(
        &self,
        request: &Request,
        groups: &[&str],
    ) -> Result<(Person, Audience), Unwelcome> {
        self.identify(request, groups).await
    }

    async fn audience(&self, to: &Address) -> Audience {
        self.channel(&to.channel).await.audience(&to.channel)
    }

    fn has_living_messages(&self) -> bool {
        true
    }

    async fn earlier(&self, request: &Request, after: Option<&str>) -> Vec<Quoted> {
        self.said_before(request, after).await
    }

    async fn describe(&self, file: &mut Attachment) -> Result<(), String> {
        // A file from another workspace comes as a stub.
        if file.url.is_empty() {
            let found = self
                .client
                .read("files.info", &json!({"file": file.id}))
                .await;
            *file = reading::attachment(&found.map_err(|error| error.to_string())?["file"]);
        }
        Ok(())
    }

    async fn download(&self, file: &Attachment, most: usize) -> Result<Vec<u8>, String> {
        let downloaded = self.client.download(file, most).await;
        downloaded.map_err(|error| error.to_string())
    }

    async fn name_of(&self, channel: &str) -> String {
        self.channel_name(channel).await
    }

    fn watch(self: Arc<Self>, claim: &Arc<Claim>) {
        self.begin_watching(claim);
    }

    fn unwatch(self: Arc<Self>, request: &Request, waits: bool) {
        self.end_watching(request, waits);
        self.give_title(request);
    }

    fn is_watched(&self, request: &Request) -> bool {
        self.live.watched(&request.id).is_some()
    }

    fn show(&self, request: &Request, event: Event) {
        self.live.show(&request.id, event);
    }

    async fn people(&self, members: &[&str]) -> Vec<String> {
        let mut ids = Vec::new();
        for member in members {
            match member.strip_prefix("slack:") {
                Some(id) if id.starts_with('S') => {
                    ids.extend_from_slice(&self.members(member).await)
                }
                Some(id) if id.starts_with(['U', 'W']) => ids.push(id.to_owned()),
                _ => {}
            }
        }
        ids.sort();
        ids.dedup();
        ids.iter().map(|id| format!("{NAME}:{id}")).collect()
    }

    async fn present(&self, request: &Request) -> Vec<String> {
        let arguments = json!({"channel": request.reply_to.channel});
        let members = self
            .client
            .pages("conversations.members", arguments, "members", 10)
            .await;
        members
            .iter()
            .flatten()
            .map(|id| format!("{NAME}:{}", text_of(id)))
            .collect()
    }

    fn address_of(&self, place: &str) -> Option<Address> {
        Some(Address {
            surface: NAME.to_owned(),
            channel: place.trim_start_matches("slack:").to_owned(),
            ..Address::default()
        })
    }

    fn link(&self, to: &Address) -> Option<String> {
        Some(self.link_to(&to.channel, to.thread.as_deref()))
    }

    async fn deliver(&self, outgoing: &Outgoing, look_first: bool) -> Delivery {
        self.send(outgoing, look_first).await
    }
}

/// Slack leaves out fields freely, and an absent one reads as empty.
fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn moment(ts: &str) -> Option<Timestamp> {
    let seconds: f64 = ts.parse().ok()?;
    Timestamp::from_microsecond((seconds * 1e6).round() as i64).ok()
}
