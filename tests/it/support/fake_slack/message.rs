//! A message as the workspace keeps it, and as a test reads it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::directory::BOT_ID;
use super::{items, string, with};

static PING_TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<(@[UW]|!channel|!here|!everyone|!subteam)[^>]*>").unwrap());
static BARE_PING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\B@(channel|here|everyone)\b").unwrap());

#[derive(Clone)]
pub struct Message {
    pub channel: String,
    pub ts: String,
    pub thread_ts: Option<String>,
    pub ephemeral_to: Option<String>,
    pub reactions: Vec<String>,
    /// The author and the content.
    pub fields: Value,
}

impl Message {
    pub fn is_from_ishu(&self) -> bool {
        self.fields["bot_id"] == BOT_ID
    }

    /// Whether it is part of that conversation's history.
    pub fn is_kept_in(&self, channel: &str) -> bool {
        self.channel == channel && self.ephemeral_to.is_none()
    }

    pub fn root(&self) -> &str {
        self.thread_ts.as_deref().unwrap_or(&self.ts)
    }

    pub fn wire(&self) -> Value {
        let place = json!({"type": "message", "ts": self.ts, "thread_ts": self.thread_ts});
        with(self.fields.clone(), place)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BotMessage {
    pub channel: String,
    pub thread_ts: Option<String>,
    pub ts: String,
    /// The `text` argument, as it was sent.
    pub text: String,
    pub blocks: Vec<Value>,
    /// Null if there is none.
    pub metadata: Value,
    /// The id and name of each.
    pub files: Vec<(String, String)>,
    /// The one person who can see it.
    pub ephemeral_to: Option<String>,
}

impl From<&Message> for BotMessage {
    fn from(message: &Message) -> Self {
        Self {
            channel: message.channel.clone(),
            thread_ts: message.thread_ts.clone(),
            ts: message.ts.clone(),
            text: string(&message.fields["text"]).into(),
            blocks: items(&message.fields["blocks"]).to_vec(),
            metadata: message.fields["metadata"].clone(),
            files: items(&message.fields["files"])
                .iter()
                .map(|file| (string(&file["id"]).into(), string(&file["name"]).into()))
                .collect(),
            ephemeral_to: message.ephemeral_to.clone(),
        }
    }
}

impl BotMessage {
    /// What a reader sees, buttons aside: the blocks, or else the text. Entities are decoded.
    pub fn visible_text(&self) -> String {
        if self.blocks.is_empty() {
            return unescape(&self.text);
        }
        joined(&self.blocks, "\n")
    }

    /// The buttons' labels, in order, without those that every answer has.
    pub fn buttons(&self) -> Vec<String> {
        self.labels(false)
    }

    /// The labels of the buttons under an answer.
    pub fn footer(&self) -> Vec<String> {
        self.labels(true)
    }

    fn labels(&self, in_footer: bool) -> Vec<String> {
        let blocks = self.blocks.iter();
        let is_footer = |block: &Value| {
            let id = block["block_id"].as_str();
            id.is_some_and(|id| id.starts_with("footer"))
        };
        let blocks = blocks.filter(|block| is_footer(block) == in_footer);
        let buttons = blocks.flat_map(buttons_in);
        buttons.map(|button| shown(&button["text"])).collect()
    }

    /// Everything in it that would notify a person, a group or the channel.
    pub fn pings(&self) -> Vec<String> {
        let mut pings = Vec::new();
        let mut find = |pattern: &Regex, text: &str| {
            pings.extend(pattern.find_iter(text).map(|ping| ping.as_str().into()));
        };
        find(&PING_TOKEN, &self.text);
        for object in self.blocks.iter().flat_map(objects) {
            let (kind, text) = (string(&object["type"]), string(&object["text"]));
            match kind {
                "mrkdwn" | "markdown" => find(&PING_TOKEN, text),
                "user" | "usergroup" | "broadcast" => find(&PING_TOKEN, &shown(object)),
                _ => continue,
            }
            if object["verbatim"] != true {
                find(&BARE_PING, &PING_TOKEN.replace_all(text, ""));
            }
        }
        pings
    }
}

pub fn buttons_in(block: &Value) -> Vec<&Value> {
    let mut buttons = objects(block);
    buttons.retain(|object| object["type"] == "button");
    buttons
}

/// Every object within a value, outermost first.
pub fn objects(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(objects).collect(),
        Value::Object(fields) => {
            let inner = fields.values().flat_map(objects);
            std::iter::once(value).chain(inner).collect()
        }
        _ => Vec::new(),
    }
}

pub fn shown(value: &Value) -> String {
    let field = |name: &str| string(&value[name]);
    let elements = items(&value["elements"]);
    match field("type") {
        "plain_text" | "mrkdwn" | "markdown" => unescape(field("text")),
        "text" | "raw_text" | "raw_number" => field("text").into(),
        "link" => value["text"].as_str().unwrap_or(field("url")).into(),
        "emoji" => format!(":{}:", field("name")),
        "user" => format!("<@{}>", field("user_id")),
        "channel" => format!("<#{}>", field("channel_id")),
        "usergroup" => format!("<!subteam^{}>", field("usergroup_id")),
        "broadcast" => format!("<!{}>", field("range")),
        "rich_text_section" | "rich_text_quote" | "rich_text_preformatted" => joined(elements, ""),
        "rich_text" | "rich_text_list" | "context" => joined(elements, "\n"),
        "section" | "header" => {
            let parts = std::iter::once(&value["text"]).chain(items(&value["fields"]));
            joined(parts, "\n")
        }
        "table" => {
            let rows = items(&value["rows"]).iter();
            let rows: Vec<String> = rows.map(|row| joined(items(row), " | ")).collect();
            rows.join("\n")
        }
        _ => String::new(),
    }
}

fn joined<'a>(values: impl IntoIterator<Item = &'a Value>, separator: &str) -> String {
    let mut parts: Vec<String> = values.into_iter().map(shown).collect();
    parts.retain(|part| !part.is_empty());
    parts.join(separator)
}

fn unescape(text: &str) -> String {
    let text = text.replace("&lt;", "<").replace("&gt;", ">");
    text.replace("&amp;", "&")
}
