//! Tidies a conversation into turns that every provider accepts, whoever wrote them.
//!
//! A turn depends only on the messages up to its own. So a longer thread starts with the same
//! bytes, which keeps caches warm and signatures valid.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value};

use super::format::{Ask, Echo};
use crate::protocol::{Call, Message, Raw, Reply, short_digest};

/// Providers refuse empty text.
const NOTHING: &str = "(empty)";
const UNSEEN_IMAGE: &str = "(an image that you cannot see)";

/// OpenAI's limits, which are the tightest.
const MAX_ID: usize = 40;
const MAX_NAME: usize = 64;

/// Ends an origin, followed by an endpoint that has refused the data of all earlier replies.
const FRESH_START: char = '+';

pub enum Turn<'a> {
    User(&'a str),
    Image(Picture<'a>),
    Assistant(Said<'a>),
    Result {
        call: Cow<'a, str>,
        text: &'a str,
        is_error: bool,
    },
}

pub struct Picture<'a> {
    pub media_type: &'a str,
    pub base64: &'a str,
}

impl Picture<'_> {
    pub fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

pub struct Said<'a> {
    /// Empty only when there are calls.
    pub text: &'a str,
    pub calls: Vec<WireCall<'a>>,
    raw: Option<&'a Raw>,
}

pub struct WireCall<'a> {
    /// Unique in the whole conversation.
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// Always a JSON object.
    pub arguments: &'a str,
}

impl<'a> Said<'a> {
    /// The provider's data, if this origin wrote it.
    pub fn echo(&self, origin: &str) -> Option<&'a Value> {
        let raw = self.raw?;
        (raw.origin.split(FRESH_START).next() == Some(origin)).then_some(&raw.data)
    }

    /// The reply as the provider's own list of parts, if the results will still match its calls.
    pub fn parts(&self, origin: &str, call_type: &str, id_key: &str) -> Option<&'a [Value]> {
        let parts = self.echo(origin)?.as_array()?;
        let calls = parts.iter().filter(|part| part["type"] == call_type);
        let ids = calls.map(|call| call[id_key].as_str());
        let same_calls = ids.eq(self.calls.iter().map(|call| Some(call.id.as_ref())));
        same_calls.then_some(parts)
    }
}

/// `accepts_id` is the format's own rule for call ids. Others are replaced.
pub fn turns<'a>(ask: &Ask<'a>, accepts_id: fn(&str) -> bool) -> Vec<Turn<'a>> {
    let messages = ask.prompt.messages;
    let mut turns = Vec::with_capacity(messages.len());
    let echoes_from = match ask.echo {
        Echo::Nothing => messages.len(),
        _ => latest_fresh_start(messages, ask.origin),
    };
    let mut used_ids = HashSet::new();
    let mut replaced_ids: Vec<(&str, String)> = Vec::new();
    for (position, message) in messages.iter().enumerate() {
        match message {
            Message::User(text) => turns.push(Turn::User(or_nothing(text))),
            Message::Image { base64, .. } if base64.is_empty() || !ask.settings.takes_images() => {
                turns.push(Turn::User(UNSEEN_IMAGE));
            }
            Message::Image { image, base64 } => turns.push(Turn::Image(Picture {
                media_type: &image.media_type,
                base64,
            })),
            Message::Assistant(reply) if is_blank(&reply.text) && reply.calls.is_empty() => {}
            Message::Assistant(reply) => {
                if turns.is_empty() {
                    turns.push(Turn::User(NOTHING));
                }
                replaced_ids.clear();
                for Call { id, .. } in &reply.calls {
                    let fits = (1..=MAX_ID).contains(&id.len()) && accepts_id(id);
                    if !fits || !used_ids.insert(id) {
                        let hash = short_digest([id, &position.to_string()]);
                        replaced_ids.push((id, format!("call_{hash}")));
                    }
                }
                let calls = reply.calls.iter().map(|call| WireCall {
                    id: wire_id(&call.id, &replaced_ids),
                    name: wire_name(&call.tool),
                    arguments: object_or_empty(&call.arguments),
                });
                turns.push(Turn::Assistant(Said {
                    text: if is_blank(&reply.text) {
                        ""
                    } else {
                        &reply.text
                    },
                    calls: calls.collect(),
                    raw: reply.raw.as_ref().filter(|_| position >= echoes_from),
                }));
            }
            Message::Result {
                call,
                text,
                is_error,
            } => turns.push(Turn::Result {
                call: wire_id(call, &replaced_ids),
                text: or_nothing(text),
                is_error: *is_error,
            }),
        }
    }
    turns
}

/// What to store with a reply. It notes a refusal, or each later request would be refused once too.
pub fn to_store(ask: &Ask<'_>, origin: String, data: Option<Value>) -> Option<Raw> {
    match ask.echo {
        Echo::Nothing => Some(Raw {
            origin: format!("{origin}{FRESH_START}{}", ask.origin),
            data: data.unwrap_or_default(),
        }),
        _ => data.map(|data| Raw { origin, data }),
    }
}

fn latest_fresh_start(messages: &[Message], endpoint: &str) -> usize {
    let starts_afresh = |message: &Message| match message {
        Message::Assistant(Reply { raw: Some(raw), .. }) => {
            raw.origin.split(FRESH_START).nth(1) == Some(endpoint)
        }
        _ => false,
    };
    messages.iter().rposition(starts_afresh).unwrap_or(0)
}

/// JSON Schema lets a tool without parameters leave these keys out. Providers do not.
pub fn wire_schema(schema: &Value) -> Cow<'_, Value> {
    if schema.get("type").is_some() && schema.get("properties").is_some() {
        return Cow::Borrowed(schema);
    }
    let mut fields = schema.as_object().cloned().unwrap_or_default();
    fields.entry("type").or_insert("object".into());
    fields.entry("properties").or_insert(Map::new().into());
    Cow::Owned(fields.into())
}

/// A tool's name as providers allow it. The hash keeps `a.b` apart from `a_b`.
pub fn wire_name(name: &str) -> Cow<'_, str> {
    if (1..=MAX_NAME).contains(&name.len()) && is_plain(name) {
        return Cow::Borrowed(name);
    }
    let hash = short_digest([name]);
    let readable: String = name
        .chars()
        .map(|letter| if is_plain_letter(letter) { letter } else { '_' })
        .take(MAX_NAME - hash.len() - 1)
        .collect();
    Cow::Owned(format!("{readable}_{hash}"))
}

pub fn is_plain(text: &str) -> bool {
    text.chars().all(is_plain_letter)
}

pub fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

fn is_plain_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

fn wire_id<'a>(id: &'a str, replaced: &[(&str, String)]) -> Cow<'a, str> {
    match replaced.iter().find(|(original, _)| *original == id) {
        Some((_, replacement)) => Cow::Owned(replacement.clone()),
        None => Cow::Borrowed(id),
    }
}

fn or_nothing(text: &str) -> &str {
    if is_blank(text) { NOTHING } else { text }
}

/// Many servers parse earlier arguments, and would refuse the thread for good over one bad call.
fn object_or_empty(arguments: &str) -> &str {
    match serde_json::from_str::<Map<String, Value>>(arguments) {
        Ok(_) => arguments,
        Err(_) => "{}",
    }
}
