//! The `slack` section of `ishu.yaml`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clients::slack::SlackClient;
use crate::source::{HttpUrl, Node, Period, Problems, Secret, is_placeholder};

const MOST_PROMPTS: usize = 4;
const LONGEST_NAME: usize = 35;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SlackSettings {
    /// The bot token, which begins `xoxb-`.
    pub bot_token: Secret,
    /// The app-level token, which begins `xapp-`. It turns Socket Mode on.
    app_token: Option<Secret>,
    /// The app's signing secret. It turns `/slack/events` on.
    signing_secret: Option<Secret>,
    /// For the manifest, without Socket Mode: the public address of `/slack/events`.
    pub url: Option<HttpUrl>,
    /// A person's token, which begins `xoxp-`, for searches where Slack gives no action token.
    user_token: Option<Secret>,
    /// By default, `https://slack.com/api/`.
    #[serde(default = "slack_api")]
    pub api_url: HttpUrl,
    /// The app's name in the manifest. By default, `Ishu`.
    #[serde(default = "ishu")]
    pub name: String,
    #[serde(default)]
    pub trigger: Trigger,
    #[serde(default)]
    pub allow: AllowLists,
    /// How long a socket may stay silent, though pinged, before it is replaced. By default, `30s`.
    #[serde(default = "half_a_minute")]
    pub timeout: Period,
    /// Whether the app has Slack's assistant panel, status and streams. By default it has.
    #[serde(default = "on")]
    pub assistant: bool,
    /// Up to four questions that the panel suggests.
    #[serde(default)]
    pub prompts: Vec<SuggestedPrompt>,
    /// How long a turn runs before its progress is shown. By default, `3s`.
    #[serde(default = "three_seconds")]
    pub stream_after: Period,
    /// What the message shortcut asks.
    #[serde(default = "explain")]
    pub shortcut: String,
    /// What Ishu says when it is invited to a channel, in Markdown. Empty text is no welcome.
    #[serde(default = "welcome")]
    pub welcome: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuggestedPrompt {
    title: String,
    message: String,
}

/// What Ishu answers outside a direct message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// Mentions, group DMs, and follow-ups in threads that it has joined.
    #[default]
    Thread,
    /// Only mentions.
    Mention,
}

/// Each list that is present narrows who is answered. Tiers still apply.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AllowLists {
    /// Workspace ids, such as `T0123456789`.
    pub teams: Option<Vec<SlackId>>,
    /// Channel ids, such as `C0123456789`. Direct messages are not affected.
    pub channels: Option<Vec<SlackId>>,
    /// User ids, such as `U0123456789`.
    pub users: Option<Vec<SlackId>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct SlackId(pub String);

impl TryFrom<String> for SlackId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let id = text.trim_prefix("slack:");
        let is_id = |letter: u8| letter.is_ascii_uppercase() || letter.is_ascii_digit();
        if is_placeholder(id) || (id.len() > 1 && id.bytes().all(is_id)) {
            return Ok(Self(id.to_owned()));
        }
        Err(format!(
            "`{text}` is not a Slack id; write one such as `C0123456789` (`ishu slack channels` and `/ishu whoami` show them)"
        ))
    }
}

impl SlackSettings {
    pub fn bot_client(&self, http: &reqwest::Client) -> SlackClient {
        SlackClient::new(http, &self.api_url, &self.bot_token)
    }

    /// Nothing in HTTP mode.
    pub(super) fn app_client(&self, http: &reqwest::Client) -> Option<SlackClient> {
        given(&self.app_token).map(|token| SlackClient::new(http, &self.api_url, token))
    }

    pub(super) fn has_socket(&self) -> bool {
        given(&self.app_token).is_some()
    }

    pub fn signing_secret(&self) -> Option<&Secret> {
        given(&self.signing_secret)
    }

    pub(super) fn user_token(&self) -> Option<&Secret> {
        given(&self.user_token)
    }

    /// `section` is where they are written.
    pub fn check(&self, section: &Node, problems: &mut Problems) {
        if !self.has_socket() && self.signing_secret().is_none() {
            let problem = section.error("Slack has no way to reach Ishu");
            problems.push(
                problem.help("add `app_token` for Socket Mode, or `signing_secret` for HTTP mode"),
            );
        }
        let tokens = [
            ("bot_token", Some(&self.bot_token), "xoxb-", "xapp-"),
            ("app_token", self.app_token.as_ref(), "xapp-", "xoxb-"),
        ];
        for (key, token, start, other) in tokens {
            let token = token.map_or("", Secret::expose);
            let fault = match token {
                _ if token.starts_with(other) => "the bot token and the app token are swapped",
                _ if token.starts_with(['“', '”', '‘', '’']) => {
                    "this token is in curly quotes"
                }
                _ => continue,
            };
            let help = format!("`{key}` begins `{start}`");
            problems.push(section.at(key).error(fault).help(help));
        }
        if self.prompts.len() > MOST_PROMPTS {
            problems.push(
                section
                    .at("prompts")
                    .error(format!("Slack shows at most {MOST_PROMPTS} prompts")),
            );
        }
        for (prompt, node) in self.prompts.iter().zip(section.at("prompts").items()) {
            if prompt.title.trim().is_empty() || prompt.message.trim().is_empty() {
                problems.push(node.error("a prompt needs a `title` and a `message`"));
            }
        }
        if !(1..=LONGEST_NAME).contains(&self.name.trim().chars().count()) {
            problems.push(
                section
                    .at("name")
                    .error(format!("an app's name has 1 to {LONGEST_NAME} characters")),
            );
        }
    }

    /// Whether a socket opened for `other` serves these settings too.
    pub(super) fn is_same_app(&self, other: &Self) -> bool {
        self.bot_token == other.bot_token
            && self.app_token == other.app_token
            && self.api_url == other.api_url
    }
}

/// `${NAME:-}` gives an empty value, with which anyone could sign.
fn given(secret: &Option<Secret>) -> Option<&Secret> {
    secret
        .as_ref()
        .filter(|secret| !secret.expose().trim().is_empty())
}

fn on() -> bool {
    true
}

fn three_seconds() -> Period {
    Period::seconds(3)
}

fn explain() -> String {
    "What does this message mean, and what should I do about it?".to_owned()
}

fn welcome() -> String {
    "Hello. Mention me with a question, or under an alert, and I will answer in the thread. `/ishu help` shows what I can do for you.".to_owned()
}

fn slack_api() -> HttpUrl {
    HttpUrl::fixed("https://slack.com/api/")
}

fn ishu() -> String {
    "Ishu".to_owned()
}

fn half_a_minute() -> Period {
    Period::seconds(30)
}
