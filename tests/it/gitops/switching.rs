//! A good commit goes live in one swap, and a bad one changes nothing.

use std::time::Duration;

use tokio::process::Command;

use super::*;
use crate::support::fake_model::Role;
use crate::support::memory::{descriptors, memory_kib};
use crate::support::sshd::free_port;

#[tokio::test]
async fn a_bad_commit_is_reported_once_and_boot_serves_the_last_good_one() {
    let mut bot = Scenario::start(json!({})).await;
    let good = bot.push(&[("prompts/system.md", "Be brief.")]).await;
    bot.repository.commit(&[
        ("prompts/system.md", "Be long."),
        ("ishu.yaml", "version: 1\nteirs: {}"),
    ]);
    let bad = bot.repository.commit(&[RUNBOOK]);
    let report =
        format!("rejected {bad}, still running {good}: ishu.yaml:2:1: unknown key `teirs`");

    bot.until_logged(&report).await;
    tokio::time::sleep(Duration::from_millis(300)).await;
    assert_eq!(bot.log().matches(&report).count(), 1);

    bot.kill_and_restart().await;
    bot.ask(MEMBER, "hello").await;
    assert_eq!(bot.model.requests()[0].system, "Be brief.");
    assert_eq!(revisions(&bot).await, [good, bad]);
    bot.finish().await;
}

#[tokio::test]
async fn a_missing_secret_rejects_the_revision() {
    let mut bot = Scenario::start(json!({})).await;
    let [good, _] = revisions(&bot).await;

    let bad = bot.push_config(json!({"slack": {"bot_token": "${NEW_TOKEN}"}}));

    bot.until_logged("`NEW_TOKEN` is not set").await;
    assert_eq!(bot.ask(MEMBER, "hello").await, "ok");
    assert_eq!(revisions(&bot).await, [good, bad]);
    bot.finish().await;
}

#[tokio::test]
async fn a_switch_drops_no_turn() {
    let mut bot = Scenario::start(json!({})).await;
    bot.push(&[("prompts/system.md", "old")]).await;
    bot.model
        .script(|request| Answer::text(&request.system).after(Duration::from_secs(1)));
    bot.slack.mention(MEMBER, GENERAL, None, "slowly");
    bot.until("the model is asked", || bot.model.requests().len() == 1)
        .await;

    bot.push(&[("prompts/system.md", "new")]).await;

    assert_eq!(bot.next_message().await.visible_text(), "old");
    assert_eq!(bot.ask(MEMBER, "and now").await, "new");
    bot.finish().await;
}

#[tokio::test]
async fn a_right_that_is_revoked_ends_in_a_running_turn() {
    let mut bot = Scenario::start(json!({})).await;
    bot.push(&[RUNBOOK]).await;
    bot.model.script(|request| match request.last() {
        (Role::Tool, result) => Answer::text(result),
        _ => Answer::call("runbook_search", json!({"query": "disk"})).after(Duration::from_secs(5)),
    });
    bot.slack.mention(MEMBER, GENERAL, None, "slowly");
    bot.until("the model is asked", || bot.model.requests().len() == 1)
        .await;

    bot.reconfigure(json!({"tiers": {"basic": {"tools": []}}}))
        .await;

    let answer = bot.next_message().await.visible_text();
    assert!(
        answer.contains("runbook_search") && !answer.contains("Vacuum"),
        "{answer}"
    );
    bot.finish().await;
}

#[tokio::test]
async fn a_directory_is_watched() {
    let mut bot = Scenario::prepare(json!({})).await;
    bot.set_variable("ISHU_CONFIG", bot.path("config").display());
    bot.launch().await;
    let before = revisions(&bot).await;

    std::fs::create_dir(bot.path("config/prompts")).unwrap();
    std::fs::write(
        bot.path("config/prompts/system.md"),
        "Saved, not committed.",
    )
    .unwrap();

    bot.until_async("it switches", async || revisions(&bot).await != before)
        .await;
    bot.ask(MEMBER, "hello").await;
    assert_eq!(bot.model.requests()[0].system, "Saved, not committed.");
    bot.finish().await;
}

