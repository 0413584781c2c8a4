//! Messages that change after they are posted.

use std::time::Duration;

use super::answers::*;
use super::*;
use crate::support::fake_model::{Answer, Role};
use crate::support::scenario::Scenario;

pub const POLL: &str =
    "<Poll question=“When?”><Option>Mon</Option><Option>Tue</Option><Option>Wed</Option></Poll>";

pub fn click(bot: &Scenario, user: &str, message: &BotMessage, label: &str) {
    bot.slack.click(user, &message.channel, &message.ts, label);
}

pub async fn open(bot: &Scenario, user: &str, message: &BotMessage, label: &str) -> Value {
    let before = bot.slack.view(user);
    click(bot, user, message, label);
    let is_open = || {
        bot.slack
            .view(user)
            .is_some_and(|view| Some(view) != before)
    };
    bot.until("a dialog opens", is_open).await;
    bot.slack.view(user).unwrap()
}

pub async fn share(bot: &Scenario, user: &str, message: &BotMessage, channel: &str) {
    open(bot, user, message, "Share").await;
    let chosen = json!({"type": "conversations_select", "selected_conversation": channel});
    bot.slack
        .submit_view(user, json!({"channel": {"channel": chosen}}));
}

pub async fn whispered(bot: &mut Scenario, user: &str) -> String {
    let message = bot.next_message().await;
    assert_eq!(message.ephemeral_to.as_deref(), Some(user));
    message.visible_text()
}

pub async fn charted(bot: &mut Scenario) -> BotMessage {
    script(bot, [Answer::call("errors", json!({})), showing(CHART)]);
    answer_to(bot, ADMIN, "chart it").await
}

#[tokio::test]
async fn pasted_markup_needs_no_model() {
    let mut bot = Scenario::start(json!({})).await;
    let markup = "Card(title=\"db-1\") Disk is **full**";

    let shown = answer_to(&mut bot, MEMBER, &format!("```{markup}```")).await;
    assert_eq!(shown.blocks[0], blocks_of(markup)[0]);
    assert_eq!(shown.buttons()[..2], ["Edit", "Share"]);

    let refused = bot.ask(MEMBER, "<Card titel=\"a\" />").await;
    assert_has(&refused, "1:7: `Card` has no attribute `titel`");
    assert_eq!(bot.model.requests().len(), 0);
    bot.finish().await;
}

#[tokio::test]
async fn two_hundred_votes_are_counted_at_slacks_pace_and_outlive_a_crash() {
    let mut bot = Scenario::start(json!({})).await;
    let crowd = bot.slack.add_crowd(200);
    let poll = answer_to(&mut bot, MEMBER, POLL).await;

    for (voter, day) in crowd
        .iter()
        .zip(["Mon", "Tue", "Tue", "Wed"].iter().cycle())
    {
        click(&bot, voter, &poll, day);
    }
    let counted = bot.edited(&poll, "200 votes").await.visible_text();
    for count in ["Mon: 50", "Tue: 100", "Wed: 50"] {
        assert_has(&counted, count);
    }
    click(&bot, &crowd[1], &poll, "Wed");
    bot.edited(&poll, "Tue: 99").await;
    let updates = bot.slack.calls("chat.update");
    // Each vote needing an update of its own would have taken five minutes.
    assert!((2..50).contains(&updates.len()));
    let fifty_a_minute = Duration::from_millis(1200);
    assert!(
        updates
            .windows(2)
            .all(|it| it[1].at - it[0].at >= fifty_a_minute)
    );

    bot.kill_and_restart().await;
    bot.until("the socket is back", || bot.slack.open_sockets() == 1)
        .await;
    for day in ["Mon", "Tue", "Wed", "Wed"] {
        click(&bot, &crowd[0], &poll, day);
    }
    let changed = bot.edited(&poll, "Wed: 52").await;
    for count in ["Mon: 49", "Tue: 99", "200 votes"] {
        assert_has(&changed.visible_text(), count);
    }
    assert_eq!(changed.buttons(), poll.buttons());

    click(&bot, GUEST, &poll, "Mon");
    assert_has(&whispered(&mut bot, GUEST).await, "no access");
    bot.finish().await;
}

#[tokio::test]
async fn refresh_reads_again_with_the_clickers_rights() {
    let (mut bot, server) = with_errors_tool(json!({})).await;
    let message = charted(&mut bot).await;

    click(&bot, MEMBER, &message, "Refresh");
    assert_has(
        &whispered(&mut bot, MEMBER).await,
        "left the message as it is",
    );
    assert_eq!(server.seen().len(), 1);

    for expected in [20, 30] {
        click(&bot, ADMIN, &message, "Refresh");
        let now = || bot.slack.bot_messages().remove(0);
        bot.until("it is new", || first_value(&now()) == expected)
            .await;
        assert_has(&now().visible_text(), "Look.");
        assert_has(&now().visible_text(), "refreshed by admin");
    }
    assert_eq!(bot.model.requests().len(), 2);
    bot.finish().await;
}

