//! A conversation with a model, in no provider's format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User(String),
    /// One that a person sent. `base64` is empty where it is not to be shown.
    Image {
        image: Image,
        base64: String,
    },
    Assistant(Reply),
    /// The result of one call. Every call of a reply has one, directly after that reply.
    Result {
        call: String,
        text: String,
        is_error: bool,
    },
}

/// Its bytes are kept apart from the journal, and for a few days only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub handle: String,
}

impl Image {
    /// The bytes of text that take about as much of a model's context.
    pub const SIZE: usize = 5000;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// The model ran out of output tokens. Such a reply has no calls.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_short: bool,
    pub usage: Usage,
    /// The configured name of the model that wrote it.
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw: Option<Raw>,
}

impl Reply {
    /// About how many bytes it adds to a model's context.
    pub fn size(&self) -> usize {
        let calls = self.calls.iter().map(|call| call.arguments.len());
        self.text.len() + calls.sum::<usize>()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// Unique within its reply. Providers may reuse an id in a later one.
    pub id: String,
    pub tool: String,
    /// As the model wrote them, so possibly not JSON.
    pub arguments: String,
}

/// Provider data that has to be echoed, such as reasoning and its signatures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Raw {
    /// Identifies who may be sent it again: the endpoint, the model and any prefix it is bound to.
    pub origin: String,
    pub data: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// All input tokens, cached ones included.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

/// How a call ended, and what the model is shown of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub text: String,
    /// The text came from outside the config repository, so it may hold anything.
    pub third_party: bool,
    /// How long it ran, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub millis: Option<u64>,
    /// The text may not be stored, so it lasts as long as its turn runs. The store has a placeholder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fleeting: bool,
}

impl Outcome {
    /// An outcome in Ishu's own words.
    pub fn own(status: Status, text: impl Into<String>) -> Self {
        Self {
            status,
            text: text.into(),
            third_party: false,
            millis: None,
            is_fleeting: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    Failed,
    /// The gate did not let it run.
    Refused,
    /// It began, and nobody knows whether it took effect. It is never run again.
    Unknown,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Refused => "refused",
            Self::Unknown => "unknown",
        }
    }
}

impl Message {
    /// About how many bytes of a request it takes.
    pub fn size(&self) -> usize {
        match self {
            Self::User(text) | Self::Result { text, .. } => text.len(),
            Self::Image { .. } => Image::SIZE,
            Self::Assistant(reply) => reply.size(),
        }
    }
}
