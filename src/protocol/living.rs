//! A message with markup lives on after it is posted. `message` is always its outbox key.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What a person does with one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gesture {
    /// The words on one of its buttons, which the person did not write.
    FollowUp {
        text: String,
    },
    Vote {
        message: String,
        poll: String,
        option: usize,
        /// When they clicked, since clicks can overtake each other.
        at: Timestamp,
    },
    /// Runs its reads again. With neither a new text nor an instruction, that is all.
    Revise {
        message: String,
        text: Option<String>,
        instruction: Option<String>,
    },
    Share {
        message: String,
        channel: String,
    },
}

/// All that one shows now. It is empty in the outbox, and is filled in as it is sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Revised {
    pub text: String,
    /// Who last changed it, and when.
    pub caption: String,
    /// The votes for each option, by poll.
    pub tallies: BTreeMap<String, Vec<u64>>,
    /// It was not posted before then.
    pub since: Timestamp,
    /// It begins a thread of its own, and is posted if it is not there.
    pub stands_alone: bool,
    /// The turn that last changed it.
    #[serde(default)]
    pub turn: super::RequestId,
    /// That turn ran a routine, which made all of it.
    #[serde(default)]
    pub is_run: bool,
}

impl Gesture {
    pub fn takes_a_turn(&self) -> bool {
        matches!(self, Self::FollowUp { .. } | Self::Revise { .. })
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::FollowUp { text } => vec![text],
            Self::Revise {
                text, instruction, ..
            } => text.iter_mut().chain(instruction).collect(),
            Self::Vote { .. } | Self::Share { .. } => Vec::new(),
        }
    }
}
