//! SIGKILL at each step of a turn. Every accepted message gets one answer.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::*;
use crate::support::scripts::{leave_a_mark, marks, obey, with_shell};

const ALLOW_SHELL: &str = "allow tool=\"bash\"";

/// Asks for one write, kills Ishu once `is_there` holds, and gives the answer after the restart.
async fn kill_when(
    bot: &mut Scenario,
    question: &str,
    is_there: impl Fn(&Scenario) -> bool,
) -> String {
    let asked = bot.slack.mention(ADMIN, GENERAL, None, question);
    bot.until("the step is reached", || {
        bot.slack.acked(&asked) && is_there(bot)
    })
    .await;
    bot.kill().await;
    obey(bot);
    bot.launch().await;
    bot.next_message().await.visible_text()
}

#[tokio::test]
async fn while_slack_is_asked_about_the_sender_or_given_the_answer() {
    let steps = [
        ("users.info", Fault::HangBefore),
        ("chat.postMessage", Fault::HangBefore),
        ("chat.postMessage", Fault::HangAfter),
    ];
    for (method, fault) in steps {
        let mut bot = with_shell(json!({}), ALLOW_SHELL).await;
        bot.slack.fault(method, fault);
        let question = leave_a_mark(&bot);

        kill_when(&mut bot, &question, |bot| {
            !bot.slack.calls(method).is_empty()
        })
        .await;

        let has_looked = || bot.slack.tally("conversations.replies").0 > 0;
        bot.until("it has looked at the thread", has_looked).await;
        // Past the wait before an unsent message is looked for.
        tokio::time::sleep(Duration::from_millis(1500)).await;
        assert_eq!((marks(&bot), bot.model.requests().len()), (1, 2));
        bot.finish().await;
    }
}

#[tokio::test]
async fn during_the_first_or_the_last_model_call() {
    for calls_before in [0, 1] {
        let mut bot = with_shell(json!({}), ALLOW_SHELL).await;
        let (question, calls) = (leave_a_mark(&bot), AtomicUsize::new(0));
        let call = Answer::call("bash", json!({"command": question.strip_prefix("$ ")}));
        bot.model.script(
            move |_| match calls.fetch_add(1, Ordering::Relaxed) < calls_before {
                true => call.clone(),
                false => Answer::text("half of an answer, and then").stalled(),
            },
        );

        let answer = kill_when(&mut bot, &question, |bot| {
            bot.model.requests().len() > calls_before
        })
        .await;

        assert_lacks(&answer, "half of");
        assert_eq!(marks(&bot), 1);
        bot.finish().await;
    }
}

#[tokio::test]
async fn during_a_write_which_is_then_reported_and_makes_later_writes_ask() {
    let mut bot = with_shell(json!({}), ALLOW_SHELL).await;
    let question = format!("{}; sleep 600", leave_a_mark(&bot));

    let answer = kill_when(&mut bot, &question, |bot| marks(bot) == 1).await;
    assert_has(
        &answer,
        "may or may not have taken effect. It was not run again",
    );

    let thread = bot.slack.bot_messages()[0].thread_ts.clone();
    bot.slack
        .say(ADMIN, GENERAL, thread.as_deref(), &leave_a_mark(&bot));
    assert_eq!(bot.next_message().await.buttons(), ["Approve", "Deny"]);
    assert_eq!(marks(&bot), 1);
    bot.finish().await;
}

#[tokio::test]
async fn between_storing_a_message_and_its_ack() {
    let mut bot = Scenario::start(json!({})).await;
    bot.slack.ignore_acks(true);
    bot.model.script(|_| Answer::hang());
    bot.slack.mention(MEMBER, GENERAL, None, "hello");
    bot.until("the model is asked", || bot.model.requests().len() == 1)
        .await;

    bot.kill().await;
    bot.slack.ignore_acks(false);
    echo(&bot);
    bot.launch().await;

    assert_eq!(bot.next_message().await.visible_text(), "re: hello");
    bot.finish().await;
}

#[tokio::test]
async fn at_random_moments_under_load() {
    let mut bot = Scenario::start(json!({})).await;
    call_then_repeat(&bot, "runbook_search", json!({"query": "disk"}));
    let mut random = fastrand::Rng::with_seed(7);
    let mut asked = Vec::new();
    for _ in 0..12 {
        asked.extend((0..10).map(|_| bot.slack.mention(MEMBER, GENERAL, None, "hello")));
        tokio::time::sleep(Duration::from_millis(random.u64(0..120))).await;
        bot.kill_and_restart().await;
    }

    let mut answered = Vec::new();
    for _ in &asked {
        answered.extend(bot.next_message().await.thread_ts);
    }

    answered.sort();
    assert_eq!(answered, asked);
    bot.finish().await;
}

#[tokio::test]
async fn a_turn_that_was_running_at_three_crashes_is_dropped() {
    let mut bot = Scenario::start(json!({})).await;
    bot.model.script(|_| Answer::hang());
    bot.slack.mention(MEMBER, GENERAL, None, "poison");
    for attempt in 1..=3 {
        bot.until("the model is asked", || {
            bot.model.requests().len() == attempt
        })
        .await;
        bot.kill_and_restart().await;
    }

    assert_has(
        &bot.next_message().await.visible_text(),
        "I have dropped it",
    );
    bot.finish().await;
}

#[tokio::test]
async fn a_write_in_flight_is_reported_even_if_the_turn_cannot_go_on() {
    let mut bot = with_shell(json!({}), ALLOW_SHELL).await;
    let question = format!("{}; sleep 600", leave_a_mark(&bot));
    let thread = bot.slack.mention(ADMIN, GENERAL, None, &question);
    bot.until("it writes", || marks(&bot) == 1).await;
    bot.kill().await;
    for _ in 0..3 {
        bot.slack.fault("users.info", Fault::Status(503));
    }
    bot.launch().await;

    let answer = bot.next_message().await.visible_text();

    assert_has(&answer, "Please try again");
    assert_has(&answer, "may or may not have taken effect");
    bot.slack
        .say(ADMIN, GENERAL, Some(&thread), &leave_a_mark(&bot));
    assert_eq!(bot.next_message().await.buttons(), ["Approve", "Deny"]);
    bot.finish().await;
}
