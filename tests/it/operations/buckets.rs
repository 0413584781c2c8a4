//! Backups in a real MinIO.

use std::process::Command;

use axum::response::IntoResponse;

use super::*;
use crate::support::program::program;
use crate::support::real_sources::Service;
use crate::support::web_server::{WebServer, text};

const KEY: &str = "key-of-the-test";
const SECRET: &str = "secret-of-the-test";
const BUCKET: &str = "ops/team é+1";

async fn minio() -> Service {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("data/ops")).unwrap();
    Service::start(folder, "/minio/health/cluster", |port| {
        let mut command = Command::new("minio");
        command.args(["server", "data", "--certs-dir", "certs", "--address"]);
        command.arg(format!("127.0.0.1:{port}"));
        command.envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)]);
        let quiet = ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"];
        command.envs(quiet.map(|name| (name, "off")));
        command
    })
    .await
}

async fn with_bucket(url: &str) -> Scenario {
    let mut bot = Scenario::prepare(json!({"backup": {
        "bucket": BUCKET,
        "url": url,
        "access_key_id": KEY,
        "secret_access_key": "${BUCKET_SECRET}",
    }}))
    .await;
    bot.set_variable("BUCKET_SECRET", SECRET);
    echo(&bot);
    bot
}

#[tokio::test]
async fn a_backup_under_load_has_every_turn_that_was_answered_before_it() {
    let minio = minio().await;
    let mut bot = with_bucket(&minio.url).await;
    bot.launch().await;
    bot.until_logged("backed up to s3://").await;
    let ask = |bot: &Scenario, number: usize| {
        let text = format!("walrus-{number}.");
        (bot.slack.mention(MEMBER, GENERAL, None, &text), text)
    };
    let before: Vec<_> = (0..30).map(|number| ask(&bot, number)).collect();
    for _ in &before {
        bot.next_message().await;
    }
    let mut meanwhile = 0;
    let load = async {
        loop {
            meanwhile += 1;
            ask(&bot, 100 + meanwhile);
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        ran = bot.cli(&["backup"]) => assert_has(&ran.text(), BUCKET),
        () = load => {}
    }
    for _ in 0..meanwhile {
        bot.next_message().await;
    }
    bot.until("all are acked", || bot.slack.unacked() == 0)
        .await;
    lose_the_disk(&mut bot).await;

    bot.launch().await;

    let calls = bot.model.requests().len();
    assert_eq!(calls, before.len() + meanwhile, "nothing is asked again");
    // It hears a message that does not name it only in a thread that it has stored.
    for (thread, _) in &before {
        bot.slack.say(MEMBER, GENERAL, Some(thread), "and now?");
    }
    let is_done = || bot.model.requests().len() == calls + before.len();
    bot.until("each thread goes on", is_done).await;
    let requests = format!("{:?}", &bot.model.requests()[calls..]);
    for (_, text) in &before {
        assert_has(&requests, &format!("re: {text}"));
    }
    assert_lacks(&bot.log(), SECRET);
}

#[tokio::test]
async fn the_schedule_keeps_the_newest_and_a_failure_shows_in_status() {
    let minio = minio().await;
    let mut bot = with_bucket(&minio.url).await;
    bot.push_config(json!({"backup": {"every": "1s", "keep": 2, "export": ["audit"]}}));
    bot.launch().await;
    bot.until("four are made", || {
        bot.log().matches("backed up to").count() > 3
    })
    .await;

    bot.reconfigure(json!({"backup": {"secret_access_key": "a-wrong-secret"}}))
        .await;
    bot.until_logged("the backup failed").await;

    assert_has(
        &bot.status().await["health"].to_string(),
        "SignatureDoesNotMatch",
    );
    assert_eq!(bot.ask(MEMBER, "hello").await, "re: hello");
    bot.push_config(json!({"backup": {"secret_access_key": SECRET, "every": "1d"}}));
    assert!(bot.terminate().await);
    let log = bot.log();
    let lines = log
        .lines()
        .filter_map(|line| line.split_once("backed up to "));
    let made: Vec<&str> = lines.map(|(_, address)| address).collect();
    assert_has(&bot.cli(&["restore", made[0]]).await.err, "NoSuchKey");
    bot.cli(&["restore", made[made.len() - 2]]).await.text();
}

#[tokio::test]
async fn an_empty_state_folder_does_not_start_until_the_bucket_can_be_read() {
    let minio = minio().await;
    let mut bot = with_bucket(&minio.url).await;
    bot.launch().await;
    let thread = begin_thread(&mut bot, "the walrus is down").await;
    bot.cli(&["backup", &format!("s3://{BUCKET}")]).await.text();
    bot.cli(&["backup"]).await.text();
    lose_the_disk(&mut bot).await;

    let refused = Ran::of(bot.command(&["run"]).env("BUCKET_SECRET", "a-wrong-secret")).await;

    assert_has(&refused.err, "cannot be restored");
    bot.launch().await;
    assert_has(&resumed(&mut bot, &thread).await, "re: the walrus");
    bot.finish().await;
}

/// As Hugging Face's buckets do.
#[tokio::test]
async fn a_download_follows_a_redirect_without_the_credential() {
    let mut bot = Scenario::start(json!({})).await;
    let backup = bot.command(&["backup", "-"]).output().await.unwrap().stdout;
    assert!(bot.terminate().await);
    let cdn = WebServer::start(move |request| match request.headers.get("authorization") {
        None => backup.clone().into_response(),
        Some(_) => axum::http::StatusCode::BAD_REQUEST.into_response(),
    })
    .await;
    let location = [("location", cdn.url.clone())];
    let found = move |_: &_| (axum::http::StatusCode::FOUND, location.clone()).into_response();
    let service = WebServer::start(found).await;
    bot.set_variable("AWS_ENDPOINT_URL", &service.url);
    bot.set_variable("AWS_REGION", "us-east-1");
    bot.set_variable("AWS_ACCESS_KEY_ID", KEY);
    bot.set_variable("AWS_SECRET_ACCESS_KEY", SECRET);

    let ran = bot.cli(&["restore", "s3://ops/copy.gz"]).await;

    assert_has(&ran.text(), "Restored s3://ops/copy.gz");
}

#[tokio::test]
async fn exports_can_be_read_back_from_the_bucket() {
    let minio = minio().await;
    let mut bot = with_bucket(&minio.url).await;
    bot.push_config(json!({"backup": {"export": ["answers", "traces", "audit"]}}));
    bot.launch().await;
    begin_thread(&mut bot, "the walrus is down").await;
    bot.cli(&["backup"]).await.text();

    let from = format!("s3://{BUCKET}/exports");
    let copy = ["--endpoint-url", &minio.url, "s3", "sync", &from, "copy"];
    let mut aws = program("/usr/bin/aws", &bot.path(""), &copy);
    aws.envs([
        ("AWS_ACCESS_KEY_ID", KEY),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
    ]);
    aws.env("AWS_DEFAULT_REGION", "us-east-1");
    Ran::of(aws.env("AWS_EC2_METADATA_DISABLED", "true"))
        .await
        .text();

    let read = |kind: &str| -> String {
        let files = std::fs::read_dir(bot.path("copy").join(kind)).unwrap();
        let texts = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        texts.collect()
    };
    assert_has(&read("answers"), "re: the walrus is down");
    assert_has(&read("traces"), "re: the walrus is down");
    let applied = bot.status().await["applied"].to_string();
    assert_has(&read("audit"), &applied);
    bot.finish().await;
}

#[tokio::test]
async fn a_named_object_is_not_replaced_nor_sent_elsewhere_when_the_config_is_broken() {
    let (minio, elsewhere) = (
        minio().await,
        WebServer::start(|_| text(200, &[], "")).await,
    );
    let mut bot = with_bucket(&minio.url).await;
    bot.set_variable("AWS_ENDPOINT_URL", &elsewhere.url);
    bot.set_variable("AWS_REGION", "us-east-1");
    bot.set_variable("AWS_ACCESS_KEY_ID", KEY);
    bot.set_variable("AWS_SECRET_ACCESS_KEY", SECRET);
    bot.cli(&["ask", "hello"]).await.text();
    let named = ["backup", "s3://ops/copy.gz"];
    bot.cli(&named).await.text();

    assert_has(&bot.cli(&named).await.err, "is there already");
    let broken = Ran::of(bot.command(&named).env_remove("BUCKET_SECRET")).await;

    assert_has(&broken.err, "`BUCKET_SECRET` is not set");
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn a_listing_with_no_end_or_of_no_size_is_refused() {
    const MORE: &str = "<IsTruncated>true</IsTruncated>";
    let next = format!("{MORE}<NextContinuationToken>a</NextContinuationToken>");
    for (listing, cause) in [
        (MORE.to_owned(), "breaks off"),
        (next, "over 100 pages"),
        (" ".repeat(80 << 20), "past the limit of 8 MiB"),
        (
            "<IsTruncated>false</IsTruncated>".to_owned() + &" ".repeat((8 << 20) - 100),
            "has no backup",
        ),
    ] {
        let service = WebServer::start(move |_| text(200, &[], listing.clone())).await;
        let bot = with_bucket(&service.url).await;
        assert_has(&bot.cli(&["restore"]).await.err, cause);
    }
}
