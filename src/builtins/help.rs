//! `help`, `whoami`, `tools` and `demo`. They show only what the asker's tier has.

use super::ALL;
use crate::engine::Command;
use crate::engine::{Setup, ToolSummary};
use crate::protocol::{CallContext, ToolError};
use crate::render::markdown_code as code;

pub fn help(setup: &Setup, context: &CallContext) -> String {
    let tier = setup.tiers.get(&context.clearance.tier);
    let has = |name: &str| tier.is_some_and(|tier| tier.has_tool(name));
    let (prefix, how) = match context.sender.starts_with("slack:") {
        true => (
            "/ishu ",
            "Mention me or send me a message. Reply `stop` in a thread to cancel what I am doing there.",
        ),
        false if context.sender.starts_with("github:") => (
            "/",
            "Mention me with a question or a command. Mention me with `stop` to cancel what I am doing.",
        ),
        false => ("/", "Type a question. Ctrl-C cancels what I am doing."),
    };
    let line = |usage: &str, description: &str| {
        format!("- {}: {description}", code(&format!("{prefix}{usage}")))
    };
    let mut lines = vec![how.to_owned(), String::new()];
    let teams = setup
        .routines
        .commands
        .values()
        .filter(|command| tier.is_some_and(|tier| command.is_for(tier)));
    lines.extend(teams.map(|command| line(&command.usage(), &command.description)));
    let own = ALL
        .iter()
        .filter(|(_, name, _)| Command::OF_EVERY_TIER.contains(name) || has(name));
    lines.extend(own.map(|(_, name, description)| line(name, description)));
    let listed = tier.map(|tier| setup.mcp_tools(tier)).unwrap_or_default();
    let tools = setup.tools.keys().filter(|name| has(name));
    let tools = tools.chain(listed.iter().map(|spec| &spec.name));
    let tools: Vec<String> = tools.map(|name| code(name)).collect();
    if !tools.is_empty() {
        lines.push(format!(
            "\nTools that I can use for you: {}.",
            tools.join(", ")
        ));
    }
    lines.join("\n")
}

pub fn whoami(setup: &Setup, context: &CallContext) -> String {
    let (id, clearance, commit) = (&context.sender, &context.clearance, setup.short_commit());
    let (tier, place) = (&clearance.tier, &clearance.audience.place);
    format!("You are `{id}`, in the tier `{tier}`. This is `{place}`. The config is at `{commit}`.")
}

pub async fn tools(setup: &Setup, context: &CallContext) -> Result<String, ToolError> {
    let line = |tool: &ToolSummary| {
        format!(
            "- {}: {}",
            code(&tool.name),
            crate::render::markdown_text(tool.gist())
        )
    };
    Ok(offered(setup, context)
        .await?
        .iter()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n"))
}

pub async fn demo(setup: &Setup, context: &CallContext) -> Result<String, ToolError> {
    let tools = offered(setup, context).await?;
    Ok(setup.prompts.demo(
        &tools
            .iter()
            .map(|tool| tool.name.as_str())
            .collect::<Vec<_>>(),
    ))
}

async fn offered(setup: &Setup, context: &CallContext) -> Result<Vec<ToolSummary>, ToolError> {
    setup
        .tools_of(Some(&context.clearance.tier))
        .await
        .map_err(ToolError::Failed)
}
