//! One line of a thread's journal. These types are the stored format.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Call, Clearance, Image, Invocation, Outcome, Reply, RequestId, Usage};

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub header: Header,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u8,
    pub time: Timestamp,
    pub turn: RequestId,
    pub commit: String,
    pub actor: String,
    pub clearance: Clearance,
}

impl Header {
    /// For a later migration to go by.
    pub const VERSION: u8 = 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Asked(Question),
    /// A routine's steps: calls that no model proposed.
    Planned {
        calls: Vec<Call>,
    },
    /// A routine's prompt with its steps' results, or a note that sends an answer back to be mended.
    Prompted {
        text: String,
    },
    Replied(Reply),
    /// A call needs the approval with this id. Other turns may come before its result.
    Waiting {
        call: String,
        approval: String,
    },
    /// A write is about to run. Without a later `Returned`, its outcome is unknown.
    Started {
        call: String,
    },
    Returned {
        call: String,
        outcome: Outcome,
    },
    /// Stands in for the entries before `keeps_from` in the model's context.
    Compacted {
        summary: String,
        keeps_from: usize,
        usage: Usage,
    },
    Finished {
        ending: Ending,
        text: String,
    },
}

/// A memory's id, and the byte that its text is shown from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recalled {
    pub memory: u32,
    pub from: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// What the person typed.
    pub text: String,
    /// The user message as the model gets it. Stored, so that later requests repeat its bytes.
    pub prompt: Option<String>,
    /// What the tier's tools add to the prompt. Kept apart, since a lower tier may not see it.
    pub briefing: Option<String>,
    /// What it was reminded of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recalled: Vec<Recalled>,
    /// That, as the model gets it. It is made anew for each turn, and never stored.
    #[serde(skip)]
    pub reminder: Option<String>,
    /// The tiers whose tools are behind its briefing and its reminder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owes_tiers: Vec<String>,
    pub message: Option<String>,
    /// The surface's id of the message that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// The prompt quotes other people or bots.
    pub third_party: bool,
    pub by_bot: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invocation: Option<Box<Invocation>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// What the asker is told of each attachment that could not be read, in Markdown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
}

/// How a person asked for a better answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Retry {
    /// The model sees nothing from before this.
    StartOver,
    /// Another answer to an earlier question. Its turn only reads.
    Regenerate,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Answered,
    /// Answered from the runbooks alone, or by a routine's `reply`.
    WithoutModel,
    /// Ended by the setting of this name.
    Limit(String),
    Stopped,
    Failed,
}

impl Ending {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Answered => "answered",
            Self::WithoutModel => "without model",
            Self::Limit(_) => "limit",
            Self::Stopped => "stopped",
            Self::Failed => "failed",
        }
    }
}

impl Body {
    pub fn question(&self) -> Option<&Question> {
        match self {
            Self::Asked(question) => Some(question),
            _ => None,
        }
    }

    /// The calls that it proposes, if it is of a kind that can.
    pub fn calls(&self) -> Option<&[Call]> {
        match self {
            Self::Planned { calls } | Self::Replied(Reply { calls, .. }) => Some(calls),
            _ => None,
        }
    }

    /// The call that it reports on.
    pub fn call(&self) -> Option<&str> {
        match self {
            Self::Waiting { call, .. } | Self::Started { call } | Self::Returned { call, .. } => {
                Some(call)
            }
            _ => None,
        }
    }

    /// About how many bytes it adds to a model's context.
    pub fn size(&self) -> usize {
        match self {
            Self::Asked(question) => {
                [&question.prompt, &question.briefing, &question.reminder]
                    .into_iter()
                    .flatten()
                    .map(String::len)
                    .sum::<usize>()
                    + question.images.len() * Image::SIZE
            }
            Self::Prompted { text } => text.len(),
            Self::Replied(reply) => reply.size(),
            Self::Returned { outcome, .. } => outcome.text.len(),
            Self::Finished { ending, text } if *ending != Ending::Answered => text.len(),
            _ => 0,
        }
    }

    /// What it cost in model tokens.
    pub fn tokens(&self) -> u64 {
        match self {
            Self::Replied(Reply { usage, .. }) | Self::Compacted { usage, .. } => usage.total(),
            _ => 0,
        }
    }
}
