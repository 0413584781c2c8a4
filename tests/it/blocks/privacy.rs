//! What markup may not carry into a message or the store.

use super::answers::*;
use super::living::*;
use super::*;
use crate::support::fake_model::Answer;
use crate::support::scenario::Scenario;

const TABLE: &str = "Table(from=\"bash\")";

#[tokio::test]
async fn search_results_are_not_written_into_an_answer() {
    let mut bot = Scenario::start(json!({})).await;
    for text in ["outage zebra-1", "outage zebra-2"] {
        bot.slack.say(MEMBER, GENERAL, None, text);
    }
    let search = Answer::call("search_slack", json!({"query": "outage"}));
    let table = || showing("Table(from=\"search_slack\")");
    script(&bot, [search, table(), table(), table()]);

    let answer = answer_to(&mut bot, ADMIN, "list them").await;

    assert_has(&bot.model.requests()[1].last().1, "zebra-1");
    assert_has(&answer.visible_text(), "it may not be stored");
    assert_eq!(answer.buttons(), ["Edit", "Share"]);
    assert!(bot.terminate().await);
    let store = std::fs::read(bot.path("state").join("ishu.redb")).unwrap();
    let store = String::from_utf8_lossy(&store);
    assert!(store.contains("list them") && !store.contains("zebra"));
    bot.finish().await;
}

#[tokio::test]
async fn a_secret_is_masked_however_the_data_or_the_markup_spells_it() {
    let mut bot = with_shell(json!({})).await;
    let rest = BOT_TOKEN.strip_prefix('x').unwrap();
    // The second is cut in two where a long cell is trimmed.
    let padding = "word ".repeat(78);
    let rows = format!(r#"[{{"a":"\u0078{rest}","n":1}},{{"a":"{padding}\u0078{rest}","n":2}}]"#);
    let command = json!({"command": format!("printf %s '{rows}'")});
    let markup = format!("{TABLE}\nCard(title=\"\\u0078{rest}\") &#120;{rest}");
    script(&bot, [Answer::call("bash", command), showing(&markup)]);

    let answer = answer_to(&mut bot, ADMIN, "list them").await;

    assert_has(&block_of(&answer, "table").to_string(), "[masked:");
    assert_has(&block_of(&answer, "card").to_string(), "[masked:");
    assert_lacks(&json!(answer.blocks).to_string(), "xoxb");
    bot.finish().await;
}

#[tokio::test]
async fn a_part_of_a_result_does_not_pass_for_the_whole() {
    let cases = [
        (
            json!({"limits": {"stored_output_bytes": 300_000}}),
            "limits.stored_output_bytes",
        ),
        (json!({"retention": {"outputs": "1ms"}}), "has expired"),
    ];
    for (config, cause) in cases {
        let mut bot = with_shell(config).await;
        let list = json!({"command": "echo 'a | b'; seq -f 'web | %g' 70000"});
        script(&bot, [Answer::call("bash", list), Answer::text("Fine.")]);
        let thread = answer_to(&mut bot, ADMIN, "look").await.thread_ts;

        bot.model.script(|_| showing(TABLE));
        bot.slack
            .mention(ADMIN, GENERAL, thread.as_deref(), "list them");

        let text = bot.next_message().await.visible_text();
        assert_has(&text, cause);
        bot.finish().await;
    }
}

#[tokio::test]
async fn what_is_forgotten_is_not_refreshed_shared_or_voted_on() {
    let (mut bot, server) = with_errors_tool(json!({})).await;
    let call = Answer::call("errors", json!({"which": "zebra"}));
    script(&bot, [call, Answer::text("Fine."), showing(CHART)]);
    let asked = bot.slack.mention(ADMIN, GENERAL, None, "look");
    bot.next_message().await;
    bot.slack.mention(ADMIN, GENERAL, Some(&asked), "chart it");
    let chart = bot.next_message().await;
    let poll = answer_to(&mut bot, ADMIN, POLL).await;
    for phrase in ["/forget zebra", "/forget Wed"] {
        bot.cli(&["ask", phrase]).await.text();
    }

    click(&bot, ADMIN, &chart, "Refresh");
    assert_has(&whispered(&mut bot, ADMIN).await, "left the message");
    assert_eq!(server.seen().len(), 1);
    click(&bot, ADMIN, &poll, "Mon");
    assert_has(&whispered(&mut bot, ADMIN).await, "forgotten");
    share(&bot, ADMIN, &poll, PRIVATE).await;
    assert_has(&whispered(&mut bot, ADMIN).await, "forgotten");
    bot.finish().await;
}

#[tokio::test]
async fn forgetting_reaches_the_copy_that_someone_elses_edit_made() {
    let mut bot = Scenario::start(json!({})).await;
    let message = answer_to(&mut bot, MEMBER, "<Header>zebra</Header>").await;
    open(&bot, ADMIN, &message, "Edit").await;
    let text = markup::fenced("Header zebra crossing");
    bot.slack.submit_view(ADMIN, json!({"text": text}));
    bot.edited(&message, "crossing").await;

    bot.slack.slash(MEMBER, GENERAL, "/ishu", "forget zebra");
    assert_has(&bot.next_message().await.visible_text(), "I have forgotten");

    share(&bot, ADMIN, &message, PRIVATE).await;
    assert_has(&whispered(&mut bot, ADMIN).await, "forgotten");
    bot.finish().await;
}

/// Deleting it erases the turn that its label names.
#[tokio::test]
async fn a_message_that_has_changed_still_names_its_turn() {
    let mut bot = Scenario::start(json!({})).await;
    let poll = answer_to(&mut bot, MEMBER, POLL).await;

    click(&bot, MEMBER, &poll, "Mon");

    let turn = |message: &BotMessage| message.metadata["event_payload"]["request"].clone();
    assert!(turn(&poll).is_string());
    assert_eq!(turn(&bot.edited(&poll, "1 vote").await), turn(&poll));
    bot.finish().await;
}

#[tokio::test]
async fn a_copy_leads_to_the_trace_and_deleting_it_spares_the_original() {
    let (mut bot, _server) = with_errors_tool(json!({})).await;
    let original = charted(&mut bot).await;
    share(&bot, ADMIN, &original, PRIVATE).await;
    let copy = bot.next_message().await;
    assert_has(&whispered(&mut bot, ADMIN).await, "Shared.");

    assert_eq!(copy.footer(), ["View trace"]);
    click(&bot, MEMBER, &copy, "View trace");
    assert_has(&whispered(&mut bot, MEMBER).await, "is not shown to you");
    click(&bot, ADMIN, &copy, "View trace");
    assert_has(&whispered(&mut bot, ADMIN).await, "direct messages");
    let (file, _) = &bot.next_message().await.files[0];
    let page = String::from_utf8(bot.slack.file(file).unwrap()).unwrap();
    assert_has(&page, "chart it");

    bot.slack.delete(&copy.channel, &copy.ts);
    // Events are taken in order, so the deletion is over once this is answered.
    answer_to(&mut bot, MEMBER, POLL).await;
    click(&bot, ADMIN, &original, "Refresh");
    bot.edited(&original, "refreshed by admin").await;
    bot.finish().await;
}
