//! Writes a Messages request.
//!
//! A thinking block's signature covers everything before it. So a reply's origin is a hash of the
//! request that led to it, and its blocks are echoed only after those same bytes.

use std::borrow::Cow;

use digest_io::IoWrapper;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::model::format::{Ask, Written};
use crate::model::history::{Said, Turn, is_blank, is_plain, turns, wire_name, wire_schema};

const DEFAULT_MAX_TOKENS: u64 = 16_000;

pub fn write(ask: &Ask<'_>) -> serde_json::Result<Written> {
    let (settings, prompt) = (ask.settings, ask.prompt);
    let tools = prompt.tools.iter().map(|tool| Tool {
        name: wire_name(&tool.name),
        description: &tool.description,
        input_schema: wire_schema(&tool.parameters),
    });
    let tools: Vec<Tool> = tools.collect();

    let mut prefix = Prefix::new();
    prefix.add(&(ask.origin, prompt.system, &tools))?;
    let mut messages: Vec<Message> = Vec::new();
    for turn in turns(ask, is_plain) {
        let (role, content) = match turn {
            Turn::User(text) => ("user", vec![Block::Text { text }]),
            Turn::Image(picture) => {
                let source = json!({"type": "base64", "media_type": picture.media_type, "data": picture.base64});
                ("user", vec![Block::Image { source }])
            }
            Turn::Assistant(said) => ("assistant", assistant(said, &prefix.origin())?),
            Turn::Result {
                call,
                text,
                is_error,
            } => {
                let result = Block::ToolResult {
                    tool_use_id: call,
                    content: text,
                    is_error,
                };
                ("user", vec![result])
            }
        };
        let message = Message { role, content };
        prefix.add(&message)?;
        match messages.last_mut() {
            Some(last) if last.holds_results() && message.holds_results() => {
                last.content.extend(message.content);
            }
            _ => messages.push(message),
        }
    }

    let limit = settings.max_output_tokens;
    let system = SystemBlock::Text {
        text: prompt.system,
        cache_control: Cache::Ephemeral,
    };
    let request = Request {
        model: &settings.model,
        stream: true,
        max_tokens: limit.map_or(DEFAULT_MAX_TOKENS, u64::from),
        output_config: settings.effort.as_deref().map(|effort| Effort { effort }),
        cache_control: Cache::Ephemeral,
        tools,
        system: (!is_blank(prompt.system)).then_some([system]),
        messages,
    };
    Written::new(&request, prefix.origin())
}

fn assistant<'a>(said: Said<'a>, origin: &str) -> serde_json::Result<Vec<Block<'a>>> {
    if let Some(blocks) = said.parts(origin, "tool_use", "id") {
        return Ok(blocks.iter().map(Block::Echoed).collect());
    }
    let mut blocks = Vec::new();
    if !said.text.is_empty() {
        blocks.push(Block::Text { text: said.text });
    }
    for call in said.calls {
        blocks.push(Block::ToolUse {
            id: call.id,
            name: call.name,
            input: serde_json::from_str(call.arguments)?,
        });
    }
    Ok(blocks)
}

/// A running hash of what has been written.
struct Prefix(IoWrapper<Sha256>);

impl Prefix {
    fn new() -> Self {
        Self(IoWrapper(Sha256::new()))
    }

    fn add(&mut self, part: &impl Serialize) -> serde_json::Result<()> {
        serde_json::to_writer(&mut self.0, part)
    }

    fn origin(&self) -> String {
        let Self(IoWrapper(hasher)) = self;
        hex::encode(&hasher.clone().finalize()[..16])
    }
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    stream: bool,
    max_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<Effort<'a>>,
    /// Here it marks the last block, so no marker has to move from message to message.
    cache_control: Cache,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[SystemBlock<'a>; 1]>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Effort<'a> {
    effort: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Cache {
    Ephemeral,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: Cow<'a, str>,
    description: &'a str,
    input_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum SystemBlock<'a> {
    Text { text: &'a str, cache_control: Cache },
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'a str,
    content: Vec<Block<'a>>,
}

impl Message<'_> {
    fn holds_results(&self) -> bool {
        matches!(self.content.first(), Some(Block::ToolResult { .. }))
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Value,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: Cow<'a, str>,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: &'a str,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Echoed(&'a Value),
}
