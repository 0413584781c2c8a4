//! What `ishu doctor` asks of Slack. It opens no socket, which would take events from a running Ishu.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::watch;

use super::manifest::needed_scopes;
use super::{Slack, SlackSettings};
use crate::engine::Setup;
use crate::protocol::Health;

pub async fn checkup(
    http: &reqwest::Client,
    settings: &Arc<SlackSettings>,
    setup: &Setup,
) -> Vec<Health> {
    let mut found = Vec::new();
    if let Some(app) = settings.app_client(http) {
        let opened = app.write("apps.connections.open", &Value::Null).await;
        let app_token = opened.map(|_| "can open a socket".to_owned()).map_err(|error| {
            format!("{error}; make an app-level token (xapp-) with connections:write, under Basic Information")
        });
        found.push(Health::of("slack app token", app_token));
    }
    if let Some(token) = settings.user_token() {
        let user = settings.bot_client(http).with_token(token);
        let signed_in = user.write("auth.test", &Value::Null).await;
        let user_token = signed_in.map(|_| "signed in".to_owned());
        let advice =
            |error| format!("{error}; copy the user token (xoxp-) from OAuth & Permissions");
        found.push(Health::of("slack user token", user_token.map_err(advice)));
    }
    let slack = Slack::sign_in(http, settings, watch::channel(None).1).await;
    let bot_token = match &slack {
        Ok(slack) => Ok(format!(
            "signed in as {} in {}",
            slack.me.user, slack.me.team
        )),
        Err(error) => Err(format!(
            "{error}; copy the bot token (xoxb-) from OAuth & Permissions"
        )),
    };
    found.push(Health::of("slack bot token", bot_token));
    let Ok(slack) = slack else {
        return found;
    };
    found.push(Health::of("slack scopes", scopes(&slack, setup).await));
    let people = setup
        .tiers
        .members()
        .filter_map(|it| it.strip_prefix("slack:"));
    for id in people.filter(|id| id.starts_with(['U', 'W'])) {
        if let Err(error) = slack.user(id).await {
            let advice = format!("{error}; copy the id from their profile, under Copy member ID");
            found.push(Health::of(format!("slack:{id}"), Err(advice)));
        }
    }
    for group in setup.groups(super::NAME) {
        let members = slack.group_members(group).await;
        let members = members.map(|members| format!("{} members", members.len()));
        found.push(Health::of(
            group,
            members.map_err(|error| format!("{error}; until then it grants nothing")),
        ));
    }
    found
}

async fn scopes(slack: &Slack, setup: &Setup) -> Result<String, String> {
    let Some(granted) = slack
        .client
        .scopes()
        .await
        .map_err(|error| error.to_string())?
    else {
        return Ok("not checked: Slack did not list them".to_owned());
    };
    let mut missing = needed_scopes(&slack.settings(), setup);
    missing.retain(|(scope, _)| !granted.iter().any(|granted| granted == scope));
    let missing: Vec<String> = missing
        .iter()
        .map(|(scope, use_)| format!("{scope} (for {use_})"))
        .collect();
    match missing.is_empty() {
        true => Ok("all that the config needs are granted".to_owned()),
        false => Err(format!(
            "missing {}; paste the output of `ishu slack manifest` into the app's settings, and install it again",
            missing.join(", ")
        )),
    }
}
