//! A Slack workspace on loopback: the Web API and Socket Mode, refusing what Slack refuses.
//!
//! `people` acts in the workspace, and this file inspects it and breaks it. Everything but `start`
//! is synchronous, so a test can poll it from a closure.

mod api;
mod assistant;
mod blocks;
mod chat;
mod delivery;
mod directory;
mod files;
mod http;
mod interactions;
mod keepsakes;
mod lookups;
mod message;
mod people;
mod request;
mod retractions;
mod socket;
mod streams;
mod workspace;

use std::sync::Arc;

use axum::Router;
use axum::routing::{any, get, post};
use axum::serve::ListenerExt;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinSet;

pub use api::{Call, Fault};
pub use blocks::check_message;
pub use directory::*;
pub use http::signed;
pub use message::BotMessage;

use delivery::Order;
use workspace::Workspace;

type Shared = Arc<Mutex<Workspace>>;

pub struct FakeSlack {
    workspace: Shared,
    _tasks: JoinSet<()>,
}

impl FakeSlack {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let workspace = Arc::new(Mutex::new(Workspace::new(listener.local_addr().unwrap())));
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let routes = Router::new()
            .route("/api/{method}", any(api::serve))
            .route("/respond/{id}", post(api::serve_response_url))
            .route("/link/{ticket}", get(socket::upgrade))
            .route("/upload/{id}", post(files::upload))
            .route("/download/{id}", get(files::download))
            .layer(axum::extract::DefaultBodyLimit::max(64 << 20))
            .with_state(workspace.clone());
        let mut tasks = JoinSet::new();
        tasks.spawn(async { axum::serve(listener, routes).await.unwrap() });
        tasks.spawn(socket::retry_overdue(workspace.clone()));
        Self {
            workspace,
            _tasks: tasks,
        }
    }

    /// The value for `slack.api_url`.
    pub fn api_url(&self) -> String {
        format!("http://{}/api/", self.workspace.lock().address)
    }

    pub fn end_names_with(&self, ending: &str) {
        self.workspace.lock().name_ending = ending.to_owned();
    }

    /// What Ishu has posted by any route, oldest first, with edits and deletions applied.
    pub fn bot_messages(&self) -> Vec<BotMessage> {
        let workspace = self.workspace.lock();
        let own = workspace
            .messages
            .iter()
            .filter(|m| m.is_from_ishu() && !workspace.is_preview(m));
        own.map(BotMessage::from).collect()
    }

    /// Every call of that method, failed ones too. Posts to a `response_url` go by that name.
    pub fn calls(&self, method: &str) -> Vec<Call> {
        let workspace = self.workspace.lock();
        let calls = workspace.calls.iter().filter(|call| call.method == method);
        calls.cloned().collect()
    }

    /// How often that method has been called, and when last.
    pub fn tally(&self, method: &str) -> (usize, Option<std::time::Instant>) {
        let workspace = self.workspace.lock();
        let calls = workspace.calls.iter().filter(|call| call.method == method);
        calls.fold((0, None), |(count, _), call| (count + 1, Some(call.at)))
    }

    /// Drops older threads, past calls and settled events, so that a long run stays quick.
    pub fn forget_before(&self, ts: &str) {
        let mut workspace = self.workspace.lock();
        workspace.messages.retain(|message| message.root() >= ts);
        workspace.calls.clear();
        workspace.delivery.forget_settled();
    }

    /// In order, with repeats.
    pub fn methods_called(&self) -> Vec<String> {
        let workspace = self.workspace.lock();
        workspace
            .calls
            .iter()
            .map(|call| call.method.clone())
            .collect()
    }

    /// Each request that Slack would have refused, as `method: error: reason`. Faults are not listed.
    pub fn refusals(&self) -> Vec<String> {
        self.workspace.lock().refusals.clone()
    }

    /// The names of the reactions that Ishu has on a message.
    pub fn reactions(&self, ts: &str) -> Vec<String> {
        let workspace = self.workspace.lock();
        let message = workspace.messages.iter().find(|message| message.ts == ts);
        message.expect("no message has that ts").reactions.clone()
    }

    /// The status that a thread shows, if any.
    pub fn status(&self, thread_ts: &str) -> Option<String> {
        self.workspace.lock().statuses.get(thread_ts).cloned()
    }

    /// The modal that is open in front of that person.
    pub fn view(&self, user: &str) -> Option<Value> {
        self.workspace.lock().views.get(user).cloned()
    }

    pub fn set_group(&self, id: &str, members: &[&str]) {
        let groups = &mut self.workspace.lock().groups;
        groups.insert(id.into(), owned(members));
    }

    /// Replaces [`SCOPES`]. Events stop too when their scope is gone.
    pub fn set_scopes(&self, scopes: &[&str]) {
        self.workspace.lock().scopes = owned(scopes);
    }

    /// Cuts every page to this length, whatever `limit` asks for.
    pub fn set_page_size(&self, size: usize) {
        self.workspace.lock().page_size = size;
    }

    /// Spoils the next call of that method. Several faults take their turns in order.
    pub fn fault(&self, method: &str, fault: Fault) {
        let faults = &mut self.workspace.lock().faults;
        faults.entry(method.into()).or_default().push_back(fault);
    }

    /// Whether any delivery was acked, of a message by its ts or of an interaction by its id.
    pub fn acked(&self, ts: &str) -> bool {
        self.workspace.lock().delivery.is_acked(ts)
    }

    /// How many envelopes still wait for a socket or an ack.
    pub fn unacked(&self) -> usize {
        self.workspace.lock().delivery.waiting()
    }

    /// Sends a message's events again, as retries.
    pub fn redeliver(&self, ts: &str) {
        self.workspace.lock().delivery.repeat(ts);
    }

    /// Sockets that are open now. Silent ones do not count.
    pub fn open_sockets(&self) -> usize {
        self.workspace.lock().delivery.sockets.len()
    }

    /// Sockets ever opened.
    pub fn connections(&self) -> usize {
        self.workspace.lock().delivery.connections
    }

    /// Close frames received.
    pub fn close_frames(&self) -> usize {
        self.workspace.lock().delivery.close_frames
    }

    /// The open sockets keep their TCP connection and never send again, not even a pong.
    pub fn go_silent(&self) {
        self.workspace.lock().delivery.abandon(Order::GoSilent);
    }

    /// Cuts the open sockets without a close frame.
    pub fn drop_sockets(&self) {
        self.workspace.lock().delivery.abandon(Order::Drop);
    }

    pub fn request_refresh(&self) {
        self.disconnect("refresh_requested");
    }

    /// Sends a `disconnect` frame on each open socket, and closes it ten seconds later.
    pub fn disconnect(&self, reason: &str) {
        self.workspace.lock().delivery.retire(reason);
    }

    /// Adds to the count in each later greeting, as another deployment of the app would.
    pub fn set_phantom_connections(&self, count: usize) {
        self.workspace.lock().delivery.phantoms = count;
    }

    /// While on, messages reach the history and their events are never delivered.
    pub fn lose_events(&self, is_on: bool) {
        self.workspace.lock().delivery.loses_events = is_on;
    }

    /// While on, acks are lost on their way, so events come again.
    pub fn ignore_acks(&self, is_on: bool) {
        self.workspace.lock().delivery.ignores_acks = is_on;
    }
}

impl Drop for FakeSlack {
    fn drop(&mut self) {
        self.drop_sockets();
    }
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

/// The items of an array, or none for anything else.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The contents of a string, or nothing for anything else.
fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An object with more fields. Slack leaves out a field that has no value, so null removes one.
fn with(mut object: Value, more: Value) -> Value {
    let fields = object.as_object_mut().expect("an object");
    fields.extend(more.as_object().expect("an object").clone());
    fields.retain(|_, value| !value.is_null());
    object
}
