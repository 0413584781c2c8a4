//! Real-Time Search, or else a channel's history.
//!
//! A result is given only if it is from this very channel, or it is public and the asker is a full
//! member in a place that is known to have no outsiders.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NAME, Slack, moment, reading, text_of};
use crate::clients::slack::SlackError;
use crate::protocol::{CallContext, Reach, Standing, ToolError};
use crate::tools::compact::cut;

pub const SEARCH_SLACK: &str = "search_slack";
const METHOD: &str = "assistant.search.context";
const MOST_RESULTS: usize = 20;
const LONGEST_RESULT: usize = 600;
const HISTORY_PAGES: usize = 3;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    query: String,
    #[serde(default)]
    kind: Kind,
    /// An id
    channel: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Messages,
    Files,
    Channels,
    Users,
}

impl Search {
    /// Slack's markup for a channel reaches the model as `#C123`.
    fn channel(&self) -> Option<&str> {
        let id = self.channel.as_deref()?.trim_start_matches('#');
        (!id.is_empty()).then_some(id)
    }
}

impl Kind {
    /// Its name, and the fields of a result that are worth reading.
    fn shape(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Messages => ("messages", &["channel_name", "author_name", "content"]),
            Self::Files => ("files", &["title", "file_type", "author_name", "content"]),
            Self::Channels => ("channels", &["name", "topic", "purpose"]),
            Self::Users => ("users", &["full_name", "title", "user_id"]),
        }
    }
}

struct Asker<'a> {
    user: &'a str,
    here: &'a str,
    sees_public: bool,
}

impl Slack {
    pub async fn search(
        &self,
        search: &Search,
        context: &CallContext,
    ) -> Result<String, ToolError> {
        let asker = self.asker(context).await?;
        let named = search.channel();
        let channel = named.unwrap_or(asker.here);
        if !self.may_quote(&asker, channel).await {
            return Err(ToolError::failed(
                "That is not the id of a channel that may be quoted here.",
            ));
        }
        // Slack's search covers neither private channels nor an empty query.
        let is_searchable =
            !search.query.trim().is_empty() && (named.is_none() || self.is_open(channel).await);
        let mut cause = "it does not cover this".to_owned();
        if asker.sees_public && is_searchable {
            match self.real_time(search, &asker).await {
                Ok(public) => {
                    let private = self.in_private_here(search, asker.here).await;
                    let private = private.map_err(ToolError::failed)?;
                    return Ok(listing([public, private].concat()));
                }
                Err(error) => cause = error.to_string(),
            }
        }
        let note = format!("Slack's search was not used ({cause})");
        if search.kind != Kind::Messages {
            return Err(ToolError::Failed(format!(
                "{note}. Only messages can be found without it."
            )));
        }
        let lines = self
            .in_history(&search.query, channel)
            .await
            .map_err(ToolError::failed)?;
        Ok(format!(
            "{note}, so this is from the latest messages of {channel}, without thread replies.\n{}",
            listing(lines)
        ))
    }

