//! The `models` section of `ishu.yaml`. A provider's quirks are declared here, never guessed
//! from its host or a model's name.

use std::num::{NonZeroU32, NonZeroU64};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::source::{HttpUrl, Period, Secret, is_placeholder};

pub(super) const DEFAULT_CONTEXT_TOKENS: u64 = 100_000;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelsSettings {
    /// The models that answer, tried in order.
    pub main: Vec<ModelSettings>,
    /// Cheaper models for small talk, titles and summaries, tried in order.
    pub small: Vec<ModelSettings>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    /// The wire format that the server speaks.
    pub api: Api,
    /// The model's id. On Azure, the deployment's name.
    pub model: String,
    /// Where the API is, usually ending in `/v1`. By default, OpenAI's or Anthropic's.
    pub base_url: Option<HttpUrl>,
    /// Leave it out for a server that needs none.
    pub api_key: Option<Secret>,
    /// Leaves the entry out unless this is empty, as in `${OTHER_SERVER:-}`.
    #[serde(default)]
    pub unless: String,
    /// How many tokens of input to plan for. By default, 100000.
    pub context_tokens: Option<NonZeroU64>,
    /// The most tokens in a reply, reasoning included. By default the server decides; for
    /// `anthropic`, 16000.
    pub max_output_tokens: Option<NonZeroU64>,
    /// Whether it is sent screenshots. By default it is, unless `api` is `openai-chat`.
    pub images: Option<bool>,
    /// How hard the model reasons, in the provider's words, such as `low` or `high`.
    pub effort: Option<String>,
    /// For `openai-chat`: the field that carries `max_output_tokens`.
    #[serde(default)]
    pub token_limit_field: TokenLimitField,
    /// For `openai-chat`: the field in which earlier reasoning is sent back.
    #[serde(default)]
    pub reasoning_echo: ReasoningEcho,
    /// For `anthropic`: the `anthropic-version` header. By default, `2026-10-21`.
    pub anthropic_version: Option<String>,
    /// A header that carries a stable key for each thread, such as `x-session-affinity`.
    pub session_header: Option<HeaderName>,
    /// Headers for every request. They replace Ishu's own.
    #[serde(default)]
    pub headers: IndexMap<HeaderName, Secret>,
    /// Top-level fields for every request. They replace Ishu's own, and `null` removes one.
    #[serde(default)]
    pub extra_body: IndexMap<String, Value>,
    /// How long the server may stay silent. By default, `3m`.
    pub timeout: Option<Period>,
    /// How long one whole reply may take. By default, `20m`.
    pub deadline: Option<Period>,
    /// How often a passing failure is tried again before the next model. By default, 2.
    pub retries: Option<u8>,
    /// How long the model goes to the back of the chain after it fails. By default, `30s`.
    pub cool_down: Option<Period>,
    /// The largest response stream, in MiB. By default, 64.
    pub max_response_mib: Option<NonZeroU32>,
}

impl ModelSettings {
    /// The address that requests are posted to.
    pub fn url(&self) -> String {
        let (usual_base, path) = match self.api {
            Api::OpenaiChat => ("https://api.openai.com/v1", "chat/completions"),
            Api::OpenaiResponses => ("https://api.openai.com/v1", "responses"),
            Api::Anthropic => ("https://api.anthropic.com/v1", "messages"),
        };
        match &self.base_url {
            // Consoles show the whole address, and people paste it.
            Some(base) if ends_in(base, path) => base.as_str().to_owned(),
            Some(base) => base.join(path),
            None => HttpUrl::fixed(usual_base).join(path),
        }
    }

    pub(super) fn takes_images(&self) -> bool {
        self.images.unwrap_or(self.api != Api::OpenaiChat)
    }

    pub(super) fn window(&self) -> u64 {
        self.context_tokens
            .map_or(DEFAULT_CONTEXT_TOKENS, u64::from)
    }

    /// A key read from a file often ends in a newline, and `${KEY:-}` gives an empty one.
    pub(super) fn key(&self) -> Option<&str> {
        let key = self.api_key.as_ref()?.expose().trim();
        (!key.is_empty()).then_some(key)
    }

    pub(super) fn credentials(&self) -> impl Iterator<Item = &str> {
        let headers = self.headers.values();
        let words = headers.flat_map(|value| value.expose().split_whitespace());
        self.key().into_iter().chain(words)
    }
}

fn ends_in(url: &HttpUrl, path: &str) -> bool {
    let before_query = url.as_str().split('?').next().unwrap_or_default();
    let base = before_query.strip_suffix(path);
    base.is_some_and(|base| base.ends_with('/') && !base.ends_with("//"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// Chat Completions, which nearly every server speaks.
    OpenaiChat,
    /// Responses, which current OpenAI and Azure models need in order to call tools.
    OpenaiResponses,
    /// Anthropic Messages.
    Anthropic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenLimitField {
    #[default]
    MaxCompletionTokens,
    MaxTokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReasoningEcho {
    /// The field in which it arrived.
    #[default]
    Same,
    Reasoning,
    /// Also fills the field in for tool calls that have no reasoning.
    ReasoningContent,
    Off,
}

/// The name of an HTTP header.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct HeaderName(pub(super) String);

impl TryFrom<String> for HeaderName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if is_placeholder(&name) || name.parse::<reqwest::header::HeaderName>().is_ok() {
            return Ok(Self(name));
        }
        Err(format!(
            "`{name}` is not a header name; use letters, digits and `-`"
        ))
    }
}
