//! A slow turn's status and stream, and every way in which they end.

use std::time::Duration;

use ishu::render::markup;

use super::*;
use crate::support::program::{Ran, program};

/// A bot that shows progress at once, and whose model says `text` and then waits in a command
/// until `release` is called.
async fn slow_bot(text: &str) -> Scenario {
    let mut bot = start(json!({"slack": {"stream_after": "1ms"}})).await;
    bot.push_config(json!({"tools": {"bash": {"kind": "shell", "timeout": "10m"}}}));
    give_shell(&mut bot, "allow tool=\"bash\"").await;
    let first = waiting_for(&bot, "go").saying(text);
    bot.model.script(move |request| match request.last().0 {
        Role::Tool => Answer::text("The whole answer."),
        _ => first.clone(),
    });
    bot
}

/// A call that returns once this mark has a line. A loop would need approval.
fn waiting_for(bot: &Scenario, mark: &str) -> Answer {
    let mark = bot.path("marks").join(mark);
    std::fs::write(&mark, "").unwrap();
    let command = format!("tail -f {} | head -n 1", mark.display());
    Answer::call("bash", json!({"command": command}))
}

fn release(bot: &Scenario) {
    std::fs::write(bot.path("marks/go"), "go\n").unwrap();
}

fn add_a_second_call(bot: &Scenario) {
    let second = waiting_for(bot, "end");
    bot.model
        .script(move |request| match request.messages.len() {
            3 => second.clone(),
            _ => Answer::text("The whole answer."),
        });
}

fn release_the_second(bot: &Scenario) {
    std::fs::write(bot.path("marks/end"), "end\n").unwrap();
}

async fn ask_until_the_task_shows(bot: &Scenario) -> String {
    let thread = bot.slack.mention(ADMIN, GENERAL, None, "look");
    let is_running = |task: &[String; 3]| task[1] == "bash" && task[2] == "in_progress";
    let shows = || {
        bot.slack
            .streams()
            .iter()
            .any(|it| it.tasks.iter().any(is_running))
    };
    bot.until("the task shows", shows).await;
    thread
}

async fn ends_with(mut bot: Scenario, thread: &str, text: &str) -> BotMessage {
    let answer = bot.next_message().await;
    assert_has(&answer.visible_text(), text);
    let is_tidy = || bot.slack.status(thread).is_none() && bot.slack.previews().is_empty();
    bot.until("nothing looks busy", is_tidy).await;
    bot.finish().await;
    answer
}

#[tokio::test]
async fn a_quick_answer_is_one_post_and_nothing_else() {
    let mut bot = start(json!({})).await;
    bot.slack.dm(MEMBER, None, "hello");
    bot.next_message().await;

    assert!(bot.terminate().await);
    let mut methods = bot.slack.methods_called();
    methods.retain(|it| {
        ![
            "auth.test",
            "apps.connections.open",
            "users.info",
            "conversations.info",
        ]
        .contains(&it.as_str())
    });
    assert_eq!(methods, ["chat.postMessage"]);
    bot.finish().await;
}

#[tokio::test]
async fn a_slow_turn_streams_harmless_text_and_its_answer_takes_that_place() {
    let bot = slow_bot(&format!(
        "Looking, <!channel> @here <@{ADMIN}> [a](https://a.example/x) b.example"
    ))
    .await;
    let thread = ask_until_the_task_shows(&bot).await;

    let preview = bot.slack.previews().remove(0);
    assert_eq!(bot.slack.status(&thread).unwrap(), "processing");
    assert_eq!(preview.pings(), [""; 0]);
    assert_has(&preview.visible_text(), "Looking");
    for link in ["://", "](", ".example"] {
        assert_lacks(&preview.visible_text(), link);
    }

    release(&bot);
    let answer = ends_with(bot, &thread, "The whole answer.").await;
    assert_eq!(answer.visible_text(), "The whole answer.");
    assert!(answer.footer().contains(&"Start over".to_owned()));
    assert_eq!(answer.ts, preview.ts);
}

#[tokio::test]
async fn a_stream_that_slack_has_closed_loses_nothing() {
    let bot = slow_bot("Looking").await;
    let thread = ask_until_the_task_shows(&bot).await;

    bot.slack.expire_streams();
    release(&bot);

    ends_with(bot, &thread, "The whole answer.").await;
}

