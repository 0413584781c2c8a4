//! How Ishu may answer a command or a click: in the ack, at the `response_url`, or with a modal.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::directory::{APP, TEAM};
use super::request::{Outcome, flag, refuse, required};
use super::workspace::Workspace;
use super::{blocks, chat, string, with};

const TRIGGER_LIFETIME: Duration = Duration::from_secs(3);
const URL_LIFETIME: Duration = Duration::from_mins(30);
const URL_USES: usize = 5;

pub struct ResponseUrl {
    user: String,
    channel: String,
    /// The message whose button was clicked.
    original: Option<String>,
    issued: Instant,
    uses: usize,
}

/// The `trigger_id` and `response_url` fields of a new interaction.
pub fn begin(workspace: &mut Workspace, user: &str, channel: &str, ts: Option<&str>) -> Value {
    let id = trigger(workspace, user);
    let url = ResponseUrl {
        user: user.into(),
        channel: channel.into(),
        original: ts.map(Into::into),
        issued: Instant::now(),
        uses: 0,
    };
    workspace.response_urls.insert(id.clone(), url);
    let url = format!("http://{}/respond/{id}", workspace.address);
    json!({"trigger_id": id, "response_url": url})
}

pub fn trigger(workspace: &mut Workspace, user: &str) -> String {
    let id = workspace.next_id("trigger-");
    let cause = (user.into(), Instant::now());
    workspace.triggers.insert(id.clone(), cause);
    id
}

pub fn respond(workspace: &mut Workspace, id: &str, reply: &Value) -> Outcome {
    let url = workspace.response_urls.get_mut(id);
    let Some(url) = url.filter(|url| url.issued.elapsed() < URL_LIFETIME) else {
        return refuse("expired_url", id);
    };
    url.uses += 1;
    if url.uses > URL_USES {
        return refuse("used_url", "five uses at most");
    }
    let (user, channel) = (url.user.clone(), url.channel.clone());
    let is_original = |ts: &String| Some(ts) == url.original.as_ref();
    let original = workspace.messages.iter().position(|m| is_original(&m.ts));
    // A reply to a click takes the place of the message, unless it says otherwise.
    let replaces = reply["replace_original"].is_null() || flag(reply, "replace_original");
    match original {
        Some(position) if flag(reply, "delete_original") => workspace.delete(position),
        Some(position) if replaces => {
            workspace.edit(position, chat::content(&without_markdown(reply)?, 40_000)?);
        }
        _ => post_reply(workspace, &user, &channel, reply)?,
    }
    Ok(json!({}))
}

fn post_reply(workspace: &mut Workspace, user: &str, channel: &str, reply: &Value) -> Outcome<()> {
    let to = match string(&reply["response_type"]) {
        "" | "ephemeral" => Some(user),
        "in_channel" => None,
        other => return refuse("invalid_payload", other),
    };
    let message = chat::own_message(&without_markdown(reply)?)?;
    workspace.post(channel, to, message).map(drop)
}

/// Only the Web API knows `markdown_text`.
fn without_markdown(reply: &Value) -> Outcome {
    if !reply.is_object() {
        return refuse("invalid_payload", "not a JSON object");
    }
    Ok(with(reply.clone(), json!({"markdown_text": null})))
}

/// Applies the payload of an ack to what was `sent`.
pub fn settle(workspace: &mut Workspace, sent: &Value, reply: &Value) -> Outcome<()> {
    if sent["type"] == "view_submission" {
        return settle_view(workspace, string(&sent["user"]["id"]), reply);
    }
    if reply.is_null() || *reply == json!({}) {
        return Ok(());
    }
    if sent["command"].is_null() {
        return refuse("invalid_ack", "this envelope accepts no payload");
    }
    let (user, channel) = (string(&sent["user_id"]), string(&sent["channel_id"]));
    post_reply(workspace, user, channel, reply)
}

fn settle_view(workspace: &mut Workspace, user: &str, reply: &Value) -> Outcome<()> {
    match string(&reply["response_action"]) {
        "" | "clear" => drop(workspace.views.remove(user)),
        "update" | "push" => drop(show_view(workspace, user, &reply["view"])?),
        "errors" => {
            let view = workspace.views.entry(user.into());
            view.and_modify(|view| view["errors"] = reply["errors"].clone());
        }
        other => return refuse("invalid_ack", format!("no response_action {other}")),
    }
    Ok(())
}

pub fn open_view(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    let id = required(arguments, "trigger_id")?;
    let (user, at) = match workspace.triggers.remove(id) {
        Some(cause) => cause,
        None if workspace.response_urls.contains_key(id) => {
            return refuse("exchanged_trigger_id", id);
        }
        None => return refuse("invalid_trigger_id", id),
    };
    if at.elapsed() > TRIGGER_LIFETIME {
        return refuse("expired_trigger_id", id);
    }
    Ok(json!({"view": show_view(workspace, &user, &arguments["view"])?}))
}

fn show_view(workspace: &mut Workspace, user: &str, view: &Value) -> Outcome {
    blocks::check_view(view)?;
    let identity = json!({"id": workspace.next_id("V"), "team_id": TEAM, "app_id": APP});
    let view = with(view.clone(), identity);
    workspace.views.insert(user.into(), view.clone());
    Ok(view)
}
