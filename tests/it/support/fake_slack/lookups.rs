//! The methods that read: people, conversations and their messages, a page at a time.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::directory::{self, BOT, BOT_ID, Channel, Kind, OTHER_BOT, TEAM};
use super::message::Message;
use super::request::{Outcome, flag, optional, refuse, required};
use super::workspace::Workspace;
use super::{string, with};

const DEFAULT_LIMIT: usize = 100;

pub fn identity(_: &mut Workspace, _: &Value) -> Outcome {
    Ok(json!({
        "url": "https://example.slack.com/",
        "team": "Example",
        "team_id": TEAM,
        "user": directory::name_of(BOT),
        "user_id": BOT,
        "bot_id": BOT_ID,
        "is_enterprise_install": false,
    }))
}

pub fn bot(_: &mut Workspace, arguments: &Value) -> Outcome {
    let id = string(&arguments["bot"]);
    let mut users = [BOT, OTHER_BOT].into_iter();
    let Some(user) = users.find(|user| directory::bot_id_of(user) == Some(id)) else {
        return refuse("bot_not_found", id);
    };
    Ok(json!({"bot": {
        "id": id,
        "name": directory::name_of(user),
        "user_id": user,
        "app_id": if user == BOT { directory::APP } else { "A0MONITOR1" },
        "deleted": false,
    }}))
}

pub fn user(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    let id = string(&arguments["user"]);
    match directory::user_object(id, &workspace.name_ending) {
        Some(user) => Ok(json!({"user": user})),
        None => refuse("user_not_found", id),
    }
}

pub fn group_members(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    let id = required(arguments, "usergroup")?;
    match workspace.groups.get(id) {
        Some(users) => Ok(json!({"users": users})),
        None => refuse("no_such_subteam", id),
    }
}

pub fn open(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    match optional(arguments, "users") {
        Some(user) => Ok(json!({"channel": {"id": workspace.open_dm(user)?}})),
        None => refuse("users_list_not_supplied", "no users"),
    }
}

pub fn conversation(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    Ok(json!({"channel": readable(workspace, arguments, "read")?.object()}))
}

pub fn members(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    let members = &readable(workspace, arguments, "read")?.members;
    let members = members.iter().map(|member| json!(member)).collect();
    page(workspace, arguments, "members", members)
}

pub fn conversations(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    list(workspace, arguments, |_| true)
}

pub fn conversations_of_user(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    let user = optional(arguments, "user").unwrap_or(BOT);
    list(workspace, arguments, |channel| channel.has(user))
}

fn list(workspace: &Workspace, arguments: &Value, keep: impl Fn(&Channel) -> bool) -> Outcome {
    let mut kinds = Vec::new();
    let types = optional(arguments, "types").unwrap_or("public_channel");
    for name in types.split(',') {
        let Some(kind) = Kind::from_type(name.trim()) else {
            return refuse("invalid_types", name);
        };
        workspace.require_scope(&kind.scope("read"))?;
        kinds.push(kind);
    }
    let listed = workspace.channels.iter().filter(|channel| {
        kinds.contains(&channel.kind) && workspace.visible(&channel.id).is_ok() && keep(channel)
    });
    let listed = listed.map(Channel::object).collect();
    page(workspace, arguments, "channels", listed)
}

/// Newest first, without the replies in threads.
pub fn history(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    let mut messages = within_bounds(workspace, arguments)?;
    messages.retain(|m| m.thread_ts.is_none() || m.fields["subtype"] == "thread_broadcast");
    let messages = messages.into_iter().rev();
    let messages = messages.map(|message| as_read(workspace, arguments, message));
    page(workspace, arguments, "messages", messages.collect())
}

