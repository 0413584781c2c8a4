//! The workspace's state, and the events that a change to it causes.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::api::{Call, Fault, Throttle};
use super::delivery::Delivery;
use super::directory::{self, APP, BOT, Channel, Kind, SCOPES, TEAM};
use super::files::File;
use super::interactions::ResponseUrl;
use super::message::Message;
use super::request::{Outcome, Refusal, refuse};
use super::streams::Stream;
use super::{owned, string, with};

pub struct Workspace {
    pub address: SocketAddr,
    pub scopes: Vec<String>,
    pub page_size: usize,
    pub(super) channels: Vec<Channel>,
    /// What every display name ends with.
    pub name_ending: String,
    pub groups: HashMap<String, Vec<String>>,
    pub messages: Vec<Message>,
    pub files: HashMap<String, File>,
    pub streams: Vec<Stream>,
    pub titles: HashMap<String, String>,
    pub homes: HashMap<String, Value>,
    pub action_tokens: Vec<String>,
    pub has_ai_features: bool,
    pub statuses: HashMap<String, String>,
    /// The open modal of each person.
    pub views: HashMap<String, Value>,
    /// Who caused each unused trigger, and when.
    pub triggers: HashMap<String, (String, Instant)>,
    pub response_urls: HashMap<String, ResponseUrl>,
    pub delivery: Delivery,
    pub faults: HashMap<String, VecDeque<Fault>>,
    pub throttles: HashMap<String, Throttle>,
    pub calls: Vec<Call>,
    pub refusals: Vec<String>,
    last_micros: u128,
}

impl Workspace {
    pub fn new(address: SocketAddr) -> Self {
        Self {
            address,
            scopes: owned(SCOPES),
            page_size: 200,
            channels: Channel::initial(),
            name_ending: String::new(),
            groups: HashMap::new(),
            messages: Vec::new(),
            files: HashMap::new(),
            streams: Vec::new(),
            titles: HashMap::new(),
            homes: HashMap::new(),
            action_tokens: Vec::new(),
            has_ai_features: true,
            statuses: HashMap::new(),
            views: HashMap::new(),
            triggers: HashMap::new(),
            response_urls: HashMap::new(),
            delivery: Delivery::default(),
            faults: HashMap::new(),
            throttles: HashMap::new(),
            calls: Vec::new(),
            refusals: Vec::new(),
            last_micros: 0,
        }
    }

