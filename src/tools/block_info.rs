//! `block_info`: tells the model how to write charts, tables, cards and polls, when it wants one.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{parse_arguments, spec_for};
use crate::protocol::{Action, CallContext, Effect, Output, Tool, ToolError, ToolSpec};
use crate::render::markup;
use crate::source::{FileTree, Problems};

const NAME: &str = "block_info";
const GUIDE: &str = include_str!("../../prompts/blocks.md");

pub struct BlockInfo {
    spec: ToolSpec,
    guide: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    name: Option<String>,
}

impl BlockInfo {
    pub fn compile(tree: &FileTree, problems: &mut Problems) -> Self {
        let guide = tree.text("prompts/blocks.md", problems);
        Self {
            spec: spec_for::<Arguments>(NAME, "Markup for charts, tables, cards, polls, buttons."),
            guide: guide.as_ref().map_or(GUIDE, |file| &file.text).to_owned(),
        }
    }

    /// An example of everything is usually enough, and saves a second call.
    fn overview(&self) -> String {
        let examples: Vec<String> = markup::examples().map(|(_, example)| example).collect();
        let joined = examples.join("\n").replace("```\n```pug\n", "");
        format!("{}\n\n{joined}", self.guide.trim_end())
    }
}

#[async_trait]
impl Tool for BlockInfo {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn outline(&self, arguments: &Value) -> Result<Action, ToolError> {
        Ok(Action::new(NAME, Effect::Read, arguments))
    }

    async fn run(
        &self,
        action: &Action,
        _: &CallContext,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let Arguments { name } = parse_arguments(&action.arguments)?;
        let text = match name.as_deref().and_then(markup::describe) {
            Some(component) => format!("{}\n\n{component}", self.guide.trim_end()),
            None => self.overview(),
        };
        output.write(text.as_bytes()).await;
        Ok(())
    }

    fn returns_own_text(&self) -> bool {
        true
    }
}
