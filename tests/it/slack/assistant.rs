//! The assistant panel, App Home, the shortcut and the welcome.

use super::*;

fn with_prompts() -> Value {
    json!({"slack": {"prompts": [{"title": "Health", "message": "Is anything failing?"}]}})
}

async fn suggested(bot: &Scenario) -> Value {
    let calls = || bot.slack.calls("assistant.threads.setSuggestedPrompts");
    bot.until("prompts are suggested", || !calls().is_empty())
        .await;
    let arguments = calls().remove(0).arguments;
    assert_eq!(arguments["prompts"], with_prompts()["slack"]["prompts"]);
    arguments
}

async fn home(bot: &Scenario, user: &str) -> String {
    bot.slack.open_app(user, "home");
    bot.until("App Home is drawn", || bot.slack.home(user).is_some())
        .await;
    bot.slack.home(user).unwrap()
}

#[tokio::test]
async fn the_panel_suggests_prompts_knows_the_open_channel_and_gets_one_title() {
    let mut bot = start(with_prompts()).await;
    bot.slack.open_app(MEMBER, "messages");
    assert_eq!(suggested(&bot).await["thread_ts"], Value::Null);
    let context = json!({"entities": [{"type": "slack#/types/channel_id", "value": GENERAL}]});
    bot.slack
        .event(json!({"type": "app_context_changed", "user": MEMBER, "context": context}));

    let thread = bot
        .slack
        .dm(MEMBER, None, "what is going on here?\nIt looks bad.");
    bot.next_message().await;
    bot.slack
        .event(json!({"type": "app_context_changed", "user": MEMBER, "context": {}}));
    bot.slack.dm(MEMBER, Some(&thread), "and now?");
    bot.next_message().await;

    let requests = bot.model.requests();
    assert_has(&requests[0].last().1, &format!("#general ({GENERAL})"));
    assert_lacks(&requests[1].last().1, GENERAL);
    bot.until("it has a title", || bot.slack.title(&thread).is_some())
        .await;
    assert_eq!(bot.slack.title(&thread).unwrap(), "what is going on here?");
    bot.finish().await;
}

#[tokio::test]
async fn the_older_panel_gets_the_same() {
    let mut bot = start(with_prompts()).await;
    let dm = bot.slack.dm_channel(MEMBER);
    let thread = bot.slack.post_raw(
        &dm,
        json!({"subtype": "assistant_app_thread", "text": "New chat"}),
    );
    bot.slack
        .fault("agents.sessions.rename", Fault::Error("feature_disabled"));
    let panel = json!({"user_id": MEMBER, "channel_id": dm, "thread_ts": thread, "context": {"channel_id": GENERAL}});
    bot.slack
        .event(json!({"type": "assistant_thread_started", "assistant_thread": panel}));
    assert_eq!(suggested(&bot).await["thread_ts"], thread);

    bot.slack.dm(MEMBER, Some(&thread), "hello");
    bot.next_message().await;

    assert_has(&bot.model.requests()[0].last().1, "#general");
    bot.until("it has a title", || bot.slack.title(&thread).is_some())
        .await;
    bot.finish().await;
}

#[tokio::test]
async fn app_home_shows_each_person_what_is_theirs_to_see() {
    let job = json!({"cron": "0 9 1 1 *", "tier": "basic", "reply": "hello"});
    let alerts = json!({"token": "alerts-token-for-tests", "channel": PRIVATE, "debounce": "1h"});
    let mut bot = start(json!({"schedules": {"new-year": job}, "alerts": alerts})).await;
    give_shell(&mut bot, "").await;
    let thread = bot.slack.mention(ADMIN, GENERAL, None, "$ true");
    bot.next_message().await;
    for group in ["a", "b", "c"] {
        let labels = json!({"alertname": "DiskFull", "host": group});
        let alert = json!({"status": "firing", "labels": labels, "annotations": {}});
        let body =
            json!({"version": "4", "groupKey": group, "status": "firing", "alerts": [alert]});
        let hook = bot.http.post(bot.url("/hooks/alerts"));
        let posted = hook.bearer_auth("alerts-token-for-tests").json(&body);
        posted.send().await.unwrap().error_for_status().unwrap();
        bot.next_message().await;
    }

    let (admin, member, other) = (
        home(&bot, ADMIN).await,
        home(&bot, MEMBER).await,
        home(&bot, OTHER_MEMBER).await,
    );

    let commit = bot.status().await["applied"].as_str().unwrap().to_owned();
    for part in [commit.get(..7).unwrap(), "when a disk is full", "DiskFull"] {
        assert_has(&admin, part);
        assert_has(&member, part);
    }
    let card = format!("/archives/{GENERAL}/p{}", thread.replace('.', ""));
    for part in [
        "✅ slack",
        "admin wants to run bash",
        &card,
        "new-year",
        "uname",
    ] {
        assert_has(&admin, part);
        assert_lacks(&member, part);
    }
    assert_lacks(&other, "DiskFull");
    assert_eq!(bot.slack.calls("conversations.members").len(), 3);
    let guest = home(&bot, GUEST).await;
    assert_has(&guest, "You have no access");
    assert_lacks(&guest, "config is at");
    bot.finish().await;
}

#[tokio::test]
async fn the_shortcut_asks_about_a_message_in_its_thread() {
    let mut bot = start(json!({})).await;
    let alert = bot.slack.post_raw(
        GENERAL,
        json!({"attachments": [{"title": "DiskFull on web-7"}]}),
    );

    bot.slack.shortcut(MEMBER, GENERAL, &alert, "ask_ishu");

    let answer = bot.next_message().await;
    assert_eq!((answer.thread_ts, answer.ephemeral_to), (Some(alert), None));
    assert_has(&bot.model.requests()[0].last().1, "DiskFull on web-7");
    bot.finish().await;
}

#[tokio::test]
async fn where_ishu_is_not_a_member_the_shortcut_is_answered_privately() {
    let mut bot = start(json!({})).await;
    let message = bot.slack.say(ADMIN, UNJOINED, None, "the build is red");

    bot.slack.shortcut(MEMBER, UNJOINED, &message, "ask_ishu");

    let answer = bot.next_message().await;
    assert_eq!(answer.ephemeral_to.unwrap(), MEMBER);
    assert_has(&bot.model.requests()[0].last().1, "the build is red");
    bot.slack.slash(ADMIN, GENERAL, "/ishu", "memory");
    assert_has(
        &bot.next_message().await.visible_text(),
        "I remember nothing",
    );

    bot.slack.click(MEMBER, UNJOINED, &answer.ts, "👎");
    let offer = bot.next_message().await;
    bot.slack
        .click(MEMBER, UNJOINED, &offer.ts, "Regenerate response");
    let second = bot.next_message().await;
    assert_eq!(second.visible_text(), "ok");
    assert_eq!(second.ephemeral_to.unwrap(), MEMBER);
}

#[tokio::test]
async fn an_invitation_gets_one_welcome() {
    let mut bot = start(json!({})).await;
    for user in [MEMBER, BOT] {
        bot.slack.event(
            json!({"type": "member_joined_channel", "user": user, "channel": GENERAL, "ts": user}),
        );
    }
    let welcome = bot.next_message().await;
    bot.slack.redeliver(BOT);

    assert_has(&welcome.visible_text(), "/ishu help");
    assert_eq!((welcome.thread_ts, bot.model.requests().len()), (None, 0));
    bot.finish().await;
}