#[tokio::test]
async fn a_real_remote_is_followed_in_bounded_space_and_may_be_away_at_boot() {
    let (mut bot, port) = (
        Scenario::prepare(json!({"git": {"interval": "1ms"}})).await,
        free_port(),
    );
    let programs = Command::new("git")
        .arg("--exec-path")
        .output()
        .await
        .unwrap()
        .stdout;
    // `git daemon` would leave its child running when it is killed.
    let mut daemon = Command::new(format!(
        "{}/git-daemon",
        String::from_utf8(programs).unwrap().trim()
    ));
    daemon.args([
        "--export-all",
        // Or its closed connections would keep the port from being used again below.
        "--reuseaddr",
        "--listen=127.0.0.1",
        &format!("--port={port}"),
    ]);
    daemon.arg(format!("--base-path={}", bot.path("").display()));
    let mut daemon = daemon.kill_on_drop(true).spawn().unwrap();
    bot.until("git listens", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    })
    .await;
    bot.set_variable("ISHU_CONFIG", format!("git://127.0.0.1:{port}/config"));
    bot.launch().await;

    // Each commit has 10 KB that do not compress, and each tenth is pulled.
    let (mut random, mut head) = (fastrand::Rng::with_seed(1), String::new());
    for number in 1..=1000 {
        let noise: String = (0..14_000).map(|_| random.alphanumeric()).collect();
        head = bot.repository.commit(&[("runbooks/noise.md", &noise)]);
        if number % 10 == 0 {
            bot.until_logged(&format!("running {head}")).await;
        }
    }
    daemon.kill().await.unwrap();
    assert!(bot.terminate().await);
    let files = walkdir::WalkDir::new(bot.path("state/clone"))
        .into_iter()
        .flatten();
    let clone: u64 = files.map(|file| file.metadata().unwrap().len()).sum();
    assert!(clone < 500_000, "the clone has {clone} bytes");

    bot.launch().await;
    let report = format!("running {head}, the last good commit");
    assert_has(&bot.log(), &report);
    bot.kill().await;
    // It takes connections, and never says a word.
    let _hung = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
    bot.launch().await;
    assert_has(&bot.log(), &format!("does not answer; {report}"));
    assert_eq!(bot.ask(MEMBER, "hello").await, "ok");
    bot.finish().await;
}

#[tokio::test]
async fn a_thousand_switches_under_load_lose_no_message_and_grow_nothing() {
    let mut bot = Scenario::start(json!({"git": {"interval": "1ms"}})).await;
    let held = |bot: &Scenario| (descriptors(bot.pid()), memory_kib(bot.pid(), "RssAnon"));
    let mut warm = (0, 0);
    for round in 1..=1000 {
        let commit = bot
            .repository
            .commit(&[("prompts/system.md", &format!("Round {round}"))]);
        let askers = if round % 10 == 0 { 4 } else { 0 };
        for _ in 0..askers {
            bot.slack.mention(MEMBER, GENERAL, None, "hello");
        }
        bot.until_logged(&format!("running {commit}")).await;
        for _ in 0..askers {
            assert_eq!(bot.next_message().await.visible_text(), "ok");
        }
        if round == 200 {
            warm = held(&bot);
        }
    }

    // The store's cache, of 4 MiB, is still filling.
    let (open, memory) = held(&bot);
    assert!(
        open <= warm.0 + 4 && memory <= warm.1 + 5000,
        "{warm:?} became {:?}",
        held(&bot)
    );
    assert_eq!(bot.slack.connections(), 1);
    bot.finish().await;
}

#[tokio::test]
async fn a_full_disk_delays_a_switch_and_takes_nothing_down() {
    let mut bot = Scenario::prepare(json!({})).await;
    let disk = bot.use_small_disk(16).await;
    bot.launch().await;
    let filler = crate::support::scenario::fill(&disk);

    let commit = bot
        .repository
        .commit(&[("runbooks/big.md", &"word ".repeat(400_000))]);
    bot.until_logged("cannot switch config").await;
    bot.until_ready(false).await;
    drop(filler);

    bot.until_applied(&commit).await;
    assert_eq!(bot.ask(MEMBER, "hello").await, "ok");
    bot.finish().await;
}

#[tokio::test]
async fn a_full_disk_delays_a_fetch_and_takes_nothing_down() {
    let (mut bot, github) = on_github(json!({}), "").await;
    let disk = bot.use_small_disk(16).await;
    bot.launch().await;
    let filler = crate::support::scenario::fill(&disk);

    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = (0..2_000_000).map(|_| random.alphanumeric()).collect();
    let commit = github.commit(REPOSITORY, "main", &[("runbooks/big.md", &noise)]);
    bot.until_logged("cannot pull").await;
    drop(filler);

    bot.until_applied(&commit).await;
    assert_eq!(bot.ask(MEMBER, "hello").await, "ok");
    bot.finish().await;
}