#[tokio::test]
async fn a_stream_that_slack_closes_in_mid_turn_is_followed_by_another() {
    let bot = slow_bot("Looking").await;
    let thread = ask_until_the_task_shows(&bot).await;
    add_a_second_call(&bot);

    bot.slack.expire_streams();
    release(&bot);
    bot.until("it goes on", || bot.slack.streams().len() == 2)
        .await;
    release_the_second(&bot);

    ends_with(bot, &thread, "The whole answer.").await;
}

/// Restarts Ishu on a clock that is ahead by what the file `clock` says.
async fn use_fake_clock(bot: &mut Scenario) {
    let mut asking = program(
        "faketime",
        &bot.path(""),
        &["now", "printenv", "LD_PRELOAD"],
    );
    bot.set_variable("LD_PRELOAD", Ran::of(&mut asking).await.text().trim());
    bot.set_variable("FAKETIME_TIMESTAMP_FILE", bot.path("clock").display());
    bot.set_variable("FAKETIME_NO_CACHE", 1);
    std::fs::write(bot.path("clock"), "+0").unwrap();
    bot.kill_and_restart().await;
}

#[tokio::test]
async fn after_four_minutes_a_stream_hands_its_running_task_to_the_next() {
    let mut bot = slow_bot("Looking").await;
    use_fake_clock(&mut bot).await;
    let thread = ask_until_the_task_shows(&bot).await;
    // Ishu has to read Slack's response first, or the jump would time that call out.
    bot.status().await;

    std::fs::write(bot.path("later"), "+241").unwrap();
    std::fs::rename(bot.path("later"), bot.path("clock")).unwrap();
    bot.until("it goes on", || bot.slack.streams().len() == 2)
        .await;

    let streams = bot.slack.streams();
    assert_eq!(
        streams[0].tasks,
        [["1", "bash (goes on below)", "complete"]]
    );
    assert!(streams[0].ended.is_some());
    assert_eq!(streams[1].tasks, [["1", "bash", "in_progress"]]);
    assert_eq!(bot.slack.status(&thread).unwrap(), "processing");
    release(&bot);
    // The fake clock stretches the store's short waits, so it would be slow to stop.
    assert_eq!(bot.next_message().await.visible_text(), "The whole answer.");
    assert_eq!(bot.slack.refusals(), [""; 0]);
}

#[tokio::test]
async fn markup_is_never_streamed_and_a_full_message_of_it_keeps_every_button() {
    let full = |word: &str| markup::fenced(&format!("Header {word}\n").repeat(46));
    let mut bot = slow_bot(&format!("Looking\n\n{}", full("Draft"))).await;
    ask_until_the_task_shows(&bot).await;
    let preview = bot.slack.previews().remove(0);
    assert_eq!(preview.visible_text().trim(), "Looking");
    bot.model.script(move |_| Answer::text(full("First")));

    release(&bot);
    let answer = bot.next_message().await;
    assert_eq!(answer.ts, preview.ts);

    bot.slack.click(ADMIN, GENERAL, &answer.ts, "Edit");
    bot.until("a dialog opens", || bot.slack.view(ADMIN).is_some())
        .await;
    let flawed = markup::fenced("Card(titel=\"a\")");
    bot.slack.submit_view(ADMIN, json!({"text": flawed}));
    let has_error = || bot.slack.view(ADMIN).unwrap()["errors"]["text"].is_string();
    bot.until("it shows the error", has_error).await;
    bot.slack
        .submit_view(ADMIN, json!({"text": full("Second")}));

    let edited = bot.edited(&answer, "Second").await;
    assert_eq!(edited.blocks.len(), 49);
    assert_eq!(edited.buttons(), ["Edit", "Share"]);
    assert_eq!(edited.footer(), ["👍", "👎", "Start over", "View trace"]);
    bot.finish().await;
}

#[tokio::test]
async fn a_stream_that_cannot_be_ended_or_replaced_gives_way_to_one_post() {
    for (method, fault) in [
        ("chat.stopStream", Fault::RateLimit(1)),
        ("chat.update", Fault::Error("block_mismatch")),
        ("chat.update", Fault::Status(502)),
        ("chat.update", Fault::ErrorAfter("internal_error")),
    ] {
        let bot = slow_bot("Looking").await;
        let thread = ask_until_the_task_shows(&bot).await;

        bot.slack.fault(method, fault);
        release(&bot);

        ends_with(bot, &thread, "The whole answer.").await;
    }
}

