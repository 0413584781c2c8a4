//! Seeing what Ishu did: traces, the audit log, metrics, logs and the admin pages.

mod access;
mod browser;
mod command_line;
mod contents;
mod metrics;
mod store;
mod view_trace;

use std::time::Duration;

use reqwest::{RequestBuilder, redirect};
use serde_json::{Value, json};

use crate::support::fake_model::{Answer, Role};
use crate::support::fake_slack::*;
use crate::support::program::{assert_has, assert_lacks};
use crate::support::scenario::Scenario;
use crate::support::web_server::{WebServer, text};

const ALERTS_TOKEN: &str = "2f6c1d0e-webhook-token";
const DISK: &str = "/var is 97% full\n41G  /var/log/journal\n2.1G /var/lib/docker";
const FREED: &str = "Freed 37G of archived journals. /var is 24% full";
const DIAGNOSIS: &str = "The journal takes 41 GB of /var on web-1. Shall I vacuum it?";

/// A bot with a tool that reads, one that writes, a job and alerts.
struct Team {
    bot: Scenario,
    server: WebServer,
}

impl Team {
    /// Every text that comes from outside ends with `extra`.
    async fn start(patch: Value, extra: &'static str) -> Self {
        let server = WebServer::start(move |seen| {
            let said = if seen.method == "GET" { DISK } else { FREED };
            text(200, &[], format!("{said}{extra}"))
        })
        .await;
        let url = format!("{}/disks?host={{{{ host }}}}", server.url);
        let tool =
            |method| json!({"kind": "http", "method": method, "url": url, "params": {"host": {}}});
        let mut bot = Scenario::prepare(json!({
            "tools": {"disk_usage": tool("GET"), "vacuum_journal": tool("POST")},
            "tiers": {"basic": {"tools": ["disk_usage"]}},
            "alerts": {"token": ALERTS_TOKEN, "channel": GENERAL, "debounce": "1ms"},
            "schedules": {"check-disks": {
                "description": format!("Look at each disk{extra}"),
                "every": "6h",
                "channel": GENERAL,
                "steps": {"use": {"tool": "disk_usage", "with": {"host": "db-1"}}},
                "reply": "{{ steps.use }}",
            }},
        }))
        .await;
        bot.push_config(patch);
        bot.slack.end_names_with(extra);
        bot.model.script(move |request| {
            let (role, said) = request.last();
            // What is recalled comes first, and ends at an empty line.
            let said = match said.starts_with("Recalled") {
                true => said.split_once("\n\n").unwrap().1,
                false => said,
            };
            let call = |tool| Answer::call(tool, json!({"host": format!("web-1{extra}")}));
            let answer = match role {
                Role::User if said.contains("filling up") => call("disk_usage"),
                Role::User if said.contains("Vacuum") => call("vacuum_journal"),
                _ => Answer::text(format!("{DIAGNOSIS}{extra}")),
            };
            answer.after(Duration::from_millis(40))
        });
        bot.launch().await;
        Self { bot, server }
    }

    /// Gives the answer to a question that takes one tool call.
    async fn diagnose(&mut self, user: &str, channel: &str, extra: &str) -> BotMessage {
        let question = format!("Why is the disk filling up?{extra}");
        self.bot.slack.mention(user, channel, None, &question);
        self.bot.next_message().await
    }

    async fn request_a_write(&mut self) -> BotMessage {
        let question = "Vacuum the journal on web-1";
        self.bot.slack.mention(ADMIN, GENERAL, None, question);
        self.bot.next_message().await
    }

    async fn slash(&mut self, user: &str, channel: &str, text: &str) -> String {
        self.bot.slack.slash(user, channel, "/ishu", text);
        self.bot.next_message().await.visible_text()
    }

    fn writes(&self) -> usize {
        let seen = self.server.seen();
        seen.iter().filter(|seen| seen.method == "POST").count()
    }

    async fn link(&self, flags: &[&str]) -> String {
        let ran = self.bot.cli(&[&["admin", "link"], flags].concat()).await;
        ran.text().trim().to_owned()
    }

    /// Gives the cookie.
    async fn sign_in(&self, flags: &[&str]) -> String {
        let response = get(&self.link(flags).await).send().await.unwrap();
        let cookie = response.headers()["set-cookie"].to_str().unwrap();
        cookie.split(';').next().unwrap().to_owned()
    }

    async fn page(&self, cookie: &str, path: &str) -> (u16, String) {
        fetch(get(&self.bot.url(path)).header("cookie", cookie)).await
    }
}

/// An entry of `models` for the fake one.
fn model(name: &str, takes_images: bool) -> Value {
    json!({"api": "openai-chat", "base_url": "${MODEL_BASE_URL}", "api_key": "${OPENAI_API_KEY}",
        "model": name, "retries": 0, "images": takes_images})
}

fn turn_of(message: &BotMessage) -> &str {
    let label = &message.metadata["event_payload"];
    label["request"].as_str().unwrap()
}

fn http() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.redirect(redirect::Policy::none()).build().unwrap()
}

fn get(url: &str) -> RequestBuilder {
    http().get(url)
}

async fn fetch(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}
