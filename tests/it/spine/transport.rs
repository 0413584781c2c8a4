//! The socket, and delivery in both directions.

use std::time::Duration;

use super::*;

#[tokio::test]
async fn a_silent_socket_is_replaced_and_a_quiet_one_is_kept() {
    let mut bot = Scenario::start(json!({"slack": {"timeout": "3s"}})).await;
    tokio::time::sleep(Duration::from_secs(4)).await;
    assert_eq!(bot.slack.connections(), 1);

    bot.slack
        .fault("apps.connections.open", Fault::RateLimit(5));
    bot.slack.go_silent();
    bot.until_ready(false).await;
    bot.until_ready(true).await;

    assert_eq!(bot.slack.connections(), 2);
    assert_eq!(bot.ask(MEMBER, "there?").await, "ok");
    bot.finish().await;
}

#[tokio::test]
async fn reloads_and_reconnects_leave_one_socket_which_sigterm_closes() {
    let mut bot = Scenario::start(json!({})).await;
    for round in 1..=20 {
        bot.reconfigure(json!({"limits": {"steps": round}})).await;
        assert_eq!(
            bot.slack.connections(),
            round,
            "a switch dropped the socket"
        );
        bot.slack.request_refresh();
        let is_replaced = || (bot.slack.connections(), bot.slack.open_sockets()) == (round + 1, 1);
        bot.until("the socket is replaced", is_replaced).await;
    }
    assert_eq!(bot.ask(MEMBER, "there?").await, "ok");

    assert!(bot.terminate().await);
    bot.until("every socket was closed", || bot.slack.close_frames() == 21)
        .await;
    bot.finish().await;
}

#[tokio::test]
async fn another_copy_with_the_same_tokens_is_reported() {
    let mut bot = Scenario::prepare(json!({})).await;
    bot.slack.set_phantom_connections(2);
    bot.launch().await;

    assert_has(&bot.log(), "Slack counts 3 connections");
    assert_has(
        &bot.cli(&["status"]).await.text(),
        "Slack counts 3 connections",
    );
    bot.finish().await;
}

#[tokio::test]
async fn one_message_gets_one_answer_however_often_it_is_delivered() {
    let mut bot = Scenario::start(json!({})).await;
    let asked = bot.slack.mention(MEMBER, GENERAL, None, "once");
    bot.slack.redeliver(&asked);
    bot.next_message().await;
    bot.slack
        .edit(GENERAL, &asked, &format!("<@{BOT}> once, edited"));

    bot.kill_and_restart().await;
    bot.slack.redeliver(&asked);
    bot.until("the retry is acked", || bot.slack.unacked() == 0)
        .await;

    assert_eq!(bot.model.requests().len(), 1);
    bot.finish().await;
}

#[tokio::test]
async fn replies_posted_while_it_was_away_are_fetched_once() {
    let mut bot = Scenario::start(json!({})).await;
    echo(&bot);
    let thread = bot.slack.mention(MEMBER, GENERAL, None, "first");
    bot.next_message().await;
    bot.kill().await;
    bot.slack.lose_events(true);
    bot.slack.say(MEMBER, GENERAL, Some(&thread), "missed");
    bot.slack.lose_events(false);

    bot.launch().await;
    assert_eq!(bot.next_message().await.visible_text(), "re: missed");

    bot.kill_and_restart().await;
    bot.slack.say(MEMBER, GENERAL, Some(&thread), "last");
    assert_eq!(bot.next_message().await.visible_text(), "re: last");
    bot.finish().await;
}

#[tokio::test]
async fn a_post_that_fails_in_any_way_arrives_once() {
    let mut bot = Scenario::start(json!({})).await;
    let faults = [
        Fault::RateLimit(1),
        Fault::Status(502),
        Fault::ErrorAfter("internal_error"),
    ];
    for fault in faults {
        bot.slack.fault("chat.postMessage", fault);
        assert_eq!(bot.ask(MEMBER, "hello").await, "ok");
    }
    let has_looked = || bot.slack.calls("conversations.replies").len() == 2;
    bot.until("it has looked after each unclear failure", has_looked)
        .await;
    // The wait that Slack asked for was kept, so each failure cost at most one more call.
    assert_eq!(bot.slack.calls("chat.postMessage").len(), 5);
    bot.finish().await;
}

#[tokio::test]
async fn sigterm_lets_a_running_turn_finish() {
    let mut bot = Scenario::start(json!({})).await;
    bot.model
        .script(|_| Answer::text("late").after(Duration::from_millis(500)));
    bot.slack.mention(MEMBER, GENERAL, None, "slowly");
    bot.until("the model is asked", || bot.model.requests().len() == 1)
        .await;

    assert!(bot.terminate().await);

    assert_eq!(bot.next_message().await.visible_text(), "late");
    bot.finish().await;
}

#[tokio::test]
async fn the_old_socket_serves_while_a_refresh_fails() {
    let mut bot = Scenario::start(json!({})).await;
    bot.slack
        .fault("apps.connections.open", Fault::RateLimit(600));

    bot.slack.request_refresh();
    bot.until_logged("connecting again").await;

    bot.slack.slash(MEMBER, GENERAL, "/ishu", "whoami");
    assert_has(&bot.next_message().await.visible_text(), MEMBER);
    assert_eq!(bot.slack.connections(), 1);
    bot.finish().await;
}
