//! A few words when Ishu is invited to a channel.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::incoming::{Ack, stored};
use super::{Slack, text_of};
use crate::engine::{Engine, Surface};
use crate::protocol::Outgoing;
use crate::store::Record;

/// By channel. It holds the event's id, so that a retry is not welcomed twice.
#[derive(PartialEq, Serialize, Deserialize)]
struct Welcomed(String);

impl Record for Welcomed {
    const KIND: &str = "welcomed";
}

impl Slack {
    pub(super) async fn welcome(&self, engine: &Arc<Engine>, payload: &Value) -> Ack {
        let (event, settings) = (&payload["event"], self.settings());
        let channel = text_of(&event["channel"]).to_owned();
        // It may have been out of sight until now.
        self.directory.channels.forget(&channel);
        let listed = settings.allow.channels.as_ref();
        let is_wanted = event["user"] == self.me.user
            && !settings.welcome.trim().is_empty()
            && listed.is_none_or(|listed| listed.iter().any(|id| id.0 == channel));
        let Some(to) = self.address_of(&channel).filter(|_| is_wanted) else {
            return Ack::Taken;
        };
        let setup = engine.setup();
        let text = setup.masker.mask(&settings.welcome).into_owned();
        let welcome = Outgoing::unasked(to, &setup.commit, text);
        let invitation = Welcomed(text_of(&payload["event_id"]).to_owned());
        let sent = engine.transact(move |ledger| {
            if ledger.get::<Welcomed>(&channel)?.as_ref() == Some(&invitation) {
                return Ok(());
            }
            ledger.put(&channel, &invitation)?;
            ledger.send(welcome)
        });
        stored(sent.await)
    }
}
