use super::*;
use crate::blocks::answers::script;
use crate::support::program::{assert_has, assert_lacks};

const QUESTION: &str = "what is the billing code word?";

#[tokio::test]
async fn forgetting_shows_what_went_and_leaves_no_copy() {
    let mut bot = start(json!({})).await;
    command(
        &mut bot,
        MEMBER,
        GENERAL,
        "remember The billing code word is Pluto",
    )
    .await;
    command(
        &mut bot,
        MEMBER,
        GENERAL,
        "remember Deploys freeze on Friday",
    )
    .await;
    assert_has(&command(&mut bot, ADMIN, OPS, "memory").await, "Pluto");
    bot.model
        .script(|request| match request.raw.contains("Pluto") {
            true => Answer::text("The billing code word is Pluto."),
            false => Answer::text("I do not know."),
        });
    let dm = bot.slack.dm_channel(ADMIN);
    let copy = ask(&mut bot, ADMIN, &dm, QUESTION).await;
    assert_has(&copy.answer.visible_text(), "Pluto");

    let told = command(&mut bot, MEMBER, OPS, "forget  CODE word   is").await;
    assert_has(&told, "I have forgotten 1:");
    assert_has(&told, "The billing code word is Pluto");

    let resumed = ask_in(&mut bot, ADMIN, &dm, Some(&copy.ts), QUESTION).await;
    assert_has(&resumed.seen, "[forgotten]");
    assert_lacks(&resumed.seen, "Pluto");
    let stored = stored_text(&mut bot).await;
    assert_lacks(&stored, "Pluto");
    assert_lacks(&stored, "CODE");
    assert_has(&stored, "Deploys freeze on Friday");
    assert!(!is_indexed(&bot, "pluto").await && is_indexed(&bot, "friday").await);
    bot.finish().await;
}

#[tokio::test]
async fn forgetting_reaches_the_middle_of_a_stored_output_and_the_audit_logs_inputs() {
    let mut bot = start(json!({"limits": {"tool_output_bytes": 400}})).await;
    let filler = "nothing here\n".repeat(200);
    let text = format!("{filler}Crème \"brûlée\" 4711\n{filler}");
    bot.push(&[("runbooks/pluto.md", &text)]).await;
    let call = Answer::call("runbook_read", json!({"name": "pluto"}));
    script(&bot, [call, Answer::text("Read.")]);
    let read = ask(&mut bot, ADMIN, GENERAL, "read the runbook").await;
    assert_lacks(&read.seen, "4711");

    let told = command(&mut bot, ADMIN, GENERAL, "forget CRÈME \"brûlée\"").await;

    assert_has(&told, "I have forgotten 1:");
    let mut audit = bot.audit().await;
    audit.retain(|record| record["tool"] == "runbook_read");
    assert_eq!((audit.len(), audit[0].get("inputs")), (1, None));
    assert_lacks(&stored_text(&mut bot).await, "4711");
    bot.finish().await;
}

#[tokio::test]
async fn a_summary_that_may_hold_it_is_made_anew() {
    let mut bot = start(json!({})).await;
    let mut models = json!({"api": "openai-chat", "base_url": "${MODEL_BASE_URL}", "model": "m"});
    models["api_key"] = "${OPENAI_API_KEY}".into();
    models["context_tokens"] = 2000.into();
    bot.reconfigure(json!({"models": {"main": [models]}})).await;
    bot.model.script(
        |request| match (request.tools.is_empty(), request.raw.contains("pluto")) {
            (true, true) => Answer::text("They named the ninth planet."),
            (true, false) => Answer::text("They talked."),
            (false, _) => Answer::text("noted ".repeat(150)),
        },
    );
    let first = ask(&mut bot, MEMBER, GENERAL, "the code word is pluto").await;
    let mut seen = String::new();
    while !seen.contains("ninth planet") {
        seen = ask_in(&mut bot, MEMBER, GENERAL, Some(&first.ts), "go on")
            .await
            .seen;
    }

    command(&mut bot, MEMBER, GENERAL, "forget pluto").await;

    let after = ask_in(&mut bot, MEMBER, GENERAL, Some(&first.ts), "go on").await;
    assert_has(&after.seen, "They talked.");
    assert_lacks(&stored_text(&mut bot).await, "ninth planet");
    bot.finish().await;
}

#[tokio::test]
async fn people_forget_their_own_turns_and_only_a_tier_with_the_right_forgets_those_of_others() {
    let mut bot = start(json!({})).await;
    let dm = bot.slack.dm_channel(MEMBER);
    ask(&mut bot, MEMBER, &dm, "pluto is my pet").await;
    ask(&mut bot, OTHER_MEMBER, GENERAL, "pluto is a host").await;
    command(&mut bot, ADMIN, GENERAL, "remember pluto is retired").await;

    let by_member = command(&mut bot, MEMBER, GENERAL, "forget pluto").await;
    assert_has(&by_member, "I have forgotten 1:");
    assert_lacks(&by_member, "pet");
    ask(&mut bot, MEMBER, &dm, "pluto is my dog").await;
    let by_admin = command(&mut bot, ADMIN, GENERAL, "forget pluto is a").await;
    assert_has(&by_admin, "I have forgotten 1:");
    assert_has(&by_admin, "pluto is a host");
    let by_admin = command(&mut bot, ADMIN, GENERAL, "forget my dog").await;
    assert_has(&by_admin, "Nothing that you may");

    let by_operator = bot.cli(&["ask", "/forget pluto"]).await.text();
    assert_has(&by_operator, "I have forgotten 2:");
    assert_lacks(&stored_text(&mut bot).await, "pluto");
    bot.finish().await;
}