    /// The present, and later than every ts before it.
    pub fn next_ts(&mut self) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        let micros = now.as_micros().max(self.last_micros + 1);
        self.last_micros = micros;
        format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000)
    }

    pub fn next_id(&mut self, prefix: &str) -> String {
        format!("{prefix}{}", self.next_ts().replace('.', ""))
    }

    pub fn note(&mut self, method: &str, refusal: &Refusal) {
        // An app cannot know of these beforehand.
        let unforeseen = [
            "feature_disabled",
            "message_not_in_streaming_state",
            "stopped_by_user",
        ];
        if !unforeseen.contains(&refusal.error) {
            self.refusals.push(format!("{method}: {refusal}"));
        }
    }

    pub fn require_scope(&self, scope: &str) -> Outcome<()> {
        if self.scopes.iter().any(|granted| granted == scope) {
            return Ok(());
        }
        refuse("missing_scope", scope)
    }

    /// A conversation that Ishu can see: a private one is hidden from those outside it.
    pub(super) fn visible(&self, id: &str) -> Outcome<&Channel> {
        match self.channels.iter().find(|channel| channel.id == id) {
            Some(channel) if channel.kind == Kind::Public || channel.has(BOT) => Ok(channel),
            _ => refuse("channel_not_found", id),
        }
    }

    pub(super) fn joined(&self, id: &str) -> Outcome<&Channel> {
        match self.visible(id)? {
            channel if channel.has(BOT) => Ok(channel),
            _ => refuse("not_in_channel", id),
        }
    }

    pub fn open_dm(&mut self, user: &str) -> Outcome<String> {
        if directory::name_of(user).is_none() {
            return refuse("user_not_found", user);
        }
        if directory::bot_id_of(user).is_some() {
            return refuse("cannot_dm_bot", user);
        }
        let channel = Channel::direct(user);
        let id = channel.id.clone();
        if self.visible(&id).is_err() {
            self.channels.push(channel);
        }
        Ok(id)
    }

    /// Where a message is. The API cannot address an ephemeral one.
    pub fn position(&self, channel: &str, ts: &str) -> Outcome<usize> {
        let is_it = |message: &Message| message.is_kept_in(channel) && message.ts == ts;
        match self.messages.iter().rposition(is_it) {
            Some(position) => Ok(position),
            None => refuse("message_not_found", ts),
        }
    }

    /// The ts of the message that began the thread which `ts` is in.
    pub fn thread_root(&self, channel: &str, ts: &str) -> Outcome<String> {
        // A thread outlives its first message.
        let is_reply = |m: &Message| m.is_kept_in(channel) && m.thread_ts.as_deref() == Some(ts);
        match self.position(channel, ts) {
            Ok(position) => Ok(self.messages[position].root().into()),
            Err(_) if self.messages.iter().any(is_reply) => Ok(ts.into()),
            Err(_) => refuse("thread_not_found", ts),
        }
    }

    /// Adds a message, and tells Ishu of it unless it is ephemeral.
    pub fn post(&mut self, channel: &str, to: Option<&str>, fields: Value) -> Outcome<String> {
        let thread = fields["thread_ts"].as_str();
        let message = Message {
            channel: channel.into(),
            thread_ts: thread.map(|ts| self.thread_root(channel, ts)).transpose()?,
            ts: self.next_ts(),
            ephemeral_to: to.map(Into::into),
            reactions: Vec::new(),
            fields,
        };
        let (ts, wire) = (message.ts.clone(), message.wire());
        self.messages.push(message);
        if to.is_none() {
            self.announce_mention(channel, &wire);
            self.announce(channel, wire);
        }
        Ok(ts)
    }

    pub fn edit(&mut self, position: usize, changes: Value) {
        let ts = self.next_ts();
        let message = &mut self.messages[position];
        let previous = message.wire();
        message.fields = with(message.fields.take(), changes);
        message.fields["edited"] = json!({"user": previous["user"], "ts": ts});
        let message = message.clone();
        let change = json!({"subtype": "message_changed", "message": message.wire()});
        self.announce_change(&message, previous, change);
    }

    pub fn delete(&mut self, position: usize) {
        let message = self.messages.remove(position);
        let change = json!({"subtype": "message_deleted", "deleted_ts": message.ts});
        self.announce_change(&message, message.wire(), change);
    }

    fn announce_change(&mut self, message: &Message, previous: Value, change: Value) {
        if message.ephemeral_to.is_none() {
            let event = json!({
                "type": "message",
                "hidden": true,
                "ts": self.next_ts(),
                "previous_message": previous,
            });
            self.announce(&message.channel, with(event, change));
        }
    }

    fn announce(&mut self, id: &str, event: Value) {
        let Ok(channel) = self.joined(id) else { return };
        if self.require_scope(&channel.kind.scope("history")).is_ok() {
            let place = json!({"channel": id, "channel_type": channel.kind.channel_type()});
            self.emit(with(event, place));
        }
    }

    pub fn announce_mention(&mut self, id: &str, message: &Value) {
        let is_heard = self.joined(id).is_ok_and(|c| c.kind != Kind::Direct);
        let is_mention = string(&message["text"]).contains(&format!("<@{BOT}>"));
        if is_heard && is_mention && self.require_scope("app_mentions:read").is_ok() {
            let place = json!({"type": "app_mention", "channel": id});
            self.emit(with(message.clone(), place));
        }
    }

    pub fn emit(&mut self, mut event: Value) {
        let now = self.next_ts();
        let ts = event["ts"].as_str().unwrap_or(&now).to_owned();
        event["event_ts"] = json!(ts);
        if event["type"] == "app_mention" || event["channel_type"] == "im" {
            let token = self.next_id("action-token-");
            event["action_token"] = json!(token);
            self.action_tokens.push(token);
        }
        let channel = self.visible(string(&event["channel"]));
        let is_shared = channel.is_ok_and(Channel::is_shared);
        let payload = json!({
            "type": "event_callback",
            "event_id": self.next_id("Ev"),
            "event_time": self.last_micros / 1_000_000,
            "team_id": TEAM,
            "context_team_id": TEAM,
            "api_app_id": APP,
            "is_ext_shared_channel": is_shared,
            "authorizations": [{"team_id": TEAM, "user_id": BOT, "is_bot": true}],
            "event": event,
        });
        self.delivery.send_event(&ts, payload);
    }
}
