//! People delete messages, and change who is in a channel and who may join it.

use serde_json::{Value, json};

use super::FakeSlack;
use super::directory::{ADMIN, BOT, Channel, Kind, OTHER_TEAM, OUTSIDER};

impl FakeSlack {
    /// A first message that has replies is left as a tombstone.
    pub fn delete(&self, channel: &str, ts: &str) {
        let mut workspace = self.workspace.lock();
        let position = workspace.position(channel, ts).unwrap();
        let mut replies = workspace.messages.iter().filter(|it| it.ts != ts);
        if replies.any(|reply| reply.root() == ts) {
            let tombstone = json!({"subtype": "tombstone", "text": "This message was deleted."});
            workspace.edit(position, tombstone);
        } else {
            workspace.delete(position);
        }
    }

    /// Adds a member, and sends no event.
    pub fn add_member(&self, channel: &str, user: &str) {
        self.change_channel(channel, |it| it.members.push(user.to_owned()));
    }

    pub fn make_private(&self, channel: &str) {
        self.change_channel(channel, |it| it.kind = Kind::Private);
        self.event(conversion(channel, "private", "group"));
    }

    /// It turns private with Ishu outside, so no event tells of it.
    pub fn hide(&self, channel: &str) {
        self.change_channel(channel, |it| {
            it.kind = Kind::Private;
            it.members.retain(|member| member != BOT);
        });
    }

    pub fn make_public(&self, channel: &str) {
        self.change_channel(channel, |it| it.kind = Kind::Public);
        self.event(conversion(channel, "public", "channel"));
    }

    pub fn share_with_outsiders(&self, channel: &str) {
        self.add_member(channel, OUTSIDER);
        self.event(
            json!({"type": "channel_shared", "channel": channel, "connected_team_id": OTHER_TEAM}),
        );
    }

    fn change_channel(&self, id: &str, change: impl FnOnce(&mut Channel)) {
        let mut workspace = self.workspace.lock();
        change(
            workspace
                .channels
                .iter_mut()
                .find(|it| it.id == id)
                .unwrap(),
        );
    }
}

fn conversion(channel: &str, to: &str, channel_type: &str) -> Value {
    json!({
        "type": "message",
        "subtype": format!("channel_convert_to_{to}"),
        "user": ADMIN,
        "text": format!("made this channel *{to}*."),
        "channel": channel,
        "channel_type": channel_type,
    })
}