#[tokio::test]
async fn refresh_repeats_no_write() {
    let posting = json!({"tools": {"errors": {"method": "POST"}}});
    let (mut bot, server) = with_errors_tool(posting).await;
    bot.push(&[("policies/a.kdl", "allow tool=\"errors\"")])
        .await;
    let message = charted(&mut bot).await;

    click(&bot, ADMIN, &message, "Refresh");

    assert_has(&whispered(&mut bot, ADMIN).await, "only reads");
    assert_eq!(server.seen().len(), 1);
    bot.finish().await;
}

#[tokio::test]
async fn a_command_runs_again_and_a_job_keeps_one_message() {
    let (mut bot, _server) = with_errors_tool(json!({})).await;
    let command = format!(
        "---\nsteps: {{errors: {{tool: errors}}}}\nreply: \"{{{{ steps.errors }}}}\"\nblocks: {CHART}\n---\n"
    );
    let job =
        format!("every: 1000h\ntier: privileged\nchannel: {GENERAL}\nrun: board\nin_place: true");
    bot.push(&[
        ("commands/board.md", &command),
        ("schedules/board.yaml", &job),
    ])
    .await;

    bot.slack.slash(ADMIN, GENERAL, "/ishu", "board");
    let answer = bot.next_message().await;
    click(&bot, ADMIN, &answer, "Refresh");
    assert_eq!(first_value(&bot.edited(&answer, "api | 20").await), 20);

    bot.cli(&["ask", "/jobs run board"]).await.text();
    let board = bot.next_message().await;
    assert_eq!((first_value(&board), &board.thread_ts), (json!(30), &None));
    bot.cli(&["ask", "/jobs run board"]).await.text();
    assert_eq!(first_value(&bot.edited(&board, "api | 40").await), 40);
    bot.finish().await;
}

#[tokio::test]
async fn edit_takes_markup_or_an_instruction_from_those_who_may() {
    let (mut bot, _server) = with_errors_tool(json!({})).await;
    let message = charted(&mut bot).await;

    let dialog = open(&bot, ADMIN, &message, "Edit").await;
    let source = format!("Look.\n\n{}", markup::fenced(CHART));
    assert_eq!(dialog["blocks"][1]["element"]["initial_value"], source);
    bot.slack
        .submit_view(ADMIN, json!({"text": source.replace("title", "titel")}));
    let error = || bot.slack.view(ADMIN).unwrap()["errors"]["text"].clone();
    bot.until("it shows the error", || error().is_string())
        .await;

    bot.slack
        .submit_view(ADMIN, json!({"text": source.replace("Look", "See")}));
    assert_eq!(first_value(&bot.edited(&message, "See.").await), 20);
    assert_eq!(bot.model.requests().len(), 2);

    open(&bot, MEMBER, &message, "Edit").await;
    bot.slack
        .submit_view(MEMBER, json!({"instruction": "say all is well"}));
    assert_has(&whispered(&mut bot, MEMBER).await, "Only whoever asked");

    script(
        &bot,
        [showing(&CHART.replace("bar", "pie")), Answer::status(500)],
    );
    open(&bot, ADMIN, &message, "Edit").await;
    bot.slack
        .submit_view(ADMIN, json!({"instruction": "make it a pie"}));
    let pie = bot.edited(&message, "Look.").await;
    assert_eq!(
        block_of(&pie, "data_visualization")["chart"]["segments"][0]["value"],
        30
    );
    assert_has(&bot.model.requests()[2].raw, "make it a pie");

    open(&bot, ADMIN, &message, "Edit").await;
    bot.slack
        .submit_view(ADMIN, json!({"instruction": "again"}));
    assert_has(&whispered(&mut bot, ADMIN).await, "could not reach a model");
    assert_eq!(bot.slack.bot_messages()[0].blocks, pie.blocks);
    bot.finish().await;
}

#[tokio::test]
async fn an_edit_adds_and_removes_parts() {
    let mut bot = Scenario::start(json!({})).await;
    let message = answer_to(&mut bot, MEMBER, "<Divider />").await;
    let edit = async |bot: &Scenario, from: &BotMessage, markup: &str| {
        open(bot, MEMBER, from, "Edit").await;
        bot.slack
            .submit_view(MEMBER, json!({"text": markup::fenced(markup)}));
    };

    edit(&bot, &message, &"Header Long\n".repeat(60)).await;
    let second = bot.next_message().await;
    edit(&bot, &second, "Header Short").await;

    bot.until("one is left", || bot.slack.bot_messages().len() == 1)
        .await;
    assert_eq!(
        bot.edited(&message, "Short").await.buttons(),
        message.buttons()
    );
    bot.finish().await;
}

