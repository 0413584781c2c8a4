//! The subcommands, on the starter and beside a running Ishu.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use super::*;
use crate::support::program::{Ran, ishu};

async fn run(folder: &Path, arguments: &[&str]) -> Ran {
    Ran::of(&mut ishu(folder, arguments)).await
}

async fn starter() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &["init", "--admin", ADMIN]).await.text();
    folder
}

#[tokio::test]
async fn the_starter_is_sound_and_answers_with_no_account() {
    let folder = starter().await;

    assert_eq!(
        run(folder.path(), &["check"]).await.text(),
        "The config is sound.\n"
    );
    let answer = run(folder.path(), &["ask", "the disk is full"])
        .await
        .text();

    assert_has(&answer, "No model is configured");
    assert_has(&answer, "disk-space");
    assert_has(
        &std::fs::read_to_string(folder.path().join(".gitignore")).unwrap(),
        ".env\n",
    );
    assert_eq!(run(folder.path(), &["init"]).await.code, 1);
    let secrets = folder.path().join(".env").metadata().unwrap();
    assert_eq!(secrets.permissions().mode() & 0o777, 0o600);
    assert_has(
        &run(folder.path(), &["doctor"]).await.out,
        "warning: neither Slack nor GitHub",
    );
}

#[tokio::test]
async fn the_store_stays_when_a_folder_gives_way_to_its_url() {
    let folder = tempfile::tempdir().unwrap();
    let repository = crate::support::repository::Repository::create(folder.path());
    repository.commit(&[("ishu.yaml", "version: 1")]);
    run(folder.path(), &["ask", "/remember the walrus is down"])
        .await
        .text();

    let recalled = run(
        folder.path(),
        &["ask", "/memory", "--config", &repository.url()],
    )
    .await;

    assert_has(&recalled.text(), "walrus");
}

#[tokio::test]
async fn the_starters_generated_files_are_current() {
    let folder = starter().await;
    for (file, command) in [
        ("ishu.schema.json", &["schema"][..]),
        ("manifest.json", &["slack", "manifest"]),
    ] {
        let written = std::fs::read_to_string(folder.path().join(file)).unwrap();
        let is_current = run(folder.path(), command).await.text() == written;
        assert!(is_current, "run `ishu {} > {file}`", command.join(" "));
    }
}

#[tokio::test]
async fn the_starter_works_from_its_example_variables_with_a_small_first_request() {
    let (folder, mut bot) = (starter().await, Scenario::prepare(json!({})).await);
    let mut dotenv = std::fs::read_to_string(folder.path().join(".env.example")).unwrap();
    for (name, value) in bot
        .variables
        .extract_if(.., |(name, _)| !name.starts_with("ISHU_"))
    {
        dotenv += &format!("export {name}={value}\r\n");
    }
    std::fs::write(folder.path().join(".env"), dotenv).unwrap();
    bot.set_variable("ISHU_CONFIG", folder.path().display());
    bot.launch().await;

    for user in [MEMBER, ADMIN] {
        assert_eq!(bot.ask(user, "hello").await, "ok");
    }

    let requests = bot.model.requests();
    assert!(requests[1].tools.contains(&"bash".to_owned()));
    assert!(requests.iter().all(|request| request.raw.len() <= 7000));
    let checkup = bot.cli(&["doctor"]).await.text();
    assert_has(&checkup, "ok   slack");
    assert_eq!(checkup.matches("ok   model ").count(), 1, "{checkup}");
    bot.finish().await;
}

#[tokio::test]
async fn check_reports_every_problem_with_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let config = "version: 1\ntiers:\n  basic: {tools: [runbook_serch], membres: []}\nlimits: {steps: many}\n";
    std::fs::write(folder.path().join("ishu.yaml"), config).unwrap();

    let checked = run(folder.path(), &["check", "--json"]).await;

    let report: serde_json::Value = serde_json::from_str(&checked.out).unwrap();
    let problems = report["problems"].as_array().unwrap();
    let places: Vec<_> = problems
        .iter()
        .map(|it| json!([it["file"], it["line"], it["column"]]))
        .collect();
    assert_eq!(
        json!(places),
        json!([
            ["ishu.yaml", 3, 19],
            ["ishu.yaml", 3, 35],
            ["ishu.yaml", 4, 17]
        ])
    );
    assert_eq!(problems[1]["help"], "did you mean `members`?");
    assert_eq!(checked.code, 1);
    assert_eq!(run(folder.path(), &["chekc"]).await.code, 2);
}

#[tokio::test]
async fn a_thread_is_resumed_with_or_without_a_running_ishu() {
    let mut bot = Scenario::prepare(json!({})).await;
    bot.model
        .script(|request| Answer::text(format!("{} so far", request.messages.len())));
    let ask = ["ask", "--thread", "mine", "hello"];
    assert_eq!(bot.cli(&ask).await.text(), "1 so far\n");

    bot.launch().await;
    assert_eq!(bot.cli(&ask).await.text(), "3 so far\n");

    let mut chat = bot.command(&["chat", "--thread", "mine"]);
    let mut chat = chat
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    chat.stdin
        .take()
        .unwrap()
        .write_all(b"one\ntwo\n")
        .await
        .unwrap();
    assert_eq!(
        chat.wait_with_output().await.unwrap().stdout,
        b"5 so far\n7 so far\n"
    );
    bot.finish().await;
}

#[tokio::test]
async fn a_second_run_says_who_holds_the_state() {
    let bot = Scenario::start(json!({})).await;

    let second = bot.cli(&["run"]).await;

    assert_eq!(second.code, 1);
    assert_has(
        &second.err,
        &format!("held by `ishu run` (process {}", bot.pid()),
    );
    bot.finish().await;
}

#[tokio::test]
async fn doctor_names_a_missing_scope_and_a_failing_model() {
    let bot = Scenario::prepare(json!({})).await;
    let mut scopes = SCOPES.to_vec();
    scopes.retain(|scope| *scope != "im:history");
    bot.slack.set_scopes(&scopes);
    bot.model.script(|_| Answer::status(401));

    let report = bot.cli(&["doctor"]).await;

    assert_eq!(report.code, 1);
    assert_has(&report.out, "im:history");
    assert_has(&report.out, "FAIL model");
}

#[tokio::test]
async fn tools_and_channels_are_listed() {
    let bot = Scenario::prepare(json!({})).await;

    let tools = bot
        .cli(&["tools", "--tier", "basic", "--json"])
        .await
        .text();
    assert!(
        tools.contains("runbook_search") && !tools.contains("skill_read"),
        "{tools}"
    );
    assert_has(&bot.cli(&["slack", "channels"]).await.text(), GENERAL);
    assert_has(
        &bot.cli(&["slack", "manifest", "--url"]).await.text(),
        "manifest_json=%7B",
    );
}
