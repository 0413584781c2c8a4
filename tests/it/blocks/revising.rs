//! Living messages at their limits, and beside streams and an answer's own buttons.

use axum::response::IntoResponse;

use super::answers::*;
use super::living::*;
use super::*;
use crate::support::fake_model::Answer;
use crate::support::scenario::Scenario;
use crate::support::web_server::WebServer;

async fn edit(bot: &Scenario, message: &BotMessage, values: Value) {
    open(bot, MEMBER, message, "Edit").await;
    bot.slack.submit_view(MEMBER, values);
}

#[tokio::test]
async fn a_stream_shows_no_markup_and_the_poll_in_its_place_takes_votes() {
    let mut bot = with_shell(json!({"slack": {"stream_after": "1ms"}})).await;
    let go = bot.path("marks/go");
    let check = format!("[ -e {} ] && break", go.display());
    let wait = json!({"command": format!("for i in $(seq 1200); do {check}; sleep 0.05; done")});
    let first = Answer::call("bash", wait).saying("Looking\n~~~pug\nHeader Draft\n~~~");
    script(&bot, [first, showing(POLL)]);

    bot.slack.mention(ADMIN, GENERAL, None, "ask everyone");
    let is_waiting = || bot.slack.streams().iter().any(|it| !it.tasks.is_empty());
    bot.until("the task shows", is_waiting).await;
    let preview = bot.slack.previews().remove(0);
    assert_has(&preview.visible_text(), "Looking");
    assert_lacks(&preview.visible_text(), "Draft");
    std::fs::write(go, "").unwrap();

    let poll = bot.next_message().await;
    assert_eq!(poll.ts, preview.ts);
    click(&bot, MEMBER, &poll, "Tue");
    assert_eq!(bot.edited(&poll, "Tue: 1").await.footer(), poll.footer());
    bot.finish().await;
}

#[tokio::test]
async fn a_full_message_has_room_for_its_caption_and_both_rows_of_buttons() {
    let mut bot = Scenario::start(json!({})).await;
    let full = |word: &str| markup::fenced(&format!("Header {word}\n").repeat(46));
    let message = answer_to(&mut bot, MEMBER, &full("Old")).await;

    edit(&bot, &message, json!({"text": full("New")})).await;

    let edited = bot.edited(&message, "Edited by").await;
    assert_eq!(edited.buttons(), ["Edit", "Share"]);
    assert!(edited.footer().contains(&"View trace".to_owned()));
    assert_eq!(edited.visible_text().matches("New").count(), 46);
    assert_eq!(bot.slack.refusals(), [""; 0]);
    bot.finish().await;
}

#[tokio::test]
async fn an_edit_cannot_flood_its_thread() {
    let mut bot = Scenario::start(json!({})).await;
    let message = answer_to(&mut bot, MEMBER, "<Divider />").await;

    let long = markup::fenced(&"Header a\n".repeat(46 * 7));
    edit(&bot, &message, json!({"text": long})).await;

    let last = bot.next_message().await;
    assert_has(&last.visible_text(), "The rest is too long");
    assert_eq!(last.buttons(), ["Edit", "Share"]);
    bot.finish().await;
}

#[tokio::test]
async fn an_editor_can_add_an_image_and_have_flawed_markup_mended() {
    let mut bot = Scenario::start(json!({})).await;
    let message = answer_to(&mut bot, MEMBER, "<Divider />").await;

    let image = markup::fenced("Image(src=\"https://graphs.example.com/a.png\" alt=\"a\")");
    edit(&bot, &message, json!({"text": image})).await;
    block_of(&bot.edited(&message, "Edited by").await, "image");

    script(&bot, [showing("Header Mended")]);
    let flawed = markup::fenced("Card(titel=\"a\")");
    edit(
        &bot,
        &message,
        json!({"text": flawed, "instruction": "mend it"}),
    )
    .await;
    bot.edited(&message, "Mended").await;
    bot.finish().await;
}

#[tokio::test]
async fn a_refresh_that_finds_no_data_keeps_the_chart() {
    let server = WebServer::start(|seen| match seen.number {
        1 => axum::Json(json!([])).into_response(),
        count => {
            axum::Json(json!([{"job": "api", "n": count}, {"job": "web", "n": 7}])).into_response()
        }
    })
    .await;
    let tool =
        json!({"kind": "http", "description": "Errors by job", "url": format!("{}/", server.url)});
    let mut bot = Scenario::start(json!({"tools": {"errors": tool}})).await;
    let message = charted(&mut bot).await;

    click(&bot, ADMIN, &message, "Refresh");
    assert_has(&whispered(&mut bot, ADMIN).await, "holds no table");

    click(&bot, ADMIN, &message, "Refresh");
    assert_eq!(first_value(&bot.edited(&message, "refreshed by").await), 2);
    bot.finish().await;
}

#[tokio::test]
async fn a_command_with_no_chart_refreshes_for_those_who_can_run_every_step() {
    let (mut bot, _server) = with_errors_tool(json!({})).await;
    let command = "---\nsteps: {errors: {tool: errors, when: \"'errors' in tools\"}}\n\
                   reply: Now\nblocks: Section {{ steps.errors }}\n---\n";
    bot.push(&[("commands/board.md", command)]).await;
    let answer = answer_to(&mut bot, ADMIN, "/board").await;

    click(&bot, MEMBER, &answer, "Refresh");
    whispered(&mut bot, MEMBER).await;

    click(&bot, ADMIN, &answer, "Refresh");
    bot.edited(&answer, "api | 20").await;
    assert_eq!(bot.slack.calls("chat.update").len(), 1);
    bot.finish().await;
}

#[tokio::test]
async fn a_question_or_a_chart_with_no_data_does_not_replace_the_message() {
    let mut bot = Scenario::start(json!({})).await;
    let message = answer_to(&mut bot, MEMBER, "<Divider />").await;

    for (reply, said) in [
        (Answer::text("Which line do you mean?"), "Which line"),
        (
            showing("Table(from=\"nowhere\")"),
            "left the message as it is",
        ),
    ] {
        bot.model.script(move |_| reply.clone());
        let values = json!({"text": markup::fenced("Divider"), "instruction": "change it"});
        edit(&bot, &message, values).await;
        assert_has(&whispered(&mut bot, MEMBER).await, said);
    }

    assert!(bot.slack.calls("chat.update").is_empty());
    bot.finish().await;
}
