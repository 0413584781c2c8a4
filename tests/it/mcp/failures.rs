//! Servers that start slowly, crash, hang or say too much.

use std::time::{Duration, Instant};

use super::*;
use crate::support::program::Ran;

/// How many processes descend from Ishu or have its servers' `HOME`, and how many files it has open.
fn footprint(bot: &Scenario) -> (usize, usize) {
    let home = format!("HOME={}", bot.path("state/mcp").display());
    let parent = format!("PPid:\t{}\n", bot.pid());
    let is_ours = |process: &std::fs::DirEntry| {
        let read = |file| std::fs::read_to_string(process.path().join(file)).unwrap_or_default();
        read("status").contains(&parent) || read("environ").contains(&home)
    };
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let files = std::fs::read_dir(format!("/proc/{}/fd", bot.pid())).unwrap();
    (processes.filter(is_ours).count(), files.count())
}

async fn until_footprint(bot: &Scenario, (processes, files): (usize, usize)) {
    bot.until("nothing has piled up", || {
        let now = footprint(bot);
        now.0 == processes && now.1 <= files
    })
    .await;
}

#[tokio::test]
async fn a_hundred_crashes_leave_no_process_or_descriptor_and_repeat_no_call() {
    let mut bot = start(json!({"s": scripted(json!({"MODE": "forks"}))}), ALLOW_ALL).await;
    call(&mut bot, "mcp_s_echo", json!({})).await;
    let baseline = footprint(&bot);
    assert_eq!(baseline.0, 3, "a supervisor, the server and its child");

    for _ in 0..100 {
        let result = call(&mut bot, "mcp_s_crash", json!({})).await;
        assert_has(&result, "may or may not have taken effect");
    }

    assert_eq!(call(&mut bot, "mcp_s_echo", json!({})).await, "echo got {}");
    assert_eq!(
        (events(&bot, "s", "call crash"), events(&bot, "s", "start")),
        (100, 101)
    );
    until_footprint(&bot, baseline).await;
    assert_eq!(
        std::fs::read_dir(bot.path("state/sandbox"))
            .unwrap()
            .count(),
        1
    );
    bot.finish().await;
}

#[tokio::test]
async fn a_hundred_failed_handshakes_and_config_changes_leave_nothing_behind() {
    let mut bot = start(json!({}), ALLOW_ALL).await;
    let working = json!({"mcp": {"s": scripted(json!({"MODE": "forks", "ROUND": 0}))}});
    bot.reconfigure(working.clone()).await;
    call(&mut bot, "mcp_s_echo", json!({})).await;
    let baseline = footprint(&bot);

    for round in 1..=100 {
        let starts = events(&bot, "s", "start");
        let env = match round % 3 {
            0 => json!({"MODE": "broken", "DELAY": 0, "ROUND": round}),
            1 => json!({"MODE": "forks", "DELAY": 1000, "ROUND": round}),
            _ => json!({"MODE": "forks", "DELAY": 0, "ROUND": round}),
        };
        bot.reconfigure(json!({"mcp": {"s": {"env": env}}})).await;
        bot.until("it starts", || events(&bot, "s", "start") > starts)
            .await;
    }

    bot.reconfigure(json!({"mcp": {"s": {"env": {"DELAY": 0}}}}))
        .await;
    call(&mut bot, "mcp_s_echo", json!({})).await;
    until_footprint(&bot, baseline).await;
    bot.reconfigure(json!({"mcp": null})).await;
    until_footprint(&bot, (0, baseline.1)).await;
    bot.finish().await;
}