/// Oldest first. The parent leads every page, whatever the bounds.
pub fn replies(workspace: &mut Workspace, arguments: &Value) -> Outcome {
    let mut replies = within_bounds(workspace, arguments)?;
    let (channel, ts) = (string(&arguments["channel"]), required(arguments, "ts")?);
    workspace.thread_root(channel, ts)?;
    replies.retain(|message| message.thread_ts.as_deref() == Some(ts));
    let read = |message| as_read(workspace, arguments, message);
    let replies = replies.into_iter().map(read).collect();
    let mut page = page(workspace, arguments, "messages", replies)?;
    let parent = match workspace.position(channel, ts) {
        Ok(position) => read(&workspace.messages[position]),
        Err(_) => json!({"type": "message", "subtype": "tombstone", "ts": ts, "thread_ts": ts}),
    };
    page["messages"].as_array_mut().unwrap().insert(0, parent);
    Ok(page)
}

fn readable<'a>(workspace: &'a Workspace, arguments: &Value, right: &str) -> Outcome<&'a Channel> {
    let channel = workspace.visible(required(arguments, "channel")?)?;
    workspace.require_scope(&channel.kind.scope(right))?;
    Ok(channel)
}

fn within_bounds<'a>(workspace: &'a Workspace, arguments: &Value) -> Outcome<Vec<&'a Message>> {
    let channel = workspace.joined(&readable(workspace, arguments, "history")?.id)?;
    let bound = |name, error, default| match optional(arguments, name) {
        None => Ok(default),
        Some(ts) => micros(ts).map_or_else(|| refuse(error, ts), Ok),
    };
    let oldest = bound("oldest", "invalid_ts_oldest", 0)?;
    let latest = bound("latest", "invalid_ts_latest", u64::MAX)?;
    let is_inclusive = flag(arguments, "inclusive");
    let messages = workspace.messages.iter().filter(|message| {
        let at = micros(&message.ts).unwrap();
        let is_on_edge = at == oldest || at == latest;
        let is_within = (oldest..=latest).contains(&at) && (is_inclusive || !is_on_edge);
        is_within && message.is_kept_in(&channel.id)
    });
    Ok(messages.collect())
}

fn micros(ts: &str) -> Option<u64> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    format!("{seconds}{fraction:0<6.6}").parse().ok()
}

fn as_read(workspace: &Workspace, arguments: &Value, message: &Message) -> Value {
    let mut wire = message.wire();
    if !flag(arguments, "include_all_metadata")
        && let Some(Value::Object(metadata)) = wire.get_mut("metadata")
    {
        metadata.remove("event_payload");
    }
    let replies = workspace.messages.iter().filter(|reply| {
        reply.is_kept_in(&message.channel) && reply.thread_ts.as_ref() == Some(&message.ts)
    });
    let replies: Vec<&Message> = replies.collect();
    let Some(latest) = replies.last() else {
        return wire;
    };
    let thread = json!({
        "thread_ts": message.ts,
        "reply_count": replies.len(),
        "latest_reply": latest.ts,
    });
    with(wire, thread)
}

fn page(workspace: &Workspace, arguments: &Value, field: &str, all: Vec<Value>) -> Outcome {
    let limit = match &arguments["limit"] {
        Value::Null => Ok(DEFAULT_LIMIT),
        Value::String(digits) => digits.parse(),
        other => other.to_string().parse(),
    };
    let limit = match limit {
        Ok(0) => DEFAULT_LIMIT,
        Ok(limit @ ..=1000) => limit,
        _ => return refuse("invalid_limit", arguments["limit"].to_string()),
    };
    // The padding breaks a client that does not encode its cursor.
    let cursor_at = |offset: usize| BASE64_STANDARD.encode(format!("next:{offset:08}"));
    let start = match optional(arguments, "cursor") {
        None => 0,
        Some(cursor) => match (1..=all.len()).find(|offset| cursor_at(*offset) == cursor) {
            Some(offset) => offset,
            None => return refuse("invalid_cursor", cursor),
        },
    };
    let end = all.len().min(start + limit.min(workspace.page_size));
    let next = (end < all.len()).then(|| cursor_at(end));
    Ok(json!({
        field: all[start..end],
        "has_more": next.is_some(),
        "response_metadata": {"next_cursor": next.unwrap_or_default()},
    }))
}