    async fn asker<'a>(&self, context: &'a CallContext) -> Result<Asker<'a>, ToolError> {
        if context.reply_to.surface != NAME {
            return Err(ToolError::failed("Slack can be searched only from Slack."));
        }
        let user = context.sender.strip_prefix("slack:");
        let is_member = match user {
            Some(id) => {
                self.user(id).await.map_err(ToolError::failed)?.standing == Standing::Member
            }
            // A schedule or an alert.
            None => true,
        };
        Ok(Asker {
            user: user.unwrap_or_default(),
            here: &context.reply_to.channel,
            sees_public: is_member && context.clearance.audience.reach.is_internal(),
        })
    }

    async fn may_quote(&self, asker: &Asker<'_>, channel: &str) -> bool {
        channel == asker.here || (asker.sees_public && self.is_open(channel).await)
    }

    /// Whether every full member can read it.
    pub(super) async fn is_open(&self, channel: &str) -> bool {
        self.channel(channel).await.audience(channel).reach == Reach::Workspace
    }

    async fn real_time(
        &self,
        search: &Search,
        asker: &Asker<'_>,
    ) -> Result<Vec<String>, SlackError> {
        let (kind, fields) = search.kind.shape();
        let query = match search.channel() {
            Some(channel) => format!("{} in:<#{channel}>", search.query),
            None => search.query.clone(),
        };
        let mut arguments = json!({
            "query": query,
            "content_types": kind,
            "channel_types": "public_channel",
            "include_bots": true,
            "limit": MOST_RESULTS,
        });
        let mut found = Err(SlackError::Unknown(
            "it needs a mention, a direct message or `slack.user_token`".to_owned(),
        ));
        if let Some(token) = self.action_tokens.of(asker.user, asker.here) {
            arguments["action_token"] = token.into();
            found = self.client.try_write(METHOD, &arguments).await;
        }
        let settings = self.settings();
        let borrowed = settings.user_token().filter(|_| found.is_err());
        if let Some(token) = borrowed {
            arguments["action_token"] = Value::Null;
            let user = self.client.with_token(token);
            found = user.try_write(METHOD, &arguments).await;
        }
        let (found, mut lines) = (found?, Vec::new());
        let results = found["results"][kind].as_array().into_iter().flatten();
        for result in results.take(MOST_RESULTS) {
            if self
                .may_show(search.kind, result, asker, borrowed.is_some())
                .await
            {
                let parts = fields.iter().map(|field| text_of(&result[*field]));
                let text = parts
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join(" | ");
                lines.push(line(
                    &result["message_ts"],
                    &reading::plain(&text),
                    text_of(&result["permalink"]),
                ));
            }
        }
        Ok(lines)
    }

    /// A `borrowed` token sees all that its owner does, so Slack's own filter is not relied on.
    async fn may_show(
        &self,
        kind: Kind,
        result: &Value,
        asker: &Asker<'_>,
        borrowed: bool,
    ) -> bool {
        match kind {
            Kind::Messages => self.may_quote(asker, text_of(&result["channel_id"])).await,
            Kind::Channels if borrowed => {
                let id = text_of(&result["permalink"]).rsplit('/').next();
                self.may_quote(asker, id.unwrap_or_default()).await
            }
            Kind::Files if borrowed => {
                let file = self
                    .decorate("files.info", &json!({"file": result["file_id"]}))
                    .await;
                file.is_some_and(|found| found["file"]["is_public"] == true)
            }
            _ => true,
        }
    }

    /// What Slack's search leaves out of the asker's own channel. The model does not know its id.
    async fn in_private_here(
        &self,
        search: &Search,
        here: &str,
    ) -> Result<Vec<String>, SlackError> {
        let is_wanted = search.kind == Kind::Messages && search.channel().is_none();
        if !is_wanted || self.is_open(here).await || self.channel(here).await.is_dm {
            return Ok(Vec::new());
        }
        self.in_history(&search.query, here).await
    }

    /// The messages with the most of the query's words first, and of those the newest.
    async fn in_history(&self, query: &str, channel: &str) -> Result<Vec<String>, SlackError> {
        let arguments = json!({"channel": channel});
        let messages = self
            .client
            .pages(
                "conversations.history",
                arguments,
                "messages",
                HISTORY_PAGES,
            )
            .await?;
        let query = query.to_lowercase();
        let words = query.split(|letter: char| !letter.is_alphanumeric());
        let words: Vec<&str> = words.filter(|word| word.len() > 1).collect();
        let mut matches = Vec::new();
        for message in &messages {
            let text = reading::everything(message);
            let lowercase = text.to_lowercase();
            let shared = words
                .iter()
                .filter(|word| lowercase.contains(**word))
                .count();
            if shared > 0 || words.is_empty() {
                matches.push((shared, message, text));
            }
        }
        matches.sort_by_key(|(shared, ..)| std::cmp::Reverse(*shared));
        matches.truncate(MOST_RESULTS);
        let mut lines = Vec::new();
        for (_, message, text) in matches {
            let text = format!("{} | {text}", self.author(message, true).await);
            lines.push(line(
                &message["ts"],
                &text,
                &self.link_to(channel, message["ts"].as_str()),
            ));
        }
        Ok(lines)
    }
}

fn line(ts: &Value, text: &str, link: &str) -> String {
    let time = moment(text_of(ts));
    let time = time.map(|time| time.strftime("%F %R UTC | ").to_string());
    format!(
        "- {}{} {link}",
        time.unwrap_or_default(),
        cut(&text.replace('\n', " "), LONGEST_RESULT)
    )
}

fn listing(lines: Vec<String>) -> String {
    match lines.is_empty() {
        true => "Nothing was found.".to_owned(),
        false => lines.join("\n"),
    }
}
