//! The real binary between the fakes: from a webhook to its post, model calls, and idle schedules.

#[path = "../tests/it/support"]
pub mod support {
    pub mod fake_model;
    pub mod fake_slack;
    pub mod memory;
    pub mod program;
    pub mod repository;
    pub mod scenario;
}

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use support::fake_slack::{ADMIN, GENERAL};
use support::memory::processor_time;
use support::scenario::Scenario;

const TOKEN: &str = "2f6c1d0e-webhook-token";
const IDLE: Duration = Duration::from_secs(60);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    first_post().await;
    storm().await;
    idle().await;
}

async fn start(debounce: &str) -> Scenario {
    Scenario::start(json!({"alerts": {"token": TOKEN, "channel": GENERAL, "debounce": debounce}}))
        .await
}

async fn send(bot: &Scenario, group: usize, instances: std::ops::Range<usize>) {
    let alert = |instance| json!({"status": "firing", "labels": {"alertname": "Slow", "job": "api", "instance": instance}});
    let body = json!({"groupKey": group.to_string(), "status": "firing", "alerts": instances.map(alert).collect::<Value>()});
    let request = bot
        .http
        .post(bot.url("/hooks/alerts"))
        .bearer_auth(TOKEN)
        .json(&body);
    assert!(request.send().await.unwrap().status().is_success());
}

async fn first_post() {
    let (bot, mut times) = (start("1h").await, Vec::new());
    for group in 0..200 {
        let started = Instant::now();
        send(&bot, group, 0..1).await;
        while bot.slack.calls("chat.postMessage").len() == group {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        times.push(started.elapsed());
    }
    times.sort();
    println!(
        "webhook to post: median {:.1?}, 99th percentile {:.1?}",
        times[100], times[198]
    );
}

async fn storm() {
    let mut bot = start("1ms").await;
    for (group, per_webhook) in [(0, 1000), (1, 1)] {
        let (started, before) = (Instant::now(), bot.model.requests().len());
        for first in (0..1000).step_by(per_webhook) {
            send(&bot, group, first..first + per_webhook).await;
        }
        let took = started.elapsed();
        let alert = bot.next_message().await;
        bot.next_message().await;
        bot.edited(&alert, "1000 alerts").await;
        let calls = bot.model.requests().len() - before;
        println!(
            "1,000 alerts, {per_webhook} a webhook: stored in {took:.0?}, model calls {calls}"
        );
    }
    let health = include_str!("../commands/health.md");
    bot.reconfigure(json!({"hosts": {"web": {"address": "127.0.0.1"}}}))
        .await;
    bot.push(&[("commands/health.md", health)]).await;
    let before = bot.model.requests().len();
    bot.ask(ADMIN, "/health").await;
    println!(
        "/health: model calls {}",
        bot.model.requests().len() - before
    );
    bot.finish().await;
}

async fn idle() {
    let mut bots = Vec::new();
    for count in [0, 1000] {
        let job = |number: usize| {
            (
                format!("job-{number}"),
                json!({"cron": format!("{} 3 29 2 *", number % 60), "reply": "due"}),
            )
        };
        let jobs: Value = (0..count).map(job).collect();
        bots.push((
            count,
            Scenario::start(json!({"git": null, "schedules": jobs})).await,
        ));
    }
    tokio::time::sleep(Duration::from_secs(2)).await;
    let before: Vec<Duration> = bots
        .iter()
        .map(|(_, bot)| processor_time(bot.pid()))
        .collect();
    tokio::time::sleep(IDLE).await;
    for ((count, bot), before) in bots.iter().zip(before) {
        println!(
            "idle with {count} schedules: {:.1?} of CPU in {IDLE:?}",
            processor_time(bot.pid()) - before
        );
    }
}