#[tokio::test]
async fn share_follows_the_visibility_rule() {
    let (mut bot, _server) = with_errors_tool(json!({})).await;
    let public = charted(&mut bot).await;
    bot.slack.mention(MEMBER, PRIVATE, None, POLL);
    let private = bot.next_message().await;
    let open_to_all = answer_to(&mut bot, MEMBER, POLL).await;

    let refused = [
        (MEMBER, &private, GENERAL, "I cannot share"),
        (ADMIN, &public, SHARED, "I cannot share"),
        (MEMBER, &public, PRIVATE, "I cannot share"),
        (OTHER_MEMBER, &open_to_all, PRIVATE, "both in"),
    ];
    for (user, message, channel, refusal) in refused {
        share(&bot, user, message, channel).await;
        assert_has(&whispered(&mut bot, user).await, refusal);
    }

    share(&bot, ADMIN, &public, PRIVATE).await;
    let copy = bot.next_message().await;
    assert_has(&whispered(&mut bot, ADMIN).await, "Shared.");
    assert_eq!(
        (copy.channel.as_str(), first_value(&copy)),
        (PRIVATE, json!(10))
    );
    click(&bot, ADMIN, &copy, "Refresh");
    assert_eq!(
        first_value(&bot.edited(&copy, "refreshed by admin").await),
        20
    );
    assert_eq!(first_value(&bot.slack.bot_messages()[0]), 10);
    bot.finish().await;
}

#[tokio::test]
async fn a_button_speaks_as_the_clicker_and_does_nothing_else() {
    let (mut bot, _server) = with_errors_tool(json!({})).await;
    let buttons = "Button Why?\nButton /pause\nButton(say=\"see other.example.com\") Graph";
    script(&bot, [showing(buttons)]);
    let message = answer_to(&mut bot, ADMIN, "hi").await;
    bot.model
        .script(|_| showing("Image(src=\"https://other.example.com/a\" alt=\"a\")"));

    click(&bot, MEMBER, &message, "💬 Why?");
    let answer = bot.next_message().await;
    assert_eq!(answer.thread_ts, message.thread_ts);
    assert_has(&answer.visible_text(), "member: Why?");
    let request = bot.model.requests().pop().unwrap();
    assert!(!request.tools.contains(&"errors".to_owned()));
    std::assert_matches!(request.messages.last(), Some((Role::User, text)) if text.contains("Why?"));

    click(&bot, ADMIN, &message, "💬 /pause");
    assert_has(&bot.next_message().await.visible_text(), "Look.");
    click(&bot, ADMIN, &message, "💬 Graph");
    assert_lacks(
        &json!(bot.next_message().await.blocks).to_string(),
        "image_url",
    );
    bot.finish().await;
}

#[tokio::test]
async fn a_picture_is_uploaded_or_gives_way_to_slacks_own_chart() {
    let mut bot = Scenario::start(json!({})).await;
    let drawn = answer_to(&mut bot, MEMBER, &markup::fenced(&dense_chart(60))).await;
    let file = block_of(&drawn, "image")["slack_file"]["id"]
        .as_str()
        .unwrap();
    assert!(bot.slack.file(file).unwrap().starts_with(b"\x89PNG"));

    bot.slack.fault(
        "files.getUploadURLExternal",
        Fault::Error("storage_limit_reached"),
    );
    let native = answer_to(&mut bot, MEMBER, &markup::fenced(&dense_chart(80))).await;
    block_of(&native, "data_visualization");
    bot.finish().await;
}

#[tokio::test]
async fn the_summary_reads_this_channel_with_its_pins_canvases_and_lists() {
    let mut bot = Scenario::start(json!({"tiers": {"basic": {"tools": ["read_channel"]}}})).await;
    bot.push(&[(
        "commands/summary.md",
        include_str!("../../../commands/summary.md"),
    )])
    .await;
    bot.model.script(|_| Answer::text("In brief."));
    bot.slack.say(ADMIN, PRIVATE, None, "a secret");
    bot.slack
        .add_canvas(PRIVATE, "Secret plans", "<p>a secret</p>");
    bot.slack.pin(
        GENERAL,
        &bot.slack.say(ADMIN, GENERAL, None, "No deploys on Friday"),
    );
    bot.slack.add_canvas(
        GENERAL,
        "On call",
        "<h1>Rota</h1><p>Swap on <b>Monday</b></p>",
    );
    let choices = json!({"choices": [{"value": "o1", "label": "Done"}]});
    let schema =
        json!([{"id": "c1", "name": "Task"}, {"id": "c2", "name": "State", "options": choices}]);
    let fields = json!([{"column_id": "c1", "text": "Renew the domain"}, {"column_id": "c2", "value": "o1"}]);
    bot.slack
        .add_list(GENERAL, "Chores", schema, json!([{"fields": fields}]));

    bot.slack.slash(MEMBER, GENERAL, "/ishu", "summary");

    assert_has(&bot.next_message().await.visible_text(), "In brief.");
    let prompt = bot.model.requests().remove(0).messages.pop().unwrap().1;
    assert_eq!(
        prompt.matches("admin: No deploys on Friday").count(),
        2,
        "{prompt}"
    );
    assert_has(&prompt, "Canvas \"On call\":\n# Rota");
    assert_has(
        &prompt,
        "List \"Chores\":\nTask: Renew the domain\nState: Done",
    );
    assert_lacks(&prompt, "secret");
    bot.finish().await;
}
