//! Talk, writes, approvals, alerts, jobs and config pushes, through kills and faults. All of the
//! checking is from outside. `SOAK_ROUNDS`, `SOAK_TURNS`, `SOAK_KILLS` and `SOAK_SEED` make it
//! longer or different, and `SOAK_MINUTES` spreads its rounds over at least that long.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use crate::support::fake_model::{Answer, Role};
use crate::support::fake_slack::*;
use crate::support::memory::{descendants, descriptors, memory_kib, processor_time};
use crate::support::program::assert_lacks;
use crate::support::scenario::{Scenario, fill};

const SECRET: &str = "5b0e7c1a-planted-secret";
const PRIVATE: &str = "marmalade";
const IN_PUBLIC: &str = "in public";
const POLICIES: &str =
    "allow \"echo\"\nask \"echo asked\"\nallow tool=\"bash\"\nallow tool=\"mcp_*\"";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Talk,
    Private,
    Crash,
    Write,
    Approved,
    Denied,
}

struct Question {
    thread: String,
    kind: Kind,
    mark: String,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[tokio::test]
async fn each_message_gets_one_answer_and_no_write_runs_twice_or_unapproved() {
    let (rounds, turns) = (setting("SOAK_ROUNDS", 8), setting("SOAK_TURNS", 25));
    let mut random = Rng::with_seed(setting("SOAK_SEED", 1));
    let mut bot = prepare().await;
    let disk = bot.use_small_disk(64 + rounds * turns / 50).await;
    bot.launch().await;
    let (mut earlier, mut held) = (Vec::new(), Vec::new());
    let start = tokio::time::Instant::now();
    let pace = Duration::from_secs(60 * setting("SOAK_MINUTES", 0)) / rounds as u32;
    for round in 0..rounds {
        let began = bot.slack.say(MEMBER, GENERAL, None, "A new round");
        spoil(&bot, &mut random);
        bot.repository
            .commit(&[("runbooks/round.md", &round.to_string())]);
        fire_an_alert(&bot, round).await;
        let ask = |turn| ask(&bot, &mut random, format!("mark-{round}-{turn}"));
        let questions: Vec<Question> = (0..turns).map(ask).collect();
        if round % 8 == 2 {
            let filler = fill(&disk);
            tokio::time::sleep(Duration::from_millis(random.u64(300..1500))).await;
            drop(filler);
            bot.until_ready(true).await;
            // Slack then sends again what was not acked.
            bot.slack.drop_sockets();
        }
        // The last rounds have no kill, so that growth would show.
        let is_killed = round < setting("SOAK_KILLS", rounds * 3 / 4);
        let mut clicked = HashSet::new();
        let until_the_kill = Duration::from_millis(random.u64(0..1500));
        let _ = tokio::time::timeout(until_the_kill, settle(&bot, &questions, &mut clicked)).await;
        if is_killed {
            bot.kill_and_restart().await;
            clicked.clear();
        }
        settle(&bot, &questions, &mut clicked).await;

        // A second answer to the round before may come late.
        check(&bot, &earlier);
        check(&bot, &questions);
        check_confidences(&bot);
        let posts = || alerts_posted(&bot, round);
        bot.until("the alert is posted", || posts() > 0).await;
        assert_eq!(posts(), 1);
        if !is_killed {
            held.push(resources(bot.pid()));
        }
        bot.slack.forget_before(&began);
        earlier = questions;
        tokio::time::sleep_until(start + pace * (round as u32 + 1)).await;
    }

    println!("CPU since the last kill: {:?}", processor_time(bot.pid()));
    check_flat(&held);
    assert!(bot.terminate().await);
    let store = std::fs::read(disk.join("ishu.redb")).unwrap();
    assert!(memchr::memmem::find(&store, SECRET.as_bytes()).is_none());
    for text in [SECRET, "panicked"] {
        assert_lacks(&bot.log(), text);
    }
}

async fn prepare() -> Scenario {
    let mut bot = Scenario::prepare(json!({})).await;
    let marks = bot.path("marks");
    std::fs::create_dir(&marks).unwrap();
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/scripted.py");
    bot.push_config(json!({
        "slack": {"timeout": "3s"},
        "tools": {"bash": {"kind": "shell", "grants": {"basic": {"write": [marks]}}}},
        "mcp": {"dying": {"command": "python3", "args": [server]}},
        "alerts": {"token": "${PLANTED}", "channel": GENERAL, "debounce": "1ms"},
        "schedules": {"tick": {"every": "2s", "channel": GENERAL, "reply": "tick"}},
        "limits": {"tokens_per_person_day": 1_u64 << 40, "tokens_per_day": 1_u64 << 40},
    }));
    bot.repository.commit(&[("policies/main.kdl", POLICIES)]);
    bot.set_variable("PLANTED", SECRET);
    bot.model.script(|request| {
        let (role, text) = request.last();
        let line = text.lines().last().unwrap_or_default();
        let answer = match (role, line.strip_prefix("$ ")) {
            (Role::User, Some("crash")) => Answer::call("mcp_dying_crash", json!({})),
            (Role::User, Some(command)) => Answer::call("bash", json!({"command": command})),
            _ => Answer::text(format!("re: {line}")),
        };
        match text.bytes().map(usize::from).sum::<usize>() % 40 {
            0 => Answer::status(429),
            1 => Answer::status(503),
            2 => answer.broken(),
            wait => answer.after(Duration::from_millis(5 * wait as u64)),
        }
    });
    bot
}

fn spoil(bot: &Scenario, random: &mut Rng) {
    let faults = [
        Fault::RateLimit(1),
        Fault::Status(502),
        Fault::HangBefore,
        Fault::HangAfter,
        Fault::ErrorAfter("internal_error"),
    ];
    bot.slack
        .fault("chat.postMessage", random.choice(faults).unwrap());
    if random.u8(..4) == 0 {
        bot.slack.drop_sockets();
    }
}

async fn fire_an_alert(bot: &Scenario, round: u64) {
    let name = format!("Round{round}Alert");
    let alert = json!({"status": "firing", "labels": {"alertname": name}});
    let body = json!({"version": "4", "groupKey": name, "status": "firing", "alerts": [alert]});
    let request = bot.http.post(bot.url("/hooks/alerts")).bearer_auth(SECRET);
    assert_eq!(request.json(&body).send().await.unwrap().status(), 200);
}

fn alerts_posted(bot: &Scenario, round: u64) -> usize {
    let title = format!("Firing: Round{round}Alert");
    let messages = bot.slack.bot_messages().into_iter();
    messages
        .filter(|it| it.visible_text().contains(&title))
        .count()
}

fn ask(bot: &Scenario, random: &mut Rng, mark: String) -> Question {
    use Kind::*;
    // The rare kinds are as many in a long round as in a short one.
    let kinds = [
        Private, Private, Crash, Write, Write, Write, Approved, Approved, Denied,
    ];
    let kind = kinds
        .get(random.usize(..setting("SOAK_TURNS", 25) as usize))
        .copied()
        .unwrap_or(Talk);
    let file = bot.path("marks").join(&mark).display().to_string();
    let text = match kind {
        Talk | Private => format!("what of the pantry, {mark} and {SECRET}"),
        Crash => "$ crash".to_owned(),
        Write => format!("$ echo once >> {file}"),
        Approved | Denied => format!("$ echo asked >> {file}"),
    };
    let thread = match kind {
        Private => bot.slack.dm(MEMBER, None, &format!("{text} {PRIVATE}")),
        Talk => bot
            .slack
            .mention(MEMBER, GENERAL, None, &format!("{text} {IN_PUBLIC}")),
        _ => bot.slack.mention(ADMIN, GENERAL, None, &text),
    };
    Question { thread, kind, mark }
}

/// Each thread's cards, and its other messages.
fn threads(bot: &Scenario) -> HashMap<String, (Vec<BotMessage>, Vec<BotMessage>)> {
    let mut threads: HashMap<_, (Vec<_>, Vec<_>)> = HashMap::new();
    for message in bot
        .slack
        .bot_messages()
        .into_iter()
        .filter(|it| it.ephemeral_to.is_none() && !it.visible_text().contains("disk is full"))
    {
        let (cards, others) = threads
            .entry(message.thread_ts.clone().unwrap_or_default())
            .or_default();
        match message.visible_text().contains("policies/main.kdl:2")
            && !message.visible_text().starts_with("re:")
        {
            true => cards.push(message),
            false => others.push(message),
        }
    }
    threads
}

/// Clicks on cards until every question has an answer.
async fn settle(bot: &Scenario, questions: &[Question], clicked: &mut HashSet<String>) {
    let is_over = async || {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let (threads, mut open) = (threads(bot), 0);
        for Question { thread, kind, .. } in questions {
            let (cards, answers) = threads.get(thread).cloned().unwrap_or_default();
            open += usize::from(answers.is_empty());
            // The fake spends its retries in seconds, where Slack takes minutes.
            if answers.is_empty() && !bot.slack.acked(thread) && bot.slack.unacked() == 0 {
                bot.slack.redeliver(thread);
            }
            let label = if *kind == Kind::Approved {
                "Approve"
            } else {
                "Deny"
            };
            for card in cards
                .iter()
                .filter(|card| card.buttons().iter().any(|it| it == label))
            {
                if bot.slack.open_sockets() > 0 && clicked.insert(card.ts.clone()) {
                    bot.slack.click(ADMIN, &card.channel, &card.ts, label);
                }
            }
        }
        open == 0
    };
    bot.until_async("every question has an answer", is_over)
        .await;
}

fn check(bot: &Scenario, questions: &[Question]) {
    let threads = threads(bot);
    for Question { thread, kind, mark } in questions {
        let (cards, answers) = &threads[thread];
        let answer = answers[0].visible_text();
        assert!(
            answers.len() == 1 && cards.len() <= 1,
            "{mark}: {cards:#?} {answers:#?}"
        );
        let written = std::fs::read_to_string(bot.path("marks").join(mark));
        let runs = written.unwrap_or_default().lines().count();
        let is_sure = answer.starts_with("re: ")
            && !["unknown", "No space"].iter().any(|it| answer.contains(it));
        let allowed = match kind {
            Kind::Write | Kind::Approved => usize::from(is_sure)..=1,
            _ => 0..=0,
        };
        assert!(
            allowed.contains(&runs),
            "{kind:?} {mark} ran {runs} times: {answer}"
        );
    }
}

fn check_confidences(bot: &Scenario) {
    for request in bot.model.take_requests() {
        assert_lacks(&request.raw, SECRET);
        if request.last().1.ends_with(IN_PUBLIC) {
            assert_lacks(&request.raw, PRIVATE);
        }
    }
    for message in bot.slack.bot_messages() {
        assert_lacks(&message.visible_text(), SECRET);
        assert!(message.channel != GENERAL || !message.visible_text().contains(PRIVATE));
    }
}

fn resources(process: u32) -> [u64; 3] {
    let counts = [descriptors(process), descendants(process)].map(|count| count as u64);
    [counts[0], counts[1], memory_kib(process, "RssAnon")]
}

/// By medians, since a round may end with hundreds of posts still waiting for their responses.
/// Memory goes by its lowest too, which is what is left once a burst's has been given back.
fn check_flat(held: &[[u64; 3]]) {
    let (earlier, later) = held.split_at(held.len() / 2);
    let checks = [
        ("descriptors", 0, 50, 40),
        ("children", 1, 50, 4),
        ("KiB", 2, 50, 16_000),
        ("lowest KiB", 2, 0, 16_000),
    ];
    for (name, column, percentile, slack) in checks {
        let usual = |rounds: &[[u64; 3]]| {
            let mut figures: Vec<u64> = rounds.iter().map(|it| it[column]).collect();
            figures.sort_unstable();
            figures[figures.len() * percentile / 100]
        };
        println!("{name}: {}, then {}", usual(earlier), usual(later));
        assert!(usual(later) <= usual(earlier) + slack, "{name}: {held:?}");
    }
}
