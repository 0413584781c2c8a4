//! For many tools: a short index, a tool that looks schemas up, and one that carries calls.
//!
//! Looking a tool up adds nothing to the model's tool list, so its prompt stays the same bytes.

use std::fmt::Write;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Listed;
use crate::protocol::{Action, Call, CallContext, Effect, Output, Tool, ToolError, ToolSpec};
use crate::tools::{parse_arguments, spec_for};

pub const FIND: &str = "mcp_find";
pub const CALL: &str = "mcp_call";

/// With both tools' own schemas, a request grows by less than 3,000 bytes.
const INDEX_BYTES: usize = 1900;
const SHOWN_WHOLE: usize = 3;
const SHOWN_BY_NAME: usize = 60;
const SUMMARY_BYTES: usize = 100;

/// The tools that one server has for one tier.
pub struct Shelf<'a> {
    pub prefix: &'a str,
    /// The team's own words.
    pub description: &'a str,
    pub tools: Vec<Arc<Listed>>,
}

impl Shelf<'_> {
    /// A line for each server, with as many of its tools' names as fit its share.
    pub fn index(shelves: &[Self]) -> String {
        let mut shelves: Vec<&Self> = shelves.iter().collect();
        shelves.retain(|shelf| !shelf.tools.is_empty());
        // What a small server leaves of its share goes to the larger ones.
        shelves.sort_by_key(|shelf| shelf.tools.len());
        let mut index = String::new();
        for (done, shelf) in shelves.iter().enumerate() {
            let left = shelves.len() - done;
            let room = INDEX_BYTES.saturating_sub(index.len());
            let line = shelf.line(room / left);
            if line.len() > room {
                return format!("{index}\nand {left} more servers");
            }
            index += &line;
        }
        index
    }

    fn line(&self, room: usize) -> String {
        const ENDING: usize = " and 10000 more".len();
        let mut line = format!("\n{}*", self.prefix);
        if !self.description.is_empty() {
            line += &format!(" ({})", summary(self.description));
        }
        line.push(':');
        for (shown, tool) in self.tools.iter().enumerate() {
            let name = &tool.spec.name;
            let name = name.trim_prefix(self.prefix);
            if line.len() + 1 + name.len() + ENDING > room {
                return format!("{line} and {} more", self.tools.len() - shown);
            }
            line.extend([" ", name]);
        }
        line
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Keywords, or tool names
    query: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Carried {
    tool: String,
    #[serde(default)]
    arguments: Value,
}

/// The index follows its description.
pub fn find_spec() -> ToolSpec {
    let description = "Look up more tools and their arguments. Then use mcp_call. They include:";
    spec_for::<Search>(FIND, description)
}

pub fn call_spec() -> ToolSpec {
    ToolSpec {
        name: CALL.to_owned(),
        description: "Call a tool that mcp_find showed, by its full name.".to_owned(),
        parameters: json!({
            "type": "object",
            "properties": {
                "tool": {"type": "string"},
                "arguments": {"type": "object", "additionalProperties": true},
            },
            "required": ["tool", "arguments"],
        }),
    }
}

pub fn unwrap_call(call: &Call) -> Result<Call, String> {
    let carried: Carried =
        serde_json::from_str(&call.arguments).map_err(|error| error.to_string())?;
    if !carried.tool.starts_with("mcp_") {
        return Err("`tool` is a full name, which begins with `mcp_`".to_owned());
    }
    Ok(Call {
        id: call.id.clone(),
        tool: carried.tool,
        arguments: match carried.arguments {
            Value::Null => Value::from(Map::new()).to_string(),
            // Some models write an object with no declared properties as text.
            Value::String(text) => text,
            object => object.to_string(),
        },
    })
}

/// `mcp_find`, over one tier's tools.
pub struct Finder {
    spec: ToolSpec,
    tools: Vec<ToolSpec>,
}

impl Finder {
    pub fn new(tools: Vec<ToolSpec>) -> Self {
        let spec = find_spec();
        Self { spec, tools }
    }

    fn search(&self, query: &str) -> String {
        let query = query.to_lowercase();
        let names: Vec<&str> = query
            .split([' ', ','])
            .filter(|it| !it.is_empty())
            .collect();
        let words = query.split(|letter: char| !letter.is_alphanumeric());
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).take(32).collect();
        let scored = self.tools.iter();
        let mut found: Vec<_> = scored
            .map(|tool| (score(tool, &names, &words), tool))
            .collect();
        found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let named = found.iter().filter(|((is_named, _), _)| *is_named).count();
        let matching = found.iter().filter(|((_, hits), _)| *hits > 0).count();
        let (whole, shown, mut text) = match (named, matching) {
            (0, 0) => (
                0,
                found.len(),
                "Nothing matches. The tools are:\n".to_owned(),
            ),
            (0, _) => (SHOWN_WHOLE, matching, String::new()),
            (_, _) if named == names.len() => (named, named, String::new()),
            _ => (named.max(SHOWN_WHOLE), matching, String::new()),
        };
        for (position, (_, tool)) in found.iter().take(shown).enumerate() {
            let (name, description) = (&tool.name, tool.description.trim());
            let _ = if position < whole {
                writeln!(
                    text,
                    "{name}: {description}\nArguments: {}\n",
                    tool.parameters
                )
            } else if position < whole + SHOWN_BY_NAME {
                writeln!(text, "{name}: {}", summary(description))
            } else {
                return format!("{text}And {} more. Narrow the query.", shown - position);
            };
        }
        text
    }
}

/// Whether the query names the tool, and then how well its words fit.
fn score(tool: &ToolSpec, names: &[&str], words: &[&str]) -> (bool, usize) {
    let (name, description) = (tool.name.to_lowercase(), tool.description.to_lowercase());
    let is_its_name = |typed: &&str| match name.strip_suffix(typed) {
        // The index shows names without their prefix. A single word is a keyword.
        Some(rest) => rest.is_empty() || (rest.ends_with('_') && typed.contains(['_', '-', '.'])),
        None => false,
    };
    let weight = |word: &&str| {
        let singular = word.strip_suffix('s').filter(|stem| stem.len() > 2);
        let word = singular.unwrap_or(word);
        3 * usize::from(name.contains(word)) + usize::from(description.contains(word))
    };
    (
        names.iter().any(is_its_name),
        words.iter().map(weight).sum(),
    )
}

fn summary(description: &str) -> &str {
    let line = description.lines().next().unwrap_or_default();
    line.split_at(line.floor_char_boundary(SUMMARY_BYTES)).0
}

#[async_trait]
impl Tool for Finder {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn outline(&self, arguments: &Value) -> Result<Action, ToolError> {
        parse_arguments::<Search>(arguments)?;
        Ok(Action::new(FIND, Effect::Read, arguments))
    }

    async fn run(
        &self,
        action: &Action,
        _: &CallContext,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let Search { query } = parse_arguments(&action.arguments)?;
        output.write(self.search(&query).as_bytes()).await;
        Ok(())
    }
}
