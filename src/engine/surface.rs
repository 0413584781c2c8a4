//! What the engine needs from a place where people talk.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::protocol::{Address, Attachment, Audience, Event, Outgoing, Person, Quoted, Request};
use crate::store::{Claim, Opened};

#[async_trait]
pub trait Surface: Send + Sync {
    /// Who the sender is now, which of `groups` they are in, and who can hear the answer.
    async fn introduce(
        &self,
        request: &Request,
        groups: &[&str],
    ) -> Result<(Person, Audience), Unwelcome>;

    /// Whether anyone in the world can read along. A turn there has its tier's public form.
    fn is_public(&self, _audience: &Audience) -> bool {
        false
    }

    /// Who can hear what a routine posts there.
    async fn audience(&self, to: &Address) -> Audience {
        Audience {
            place: format!("{}:{}", to.surface, to.channel),
            ..Audience::default()
        }
    }

    /// What others said in the request's thread before it, and after the message `after`.
    async fn earlier(&self, _request: &Request, _after: Option<&str>) -> Vec<Quoted> {
        Vec::new()
    }

    /// Fills in what its message left out about an attachment. An error is for the asker.
    async fn describe(&self, _file: &mut Attachment) -> Result<(), String> {
        Ok(())
    }

    /// It may stop once it has more than `most` bytes.
    async fn download(&self, _file: &Attachment, _most: usize) -> Result<Vec<u8>, String> {
        Err("files cannot be fetched from here".to_owned())
    }

    /// A channel, as people and tools know it.
    async fn name_of(&self, channel: &str) -> String {
        channel.to_owned()
    }

    /// Whether the asker waits on the line, and so has to hear of every ending.
    fn is_live(&self) -> bool {
        false
    }

    /// A turn has been let in, and events about it follow.
    fn watch(self: Arc<Self>, _claim: &Arc<Claim>) {}

    /// Its messages have had their first attempt. It `waits` if it goes on after an approval.
    fn unwatch(self: Arc<Self>, _request: &Request, _waits: bool) {}

    /// Whether anyone would see this request's `show`n events.
    fn is_watched(&self, _request: &Request) -> bool {
        self.is_live()
    }

    fn show(&self, _request: &Request, _event: Event) {}

    /// Whether it shows markup as blocks, and can deliver `Event::Revised`.
    fn has_living_messages(&self) -> bool {
        false
    }

    /// Whether the asker has left for good, so that nobody is there to see the turn.
    fn is_abandoned(&self, _request: &Request) -> bool {
        false
    }

    /// Whether it honours `Address::only_for`.
    fn can_answer_alone(&self) -> bool {
        true
    }

    /// Whether anyone could answer a request for approval.
    fn can_ask(&self, _request: &Request) -> bool {
        true
    }

    /// The ids of the people whom these members stand for, as far as they can be listed.
    async fn people(&self, _members: &[&str]) -> Vec<String> {
        Vec::new()
    }

    /// The ids of the people who can see the request's thread.
    async fn present(&self, _request: &Request) -> Vec<String> {
        Vec::new()
    }

    /// Where a person or a channel is reached, away from any thread.
    fn address_of(&self, _place: &str) -> Option<Address> {
        None
    }

    /// Where a person can read this thread. It asks nobody.
    fn link(&self, _to: &Address) -> Option<String> {
        None
    }

    /// With `look_first`, an earlier attempt may have arrived, and must not be doubled.
    async fn deliver(&self, outgoing: &Outgoing, look_first: bool) -> Delivery;
}

/// Why a sender gets no turn. The text is for them.
#[derive(Clone, Debug)]
pub enum Unwelcome {
    Refused(String),
    /// The surface could not say who they are.
    Unidentified(String),
}

#[derive(Debug)]
pub enum Delivery {
    Delivered,
    /// It was addressed to an anchor with no thread yet, and has begun one.
    Opened(Opened),
    /// It did not arrive, and may after this wait.
    Retry(Duration, String),
    /// It may have arrived.
    Unknown(String),
    /// It never will.
    Rejected(String),
}

impl Delivery {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Delivered | Self::Opened(_) => "delivered",
            Self::Retry(..) => "retry",
            Self::Unknown(_) => "unknown",
            Self::Rejected(_) => "rejected",
        }
    }
}
