//! Many tools are offered as an index, and called through it.

use super::*;

fn through(tool: &str, arguments: Value) -> Value {
    json!({"tool": tool, "arguments": arguments})
}

#[tokio::test]
async fn two_hundred_tools_add_under_three_kilobytes_however_they_are_spread() {
    let mut bot = start(json!({}), "").await;
    let size = async |bot: &mut Scenario| {
        offered(bot, ADMIN).await;
        bot.model.requests().pop().unwrap().raw.len()
    };
    let without = size(&mut bot).await;

    for (servers, more) in [(1, 190), (10, 10)] {
        let entry = |number| (format!("server-{number}"), scripted(json!({"MORE": more})));
        let entries: serde_json::Map<_, _> = (0..servers).map(entry).collect();
        bot.reconfigure(json!({"mcp": entries})).await;

        let added = size(&mut bot).await - without;

        assert!(added < 3000, "{added}");
        assert_eq!(offered(&mut bot, ADMIN).await, ["mcp_find", "mcp_call"]);
        let listed = bot.cli(&["tools"]).await.text();
        assert_eq!(listed.matches("mcp_server-").count(), 200);
        let request = bot.model.requests().pop().unwrap().raw;
        assert_eq!(request.matches("_*: big connect").count(), servers);
    }
    bot.finish().await;
}

#[tokio::test]
async fn a_tool_is_found_by_words_or_by_name_and_only_in_ones_own_tier() {
    let mut bot = prepare(json!({"s": scripted(json!({"MORE": 190}))}), "").await;
    bot.push_config(json!({"tiers": {"basic": {"tools": ["mcp_s_get_*"]}}}));
    bot.launch().await;
    let mut find =
        async |query: &str| call_as(&mut bot, MEMBER, "mcp_find", json!({"query": query})).await;

    let by_words = find("Reports about Topic177").await;
    assert!(
        by_words.starts_with("mcp_s_get_report_number_177: "),
        "{by_words}"
    );
    assert_has(&by_words, "field_177");
    assert_has(&by_words, "And 127 more.");
    let by_name = find("get_report_number_7, mcp_s_get_report_number_80").await;
    assert_eq!(by_name.matches("mcp_s_").count(), 2, "{by_name}");
    assert_has(&by_name, "field_80");
    let elsewhere = find("crash").await;
    assert_has(&elsewhere, "Nothing matches");
    assert_lacks(&elsewhere, "crash");
    bot.finish().await;
}

#[tokio::test]
async fn a_call_through_the_index_passes_the_gate_under_its_own_name() {
    let policies = "allow tool=\"mcp_s_echo|mcp_call\"\ndeny tool=\"mcp_s_crash\"";
    let mut bot = start(json!({"s": scripted(json!({"MORE": 190}))}), policies).await;

    for arguments in [json!({"n": 1}), json!("{\"n\": 1}")] {
        let result = call(&mut bot, "mcp_call", through("mcp_s_echo", arguments)).await;
        assert_eq!(result, "echo got {\"n\": 1}");
    }
    for (user, tool, refusal) in [
        (ADMIN, "mcp_s_crash", "policies/main.kdl:2"),
        (MEMBER, "mcp_s_echo", "no tool named mcp_s_echo"),
        (ADMIN, "mcp_call", "no tool named mcp_call"),
        (ADMIN, "runbook_search", "begins with `mcp_`"),
    ] {
        let result = call_as(&mut bot, user, "mcp_call", through(tool, json!({}))).await;
        assert_has(&result, refusal);
    }
    call_then_repeat(
        &bot,
        "mcp_call",
        through("mcp_s_get_report_number_3", json!({})),
    );
    bot.slack.mention(ADMIN, GENERAL, None, "go");
    let card = bot.next_message().await;
    assert_has(&card.visible_text(), "mcp_s_get_report_number_3");
    bot.slack.click(ADMIN, &card.channel, &card.ts, "Approve");
    assert_has(
        &bot.next_message().await.visible_text(),
        "get_report_number_3 got",
    );

    let audit = bot.audit().await;
    let allowed = audit.iter().filter(|record| record["decision"] == "allow");
    let mut allowed: Vec<&str> = allowed.filter_map(|it| it["tool"].as_str()).collect();
    allowed.sort_unstable();
    assert_eq!(
        allowed,
        ["mcp_s_echo", "mcp_s_echo", "mcp_s_get_report_number_3"]
    );
    bot.finish().await;
}

#[tokio::test]
async fn a_schema_that_a_model_api_would_refuse_is_served_by_the_index_alone() {
    let mut bot = start(json!({"s": scripted(json!({}))}), ALLOW_ALL).await;
    for (name, schema) in [
        ("odd_choice", json!({"oneOf": [{"required": ["a"]}]})),
        ("odd_list", json!({"properties": {"a": {"type": "array"}}})),
        ("odd_name", json!({"properties": {"$filter": {}}})),
        ("odd `words`", json!({})),
    ] {
        call(
            &mut bot,
            "mcp_s_learn",
            json!({"name": name, "schema": schema}),
        )
        .await;
    }
    bot.until_logged("1 left out").await;
    until_status(&bot, "s", true, "13 tools").await;

    let tools = offered(&mut bot, ADMIN).await;

    assert_eq!(tools.len(), 12, "{tools:?}");
    let request = bot.model.requests().pop().unwrap().raw;
    assert_has(&request, "mcp_s_*: odd_choice odd_list odd_name\"");
    let result = call(&mut bot, "mcp_call", through("mcp_s_odd_name", json!({}))).await;
    assert_eq!(result, "odd_name got {}");
    bot.finish().await;
}

#[tokio::test]
async fn up_to_forty_tools_and_32_kilobytes_are_offered_whole() {
    let mut bot = start(json!({}), "").await;
    for (more, words, count) in [(30, 20, 40), (31, 20, 2), (1, 3300, 11), (1, 3600, 2)] {
        let server = scripted(json!({"MORE": more, "WORDS": words}));
        bot.reconfigure(json!({"mcp": {"s": server}})).await;
        assert_eq!(
            offered(&mut bot, ADMIN).await.len(),
            count,
            "{more} {words}"
        );
    }
    bot.finish().await;
}
