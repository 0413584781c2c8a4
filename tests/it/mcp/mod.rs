//! MCP servers, through the real binary.

mod config;
mod failures;
mod gate;
mod index;
mod limits;
mod remote;
mod sandbox;
mod transports;

use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::fake_model::{Answer, Role};
use crate::support::fake_slack::*;
use crate::support::mcp_servers::{Listening, installed};
use crate::support::program::{assert_has, assert_lacks};
use crate::support::scenario::Scenario;
use crate::support::scripts::{call_then_repeat, echo};

const SCRIPTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/scripted.py");
const OFFICIAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/official.py");
const ALLOW_ALL: &str = "allow tool=\"mcp_*\"";
const SECRET: &str = "0f8b1c52-7a34-4e19-9d60-5c2e7b41a8d3";

fn scripted(env: Value) -> Value {
    json!({"command": "python3", "args": [SCRIPTED], "env": env})
}

async fn official(transport: &str) -> Listening {
    let mut command = Command::new(installed("mcp-python/bin/python"));
    command.args([OFFICIAL, transport]);
    Listening::start(command).await
}

/// A bot with these servers and policies, not started yet. `${KEY}` is a secret.
async fn prepare(servers: Value, policies: &str) -> Scenario {
    let mut bot = Scenario::prepare(json!({"mcp": servers})).await;
    bot.repository.commit(&[("policies/main.kdl", policies)]);
    bot.set_variable("KEY", SECRET);
    bot
}

async fn start(servers: Value, policies: &str) -> Scenario {
    let mut bot = prepare(servers, policies).await;
    bot.launch().await;
    bot
}

/// Has the model make one call for `user`, and gives the result that the model saw.
async fn call_as(bot: &mut Scenario, user: &str, tool: &str, arguments: Value) -> String {
    let tool = tool.to_owned();
    bot.model.script(move |request| match request.last() {
        (Role::Tool, _) => Answer::text("done"),
        _ => Answer::call(&tool, arguments.clone()),
    });
    assert_has(&bot.ask(user, "go").await, "done");
    bot.model.requests().pop().unwrap().last().1.clone()
}

async fn call(bot: &mut Scenario, tool: &str, arguments: Value) -> String {
    call_as(bot, ADMIN, tool, arguments).await
}

/// The MCP tools that the model is offered for a question of `user`'s.
async fn offered(bot: &mut Scenario, user: &str) -> Vec<String> {
    echo(bot);
    bot.ask(user, "hello").await;
    let mut tools = bot.model.requests().pop().unwrap().tools;
    tools.retain(|name| name.starts_with("mcp_"));
    tools
}

/// Waits until `status` says that a server is up or down with this in its detail, and gives that.
async fn until_status(bot: &Scenario, server: &str, is_up: bool, part: &str) -> String {
    let mut detail = String::new();
    bot.until_async(&format!("{server} shows {part:?}"), async || {
        let status = bot.status().await;
        let mut parts = status["health"].as_array().unwrap().iter();
        let health = parts.find(|it| it["name"] == format!("mcp {server}"));
        detail = health.unwrap()["detail"].as_str().unwrap().to_owned();
        health.unwrap()["ok"] == is_up && detail.contains(part)
    })
    .await;
    detail
}

/// How often a scripted server has noted this.
fn events(bot: &Scenario, server: &str, event: &str) -> usize {
    let path = bot.path(&format!("state/mcp/mcp_{server}/events"));
    let noted = std::fs::read_to_string(path).unwrap_or_default();
    noted.lines().filter(|line| *line == event).count()
}