#[tokio::test]
async fn a_broken_server_is_retried_ever_more_slowly_and_everyone_is_told() {
    let server = scripted(json!({"MODE": "broken", "KEY": "${KEY}"}));
    let began = Instant::now();
    let mut bot = start(json!({"s": server}), "").await;

    let detail = until_status(&bot, "s", false, "exited with status 1").await;
    assert_has(&detail, "it said: Error: the key [masked:KEY] is wrong");
    // An attempt is two starts, one for each handshake. Four pauses double up from 250 ms.
    bot.until("five attempts", || events(&bot, "s", "start") >= 10)
        .await;
    assert!(began.elapsed() > Duration::from_millis(3750));

    assert_eq!(offered(&mut bot, ADMIN).await, [""; 0]);
    assert_has(
        &bot.model.requests()[0].last().1,
        "The MCP server `s` is down",
    );
    assert_lacks(&bot.model.requests()[0].raw, "is wrong");
    offered(&mut bot, MEMBER).await;
    assert_lacks(&bot.model.requests()[1].raw, "MCP");
    let doctor = bot.cli(&["doctor"]).await;
    assert_has(&doctor.out, "FAIL mcp s: it exited");
    assert_eq!(bot.log().matches("mcp s: it exited").count(), 1);
    assert_lacks(&bot.log(), SECRET);
    bot.finish().await;
}

#[tokio::test]
async fn a_hanging_server_delays_neither_boot_nor_commands_nor_other_tiers() {
    let mut bot = start(json!({"s": scripted(json!({"DELAY": 1000}))}), "").await;

    assert_has(&bot.cli(&["ask", "/whoami"]).await.text(), "privileged");
    assert_eq!(offered(&mut bot, MEMBER).await, [""; 0]);
    assert_eq!(until_status(&bot, "s", false, "").await, "starting");

    offered(&mut bot, ADMIN).await;
    assert_has(&bot.model.requests()[1].last().1, "`s` is still starting");
    bot.reconfigure(json!({"mcp": {"s": {"startup_timeout": "100ms"}}}))
        .await;
    until_status(
        &bot,
        "s",
        false,
        "no handshake within 100ms (`startup_timeout`)",
    )
    .await;
    bot.finish().await;
}

#[tokio::test]
async fn the_first_question_and_each_one_shot_command_wait_for_a_slow_server() {
    let mut bot = prepare(json!({"s": scripted(json!({"DELAY": 1}))}), ALLOW_ALL).await;
    call_then_repeat(&bot, "mcp_s_echo", json!({}));

    assert_has(&bot.cli(&["tools"]).await.text(), "mcp_s_echo");
    assert_has(&bot.cli(&["doctor"]).await.out, "ok   mcp s: 10 tools");
    assert_has(
        &Ran::of(&mut bot.command(&["ask", "go"])).await.text(),
        "echo got",
    );
    assert_eq!(
        (events(&bot, "s", "start"), events(&bot, "s", "end")),
        (3, 3)
    );

    bot.launch().await;
    assert_eq!(offered(&mut bot, ADMIN).await.len(), 10);
    bot.finish().await;
}

#[tokio::test]
async fn a_switch_restarts_only_what_changed_and_lets_its_calls_finish() {
    let servers = json!({"same": scripted(json!({})), "other": scripted(json!({}))});
    let mut bot = start(servers, ALLOW_ALL).await;
    call_then_repeat(&bot, "mcp_other_sleep", json!({"seconds": 3}));
    bot.slack.mention(ADMIN, GENERAL, None, "go");
    bot.until("it is called", || events(&bot, "other", "call sleep") == 1)
        .await;

    let changes = json!({"same": {"tools": ["echo"]}, "other": {"env": {"NEW": true}}});
    bot.reconfigure(json!({"mcp": changes})).await;

    assert_has(&bot.next_message().await.visible_text(), "sleep got");
    let surroundings = call(&mut bot, "mcp_other_surroundings", json!({})).await;
    assert_has(&surroundings, "\"NEW\": \"true\"");
    assert_eq!(offered(&mut bot, ADMIN).await.len(), 11);
    assert_eq!(
        (
            events(&bot, "same", "start"),
            events(&bot, "other", "start")
        ),
        (1, 2)
    );
    bot.finish().await;
}

