//! Who and what the workspace holds when it starts.

use serde_json::{Value, json};

use super::{owned, with};

pub const BOT_TOKEN: &str = "xoxb-fake-bot-token-for-tests";
pub const APP_TOKEN: &str = "xapp-fake-app-token-for-tests";
pub const USER_TOKEN: &str = "xoxp-fake-user-token-for-tests";
pub const SIGNING_SECRET: &str = "fake-signing-secret-for-tests";
pub const TEAM: &str = "T0HOMETEAM";
pub const OTHER_TEAM: &str = "T0PARTNER1";
pub const APP: &str = "A0ISHUAPP1";

/// Ishu's user id.
pub const BOT: &str = "U0ISHUBOT1";
pub const BOT_ID: &str = "B0ISHUBOT1";
/// A monitoring bot's user id.
pub const OTHER_BOT: &str = "U0MONITOR1";
pub const OTHER_BOT_ID: &str = "B0MONITOR1";
pub const MEMBER: &str = "U0MEMBER01";
pub const OTHER_MEMBER: &str = "U0MEMBER02";
pub const ADMIN: &str = "U0ADMIN001";
pub const GUEST: &str = "U0GUEST001";
/// From [`OTHER_TEAM`], and in [`SHARED`] alone.
pub const OUTSIDER: &str = "U0OUTSIDE1";

/// Public, with everyone but the outsider.
pub const GENERAL: &str = "C0GENERAL1";
/// The member, the admin and Ishu. Like a real one, its id does not show that it is private.
pub const PRIVATE: &str = "C0PRIVATE1";
/// Slack Connect, with everyone.
pub const SHARED: &str = "C0SHARED01";
/// Both members, the admin and Ishu.
pub const GROUP_DM: &str = "C0GROUPDM1";
/// Public, and Ishu is not in it.
pub const UNJOINED: &str = "C0UNJOINED";

/// What the bot token is granted at first.
pub const SCOPES: &[&str] = &[
    "app_mentions:read",
    "assistant:write",
    "channels:history",
    "channels:read",
    "chat:write",
    "commands",
    "files:read",
    "files:write",
    "groups:history",
    "groups:read",
    "im:history",
    "im:read",
    "im:write",
    "lists:read",
    "mpim:history",
    "mpim:read",
    "pins:read",
    "reactions:read",
    "reactions:write",
    "search:read.files",
    "search:read.public",
    "search:read.users",
    "usergroups:read",
    "users:read",
];

const USERS: [(&str, &str); 7] = [
    (BOT, "ishu"),
    (OTHER_BOT, "monitor"),
    (MEMBER, "member"),
    (OTHER_MEMBER, "other-member"),
    (ADMIN, "admin"),
    (GUEST, "guest"),
    (OUTSIDER, "outsider"),
];

pub(super) fn name_of(user: &str) -> Option<&'static str> {
    let named = USERS.iter().find(|(id, _)| *id == user).map(|user| user.1);
    named.or(user
        .starts_with(super::keepsakes::CROWD)
        .then_some("someone"))
}

pub(super) fn team_of(user: &str) -> &'static str {
    if user == OUTSIDER { OTHER_TEAM } else { TEAM }
}

pub(super) fn bot_id_of(user: &str) -> Option<&'static str> {
    match user {
        BOT => Some(BOT_ID),
        OTHER_BOT => Some(OTHER_BOT_ID),
        _ => None,
    }
}

/// The fields that say who wrote a message.
pub(super) fn author(user: &str) -> Value {
    let profile = bot_id_of(user).map(|id| json!({"id": id, "name": name_of(user)}));
    with(
        json!({"user": user, "team": team_of(user)}),
        json!({
            "bot_id": bot_id_of(user),
            "bot_profile": profile,
            "app_id": (user == BOT).then_some(APP),
        }),
    )
}

pub(super) fn user_object(user: &str, name_ending: &str) -> Option<Value> {
    let name = name_of(user)?;
    let profile = json!({"display_name": format!("{name}{name_ending}"), "real_name": name});
    let known_to_all = json!({
        "id": user,
        "team_id": team_of(user),
        "name": name,
        "profile": with(profile, json!({"bot_id": bot_id_of(user)})),
        "is_bot": bot_id_of(user).is_some(),
    });
    // No flag marks someone who shares a channel from outside: only the team differs.
    if user == OUTSIDER {
        return Some(known_to_all);
    }
    let known_at_home = json!({
        "real_name": name,
        "deleted": false,
        "tz": "Etc/UTC",
        "is_admin": user == ADMIN,
        "is_restricted": user == GUEST,
        "is_ultra_restricted": false,
    });
    Some(with(known_to_all, known_at_home))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Public,
    Private,
    Direct,
    GroupDirect,
}

impl Kind {
    /// Its name in `types`, its `channel_type` in events, and the family of its scopes.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Public => ["public_channel", "channel", "channels"],
            Self::Private => ["private_channel", "group", "groups"],
            Self::Direct => ["im"; 3],
            Self::GroupDirect => ["mpim"; 3],
        }
    }

    pub fn from_type(name: &str) -> Option<Self> {
        let all = [Self::Public, Self::Private, Self::Direct, Self::GroupDirect];
        all.into_iter().find(|kind| kind.names()[0] == name)
    }

    pub fn channel_type(self) -> &'static str {
        self.names()[1]
    }

    pub fn scope(self, right: &str) -> String {
        format!("{}:{right}", self.names()[2])
    }
}

#[derive(Clone)]
pub(super) struct Channel {
    pub id: String,
    pub name: &'static str,
    pub kind: Kind,
    pub members: Vec<String>,
}

impl Channel {
    fn new(id: &str, name: &'static str, kind: Kind, members: &[&str]) -> Self {
        Self {
            id: id.into(),
            name,
            kind,
            members: owned(members),
        }
    }

    pub fn initial() -> Vec<Self> {
        let everyone = USERS.map(|user| user.0);
        let mut insiders = everyone.to_vec();
        insiders.retain(|user| *user != OUTSIDER);
        let group = [MEMBER, OTHER_MEMBER, ADMIN, BOT];
        vec![
            Self::new(GENERAL, "general", Kind::Public, &insiders),
            Self::new(PRIVATE, "private", Kind::Private, &[MEMBER, ADMIN, BOT]),
            Self::new(SHARED, "shared", Kind::Public, &everyone),
            Self::new(GROUP_DM, "mpdm-members-1", Kind::GroupDirect, &group),
            Self::new(UNJOINED, "unjoined", Kind::Public, &[MEMBER, ADMIN]),
        ]
    }

    pub fn direct(user: &str) -> Self {
        let id = user.replacen('U', "D", 1);
        Self::new(&id, "directmessage", Kind::Direct, &[user, BOT])
    }

    pub fn has(&self, user: &str) -> bool {
        self.members.iter().any(|member| member == user)
    }

    pub fn is_shared(&self) -> bool {
        self.has(OUTSIDER)
    }

    pub fn object(&self) -> Value {
        let common = json!({"id": self.id, "is_archived": false, "is_org_shared": false});
        // A DM has no `is_private`, which misleads a client that looks at nothing else.
        if self.kind == Kind::Direct {
            return with(common, json!({"is_im": true, "user": self.members[0]}));
        }
        let particular = json!({
            "name": self.name,
            "is_channel": true,
            "is_group": false,
            "is_im": false,
            "is_mpim": self.kind == Kind::GroupDirect,
            "is_private": self.kind != Kind::Public,
            "is_shared": self.is_shared(),
            "is_ext_shared": self.is_shared(),
            "is_member": self.has(BOT),
        });
        with(common, particular)
    }
}
