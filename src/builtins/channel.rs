//! `read_channel`: the text of the Slack channel in which it is asked for, and of no other.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{Handle, running};
use crate::engine::Command;
use crate::protocol::{Action, CallContext, Effect, Output, Tool, ToolError, ToolSpec};
use crate::surfaces::slack::{self, READ_CHANNEL};

const LONGEST_PERIOD: SignedDuration = SignedDuration::from_hours(3650 * 24);

struct ReadChannel {
    spec: ToolSpec,
    app: Handle,
}

/// It is a command, so that a routine can have it as a step and no prompt pays for it.
pub fn command(app: &Handle) -> Command {
    let spec = ToolSpec {
        name: READ_CHANNEL.to_owned(),
        description: "this channel's pins, canvases, lists and latest messages".to_owned(),
        parameters: json!({"type": "object", "properties": {"text": {"type": "string"}}}),
    };
    let app = app.clone();
    Command {
        tool: Arc::new(ReadChannel { spec, app }),
        needs_slash: true,
    }
}

#[async_trait]
impl Tool for ReadChannel {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn outline(&self, arguments: &Value) -> Result<Action, ToolError> {
        Ok(Action::new(READ_CHANNEL, Effect::Read, arguments))
    }

    async fn run(
        &self,
        action: &Action,
        context: &CallContext,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let (app, to) = (running(&self.app)?, &context.reply_to);
        let slack = app.slack().filter(|_| to.surface == slack::NAME);
        let slack = slack.ok_or_else(|| ToolError::failed("This works only in Slack."))?;
        let typed = action.arguments["text"]
            .as_str()
            .filter(|it| !it.is_empty());
        let period = humantime::parse_duration(typed.unwrap_or("7d"))
            .map_err(|_| ToolError::failed("Give a period such as 24h or 7d."))?;
        let period = SignedDuration::try_from(period).unwrap_or(LONGEST_PERIOD);
        let period = period.min(LONGEST_PERIOD);
        let text = slack.read_channel(&to.channel, period).await;
        output
            .write(text.map_err(ToolError::failed)?.as_bytes())
            .await;
        Ok(())
    }
}