#[tokio::test]
async fn long_text_goes_on_in_a_new_stream_with_its_fence_open() {
    let bot = slow_bot(&format!("```\n{}", "é漢🙂 line\n".repeat(1000))).await;
    let thread = ask_until_the_task_shows(&bot).await;

    let streams = bot.slack.streams();
    assert!(streams.len() > 1 && streams.iter().all(|it| it.text.starts_with("```\n")));
    let text: String = streams
        .iter()
        .map(|it| it.text.replace("```\n", ""))
        .collect();
    assert_eq!(text.matches("é漢🙂 line").count(), 1000);

    release(&bot);
    ends_with(bot, &thread, "The whole answer.").await;
}

#[tokio::test]
async fn slacks_stop_button_ends_the_turn_and_its_command() {
    let bot = slow_bot("Looking").await;
    let thread = ask_until_the_task_shows(&bot).await;

    bot.slack.press_stop(ADMIN, GENERAL, &thread);

    ends_with(bot, &thread, "Stopped.").await;
}

#[tokio::test]
async fn a_crash_leaves_no_stream_behind() {
    let mut bot = slow_bot("Looking").await;
    let thread = ask_until_the_task_shows(&bot).await;
    // A stream is noted in the store before anything is appended to it.
    add_a_second_call(&bot);
    release(&bot);
    bot.until("it appends", || bot.slack.streams()[0].tasks.len() == 2)
        .await;

    bot.kill_and_restart().await;
    release_the_second(&bot);

    ends_with(bot, &thread, "The whole answer.").await;
}

#[tokio::test]
async fn a_turn_that_waits_for_approval_is_suspended_until_it_ends() {
    let mut bot = start(json!({"slack": {"stream_after": "1ms"}})).await;
    give_shell(&mut bot, "").await;
    bot.model.script(|request| match request.messages.len() {
        4.. => Answer::text("Done."),
        1 => Answer::call("runbook_search", json!({"query": "a"})),
        _ => Answer::call("bash", json!({"command": "true"})).after(Duration::from_secs(1)),
    });
    let thread = bot.slack.mention(ADMIN, GENERAL, None, "do it");
    let card = bot.next_message().await;
    bot.until("it is suspended", || {
        bot.slack
            .status(&thread)
            .is_some_and(|it| it == "suspended")
    })
    .await;
    bot.reconfigure(json!({"slack": {"stream_after": "1h"}}))
        .await;
    assert_eq!(bot.slack.status(&thread).unwrap(), "suspended");

    bot.slack.click(ADMIN, GENERAL, &card.ts, "Approve");

    ends_with(bot, &thread, "Done.").await;
}

#[tokio::test]
async fn a_workspace_without_these_features_still_gets_its_answer() {
    let bot = slow_bot("Looking").await;
    bot.slack.turn_off_ai_features();
    let thread = bot.slack.mention(ADMIN, GENERAL, None, "look");
    bot.until("it has tried", || {
        !bot.slack.calls("chat.startStream").is_empty()
    })
    .await;

    release(&bot);

    ends_with(bot, &thread, "The whole answer.").await;
}

#[tokio::test]
async fn a_stream_that_hangs_holds_up_no_answer() {
    let mut bot = slow_bot("Looking").await;
    bot.slack.fault("chat.startStream", Fault::HangBefore);
    bot.slack.mention(ADMIN, GENERAL, None, "look");
    bot.until("it has tried", || {
        !bot.slack.calls("chat.startStream").is_empty()
    })
    .await;

    release(&bot);

    assert_eq!(bot.next_message().await.visible_text(), "The whole answer.");
    bot.finish().await;
}

#[tokio::test]
async fn under_load_progress_is_dropped_and_no_answer_is() {
    let mut bot = start(json!({"slack": {"stream_after": "1ms"}})).await;
    // The end of a text is held back for as long as it may begin a secret.
    let endless = Answer::text("half of an answer ".repeat(50)).stalled();
    bot.model.script(move |_| endless.clone());
    let threads: Vec<String> = (0..60)
        .map(|_| bot.slack.mention(MEMBER, GENERAL, None, "look"))
        .collect();
    let is_under_way = || bot.model.requests().len() == 60 && bot.slack.streams().len() >= 15;
    bot.until("every turn runs", is_under_way).await;

    for thread in &threads {
        bot.slack.say(MEMBER, GENERAL, Some(thread), "stop");
    }

    for _ in &threads {
        assert_eq!(bot.next_message().await.visible_text(), "Stopped.");
    }
    assert!(bot.slack.streams().len() <= 32);
    bot.finish().await;
}
