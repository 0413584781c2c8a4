//! Asks a language model, in whichever wire format it speaks.
//!
//! A [`Chain`] decides which model to ask and when to ask again. An endpoint makes one call. Each
//! format writes a request from the same tidied history, and reads its stream into the same draft.
//!
//! Nothing here knows what a tool does or who is asking.

mod anthropic;
mod chain;
mod chat;
mod draft;
mod endpoint;
mod failure;
mod format;
mod history;
mod responses;
mod settings;
mod sse;

pub use chain::Chain;
pub use failure::retry_after;
pub use settings::{ModelSettings, ModelsSettings};

use crate::protocol::{Message, ToolSpec};

#[derive(Clone, Copy, Debug)]
pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
    /// The same for every request of a thread. Providers see only a hash of it.
    pub cache_key: &'a str,
    /// False if it holds text that may not be stored.
    pub may_be_logged: bool,
}

impl Prompt<'_> {
    /// Its messages with no image shown, if any is.
    fn without_images(&self) -> Option<Vec<Message>> {
        let is_shown = |message: &Message| matches!(message, Message::Image { base64, .. } if !base64.is_empty());
        let hidden = |message: &Message| match message {
            Message::Image { image, .. } => Message::Image {
                image: image.clone(),
                base64: String::new(),
            },
            other => other.clone(),
        };
        self.messages
            .iter()
            .any(is_shown)
            .then(|| self.messages.iter().map(hidden).collect())
    }

    fn rough_tokens(&self) -> u64 {
        let tool = |tool: &ToolSpec| tool.description.len() + tool.parameters.to_string().len();
        let tools: usize = self.tools.iter().map(tool).sum();
        let messages: usize = self.messages.iter().map(Message::size).sum();
        draft::rough_tokens(self.system.len() + tools + messages)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("the conversation is too long for the model")]
    TooLong,
    /// Names each model and why it gave no answer.
    #[error("{0}")]
    Unavailable(String),
}
