//! No configured secret reaches a child, the model, Slack, the log or the store.

use super::*;
use crate::support::fake_model::API_KEY;
use crate::support::scripts::with_shell;

#[tokio::test]
async fn a_secret_is_masked_wherever_it_comes_from() {
    let mut bot = with_shell(json!({}), "allow tool=\"bash\"").await;
    bot.set_variable("ISHU_LOG", "info,model");
    bot.kill_and_restart().await;
    let (file, (head, tail)) = (bot.path("marks").join("key"), API_KEY.split_at(10));
    std::fs::write(&file, API_KEY).unwrap();
    let file = file.display();

    assert_lacks(&bot.ask(ADMIN, "$ env").await, "OPENAI");
    for question in [
        format!("is {API_KEY} my key?"),
        format!("$ cat {file}"),
        format!("$ base64 {file}"),
        format!("$ printf {head}; sleep 0.2; printf {tail}"),
    ] {
        assert_has(&bot.ask(ADMIN, &question).await, "[masked:OPENAI_API_KEY]");
    }
    bot.model
        .script(|_| Answer::text(format!("I guess {API_KEY}")));
    assert_has(&bot.ask(ADMIN, "guess").await, "[masked:OPENAI_API_KEY]");

    assert_has(&bot.log(), "I guess [masked:OPENAI_API_KEY]");
    let store = std::fs::read(bot.path("state/ishu.redb")).unwrap();
    let requests: Vec<String> = bot.model.requests().into_iter().map(|it| it.raw).collect();
    let everything = [
        String::from_utf8_lossy(&store).into_owned(),
        format!("{:?}", bot.slack.bot_messages()),
        requests.concat(),
        bot.log(),
    ];
    for secret in [API_KEY, BOT_TOKEN, APP_TOKEN] {
        let leak = everything.iter().position(|text| text.contains(secret));
        assert_eq!(leak, None, "{secret}");
    }
    bot.finish().await;
}

#[tokio::test]
async fn a_mask_is_never_written_back_and_a_commit_hash_is_not_masked() {
    let mut bot = with_shell(json!({}), "allow tool=\"bash*\"").await;
    let hash = bot.status().await["applied"].as_str().unwrap().to_owned();

    assert_has(&bot.ask(ADMIN, &format!("$ echo {hash}")).await, &hash);
    bot.ask(ADMIN, "$ echo KEY=[masked:OPENAI_API_KEY] > settings")
        .await;
    call_then_repeat(
        &bot,
        "bash_write_file",
        json!({"path": "a", "content": "[masked:KEY]"}),
    );
    bot.ask(ADMIN, "write").await;

    for refusal in [3, 5] {
        assert_has(&bot.model.requests()[refusal].last().1, "mask");
    }
    let audit = bot.audit().await;
    assert_eq!(
        audit
            .iter()
            .filter(|record| record.to_string().contains("\"allow\""))
            .count(),
        1
    );
    bot.finish().await;
}

#[tokio::test]
async fn a_secret_is_masked_as_other_languages_write_json() {
    let mut bot = Scenario::prepare(json!({"alerts": {"token": "${PLANTED}"}})).await;
    bot.set_variable("PLANTED", "pä&ss=word");
    bot.launch().await;

    for spelling in [
        r"p\u00e4&ss=word",
        r"pä\u0026ss=word",
        r"pä\u0026ss\u003dword",
    ] {
        bot.ask(MEMBER, spelling).await;
        let asked = bot.model.requests().pop().unwrap();
        assert!(asked.last().1.ends_with("[masked:PLANTED]"), "{spelling}");
    }
    bot.finish().await;
}

#[tokio::test]
async fn a_secret_is_masked_in_the_list_of_tools_and_a_switch_is_no_secret() {
    let params = json!({"key": {"type": "string", "default": "${OPENAI_API_KEY}"}});
    let tool = json!({"kind": "http", "url": "${MODEL_BASE_URL}/{{ key }}", "params": params});
    let command = json!({"description": "Uses ${OPENAI_API_KEY}", "tool": true, "steps": {"a": {"tool": "look"}}});
    let patch = json!({"tools": {"look": tool}, "commands": {"peek": command}, "memory": {"enabled": "${ON}"}});
    let mut bot = Scenario::prepare(patch).await;
    bot.set_variable("ON", "true");
    bot.launch().await;

    bot.ask(ADMIN, "is that true").await;

    let sent = &bot.model.requests()[0].raw;
    assert_eq!(sent.matches("[masked:OPENAI_API_KEY]").count(), 2, "{sent}");
    assert_has(sent, "is that true");
    bot.finish().await;
}