#[tokio::test]
async fn a_call_that_times_out_or_is_stopped_is_cancelled_and_a_stuck_server_is_replaced() {
    let mut bot = start(json!({"s": scripted(json!({}))}), ALLOW_ALL).await;
    let cancelled = |bot: &Scenario| events(bot, "s", "notifications/cancelled");
    call_then_repeat(&bot, "mcp_s_hang", json!({}));
    let thread = bot.slack.mention(ADMIN, GENERAL, None, "go");
    bot.until("it is called", || events(&bot, "s", "call hang") == 1)
        .await;
    bot.slack.say(ADMIN, GENERAL, Some(&thread), "stop");
    bot.next_message().await;
    bot.until("it is cancelled", || cancelled(&bot) == 1).await;

    bot.reconfigure(json!({"mcp": {"s": {"timeout": 1, "startup_timeout": "5s"}}}))
        .await;
    let result = call(&mut bot, "mcp_s_hang", json!({})).await;
    assert_has(&result, "`timeout` of 1s. The call may or may not");
    bot.until("it is cancelled", || cancelled(&bot) == 2).await;
    assert_eq!(events(&bot, "s", "start"), 2);

    call(&mut bot, "mcp_s_sleep", json!({"seconds": 1000})).await;
    assert_eq!(call(&mut bot, "mcp_s_echo", json!({})).await, "echo got {}");
    assert_eq!(events(&bot, "s", "start"), 3);
    bot.finish().await;
}

#[tokio::test]
async fn a_hundred_megabytes_take_little_memory_on_each_transport_and_less_can_be_paged() {
    let (http, plain, sse) = tokio::join!(official("http"), official("json"), official("sse"));
    let servers = json!({
        "stdio": scripted(json!({})),
        "http": {"url": http.url("/mcp")},
        "json": {"url": plain.url("/mcp")},
        "sse": {"url": sse.url("/sse")},
    });
    let mut bot = start(servers, ALLOW_ALL).await;
    offered(&mut bot, ADMIN).await;
    let before = bot.peak_memory_kib();
    let tools = ["stdio", "http", "json", "sse"].map(|server| format!("mcp_{server}_big"));

    for tool in &tools {
        let result = call(&mut bot, tool, json!({"megabytes": 100})).await;
        assert_has(&result, "larger than 16 MiB (`limits.message_mib`)");
    }
    let grown = bot.peak_memory_kib() - before;
    assert!(grown < 64_000, "{grown} KiB");

    for tool in &tools {
        let result = call(&mut bot, tool, json!({"megabytes": 2})).await;
        assert!(
            result.len() < 16_000 && result.contains("[Cut: "),
            "{result}"
        );
    }
    let just_below = call(&mut bot, &tools[0], json!({"megabytes": 15})).await;
    assert_has(&just_below, "[Cut: ");
    bot.finish().await;
}

#[tokio::test]
async fn a_list_of_tools_is_bounded_in_pages_and_in_bytes() {
    let servers = json!({
        "full": scripted(json!({"MORE": 4990, "WORDS": 1})),
        "long": scripted(json!({"MORE": 100_000, "WORDS": 1})),
        "wide": scripted(json!({"MORE": 1000, "WORDS": 10_000})),
    });
    let bot = start(servers, "").await;

    until_status(&bot, "full", true, "5000 tools").await;
    until_status(&bot, "long", false, "over 100 pages").await;
    until_status(&bot, "wide", false, "over 16 MiB").await;
}

#[tokio::test]
async fn only_an_error_in_the_request_shows_that_nothing_was_done() {
    let mut bot = start(json!({"s": scripted(json!({}))}), ALLOW_ALL).await;
    for (code, said) in [
        (-32602, "did not do it"),
        (-32603, "may or may not"),
        (-32000, "may or may not"),
    ] {
        assert_has(
            &call(&mut bot, "mcp_s_echo", json!({"error": code})).await,
            said,
        );
    }
    bot.finish().await;
}
