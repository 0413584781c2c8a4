//! Long threads, big output, and the limits that end a turn.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::support::memory::memory_kib;
use crate::support::scripts::with_shell;

#[tokio::test]
async fn each_limit_ends_in_its_name_and_the_findings_so_far() {
    let cases = [
        ("repeats", 2, false),
        ("steps", 3, true),
        ("tokens_per_turn", 2500, true),
    ];
    for (limit, value, varies) in cases {
        let mut bot = Scenario::start(json!({"limits": {limit: value}})).await;
        bot.push(&[DISK_RUNBOOK]).await;
        bot.model.script(move |request| {
            let step = request.messages.len();
            let query = if varies {
                format!("disk {step}")
            } else {
                format!("Disk{}", "!".repeat(step))
            };
            Answer::call("runbook_search", json!({"query": query})).tokens(1000)
        });

        let answer = bot.ask(MEMBER, "go on for ever").await;

        assert_has(&answer, &format!("limits.{limit}"));
        assert_has(&answer, "vacuum the journal");
        assert_eq!(bot.model.requests().len(), 3);
        bot.finish().await;
    }
}

#[tokio::test]
async fn daily_budgets_are_checked_before_each_call_and_outlast_a_restart() {
    let limits = json!({"tokens_per_person_day": 1000, "tokens_per_day": 2000});
    let mut bot = Scenario::start(json!({"limits": limits})).await;
    bot.model.script(|_| Answer::text("costly").tokens(1000));
    assert_eq!(bot.ask(MEMBER, "one").await, "costly");

    bot.kill_and_restart().await;

    assert_has(
        &bot.ask(MEMBER, "two").await,
        "limits.tokens_per_person_day",
    );
    assert_eq!(bot.ask(ADMIN, "three").await, "costly");
    assert_has(
        &bot.ask(OTHER_MEMBER, "four").await,
        "limits.tokens_per_day",
    );
    // Starting, idling and syncing cost nothing.
    assert_eq!(bot.model.requests().len(), 2);
    bot.finish().await;
}

#[tokio::test]
async fn a_long_thread_is_compacted_with_its_calls_and_results_in_pairs() {
    let mut bot = Scenario::start(json!({})).await;
    bot.push(&[(
        "runbooks/long.md",
        &format!("# Long\n\n{}", "wordy text ".repeat(500)),
    )])
    .await;
    // The fake refuses any request whose calls and results do not match.
    bot.model.script(|request| match request.last() {
        _ if request.raw.len() > 20_000 => Answer::too_long(),
        _ if request.tools.is_empty() => Answer::text("the gist"),
        (Role::Tool, _) => Answer::text("read it"),
        _ => Answer::call("runbook_read", json!({"name": "long"})),
    });
    let thread = bot.slack.mention(MEMBER, GENERAL, None, "read");
    bot.next_message().await;

    for _ in 0..8 {
        bot.slack.say(MEMBER, GENERAL, Some(&thread), "again");
        assert_eq!(bot.next_message().await.visible_text(), "read it");
    }

    assert_has(&bot.model.requests().last().unwrap().raw, "the gist");
    bot.finish().await;
}

#[tokio::test]
async fn malformed_arguments_go_back_to_the_model() {
    let mut bot = Scenario::start(json!({})).await;
    bot.model.script(|request| match request.last() {
        (Role::Tool, result) => Answer::text(result),
        _ => Answer::calls(vec![("runbook_search", "{\"query\": ".to_owned())]),
    });

    assert_has(&bot.ask(MEMBER, "search").await, "Mend them and call again");
    bot.finish().await;
}

#[tokio::test]
async fn a_hundred_megabytes_of_output_take_little_memory_and_can_be_searched() {
    let mut bot = with_shell(json!({}), "allow tool=\"bash\"").await;
    let step = AtomicUsize::new(0);
    bot.model.script(move |request| {
        let (_, last) = request.last();
        let half = "yes 'a line of a log, é漢🙂' | head -c 50000000";
        match step.fetch_add(1, Ordering::Relaxed) {
            0 => Answer::call(
                "bash",
                json!({"command": format!("{half}; echo; echo needle 42; {half}")}),
            ),
            1 => {
                let handle = last.split_once("handle ").unwrap().1.get(..10);
                Answer::call(
                    "output_read",
                    json!({"handle": handle, "search": "^needle"}),
                )
            }
            _ => Answer::text(last),
        }
    });
    let before = bot.peak_memory_kib();

    assert_has(&bot.ask(ADMIN, "read the log").await, "needle 42");

    let excerpt = bot.model.requests()[1].last().1.clone();
    assert!(
        excerpt.len() < 16_000 && excerpt.contains("[Cut: "),
        "{excerpt}"
    );
    assert!(bot.peak_memory_kib() - before < 40_000);
    bot.finish().await;
}

#[tokio::test]
async fn the_memory_that_a_burst_took_is_given_back() {
    const BURST: usize = 300;
    let mut bot = Scenario::start(json!({})).await;
    let pause = std::time::Duration::from_secs(3);
    bot.model.script(move |_| Answer::text("Fine").after(pause));
    let process = bot.pid();
    let held = || memory_kib(process, "RssAnon");
    let (before, mut most) = (held(), 0);

    for number in 0..BURST {
        let text = format!("Question {number}");
        bot.slack.mention(MEMBER, GENERAL, None, &text);
    }
    for _ in 0..BURST {
        bot.next_message().await;
        most = most.max(held());
    }

    let is_back = || held() < before.midpoint(most);
    bot.until("half of it is given back", is_back).await;
    bot.finish().await;
}

#[tokio::test]
async fn a_full_queue_and_a_huge_message_are_refused_by_name() {
    let mut bot = Scenario::start(json!({"limits": {"queue": 1, "message_bytes": 100}})).await;
    assert_has(
        &bot.ask(MEMBER, &"é".repeat(51)).await,
        "limits.message_bytes",
    );
    bot.until_async("the queue is empty", async || {
        bot.status().await["queued"] == 0
    })
    .await;

    bot.model.script(|_| Answer::hang());
    let thread = bot.slack.mention(MEMBER, GENERAL, None, "think");
    assert_has(&bot.ask(MEMBER, "me too").await, "limits.queue");

    bot.slack.say(MEMBER, GENERAL, Some(&thread), "stop");
    bot.next_message().await;
    bot.finish().await;
}