#[tokio::test]
async fn a_word_that_is_everywhere_is_forgotten_only_on_insistence() {
    let mut bot = start(json!({})).await;
    for number in 0..21 {
        command(
            &mut bot,
            MEMBER,
            GENERAL,
            &format!("remember db-{number} is a host"),
        )
        .await;
    }
    assert_has(
        &command(&mut bot, MEMBER, GENERAL, "forget host").await,
        "erased nothing",
    );
    assert_has(
        &command(&mut bot, MEMBER, GENERAL, "forget db-1").await,
        "forgotten 1:",
    );
    command(&mut bot, MEMBER, GENERAL, "remember db-99 is a host").await;
    assert_has(
        &command(&mut bot, MEMBER, GENERAL, "forget --all host").await,
        "forgotten 21:",
    );
    bot.finish().await;
}

#[tokio::test]
async fn the_model_forgets_only_with_approval_and_keeps_no_trace_of_asking() {
    let mut bot = start(json!({})).await;
    command(&mut bot, ADMIN, GENERAL, "remember the code word is pluto").await;
    let forget = r#"call memories {"forget": "pluto"}"#;
    let card = ask(&mut bot, ADMIN, GENERAL, forget).await.answer;
    assert_has(&command(&mut bot, ADMIN, GENERAL, "memory").await, "pluto");

    bot.slack.click(ADMIN, &card.channel, &card.ts, "Approve");

    assert_has(&bot.next_message().await.visible_text(), "forgotten 1:");
    bot.edited(&card, "Approved by").await;
    assert_lacks(&stored_text(&mut bot).await, "pluto");
    bot.finish().await;
}

#[tokio::test]
async fn only_whole_words_that_were_said_are_matched() {
    let mut bot = start(json!({})).await;
    let folder = bot.path("pluto");
    std::fs::create_dir(&folder).unwrap();
    let shell = json!({"kind": "shell", "grants": {"privileged": {"write": [folder]}}});
    bot.reconfigure(json!({"tools": {"bash": shell}})).await;
    let question = "la société, le café, который, eris’s _moon_, 数据库db很慢";
    assert_has(&ask(&mut bot, ADMIN, GENERAL, question).await.seen, "pluto");

    for words in [
        "pluto", "answered", "scripted", "été", "caf", "кот", "UTC", "admin",
    ] {
        let told = command(&mut bot, ADMIN, GENERAL, &format!("forget {words}")).await;
        assert_has(&told, "Nothing that you may");
    }
    for words in ["SOCIÉTÉ", "eris's", "moon", "据库", "db"] {
        let told = command(&mut bot, ADMIN, GENERAL, &format!("forget {words}")).await;
        assert_has(&told, "I have forgotten 1:");
        ask(&mut bot, ADMIN, GENERAL, question).await;
    }
    bot.finish().await;
}

#[tokio::test]
async fn saying_a_commands_words_first_does_not_let_anyone_wipe_its_audit_record() {
    let mut bot = start(json!({})).await;
    bot.push(&[("runbooks/a.md", "Nothing.")]).await;
    let first = ask(&mut bot, MEMBER, GENERAL, "pluto is slow").await;
    let search = r#"call runbook_search {"query": "pluto"}"#;
    ask_in(&mut bot, ADMIN, GENERAL, Some(&first.ts), search).await;

    command(&mut bot, MEMBER, GENERAL, "forget pluto").await;

    let after = ask_in(&mut bot, ADMIN, GENERAL, Some(&first.ts), "go on").await;
    assert_lacks(&after.seen, "pluto");
    assert_has(&json!(bot.audit().await).to_string(), "pluto");
    command(&mut bot, ADMIN, GENERAL, "forget pluto").await;
    assert_lacks(&stored_text(&mut bot).await, "pluto");
    bot.finish().await;
}

#[tokio::test]
async fn a_question_can_be_forgotten_before_it_is_answered() {
    let mut bot = start(json!({})).await;
    bot.model.script(|_| Answer::hang());
    bot.slack
        .mention(MEMBER, GENERAL, None, "the code word is pluto");
    bot.until("the model is asked", || !bot.model.requests().is_empty())
        .await;

    let told = bot.cli(&["ask", "/forget pluto"]).await.text();

    assert_has(&told, "I have forgotten 1:");
    bot.model.script(|_| Answer::text("Noted."));
    bot.kill_and_restart().await;
    bot.next_message().await;
    assert_lacks(&stored_text(&mut bot).await, "pluto");
    bot.finish().await;
}
