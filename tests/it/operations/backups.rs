//! Backups in files and folders, and what a restored Ishu must not do again.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::fake_model::Answer;

#[tokio::test]
async fn a_restore_voids_approvals_and_repeats_nothing_that_came_after_the_backup() {
    let mut bot = with_shell(json!({}), "ask \"echo\"").await;
    let thread = bot.slack.mention(ADMIN, GENERAL, None, &leave_a_mark(&bot));
    let card = bot.next_message().await;
    bot.cli(&["backup", "copy.gz"]).await.text();
    bot.slack.click(ADMIN, &card.channel, &card.ts, "Approve");
    bot.next_message().await;
    bot.slack.mention(ADMIN, GENERAL, Some(&thread), "thanks");
    bot.next_message().await;
    let calls = bot.model.requests().len();
    assert_has(
        &bot.cli(&["restore", "copy.gz"]).await.err,
        "is held by `ishu run`",
    );
    lose_the_disk(&mut bot).await;

    bot.cli(&["restore", "copy.gz"]).await.text();
    bot.launch().await;

    let told = bot.next_message().await.visible_text();
    assert_has(&told, "will not do it again");
    assert_has(&told, "may or may not have taken effect");
    assert!(bot.edited(&card, "Void").await.buttons().is_empty());
    assert_eq!(bot.cli(&["approvals", "--json"]).await.json(), json!([]));
    bot.ask(MEMBER, "hello").await;
    assert_eq!((marks(&bot), bot.model.requests().len()), (1, calls + 1));
    bot.finish().await;
}

#[tokio::test]
async fn a_job_that_was_due_before_the_restore_is_not_caught_up() {
    let mut bot = Scenario::start(json!({})).await;
    let due = jiff::Timestamp::now().as_second() + 8;
    let job = json!({"every": format!("{due}s"), "channel": GENERAL, "reply": "ran"});
    bot.reconfigure(json!({"schedules": {"once": job}})).await;
    bot.cli(&["backup", "copy.gz"]).await.text();
    bot.until("it is due", || jiff::Timestamp::now().as_second() > due)
        .await;
    assert_eq!(bot.next_message().await.visible_text(), "ran");
    lose_the_disk(&mut bot).await;

    bot.cli(&["restore", "copy.gz"]).await.text();
    bot.launch().await;

    assert_eq!(bot.ask(MEMBER, "hello").await, "ok");
    bot.finish().await;
}

#[tokio::test]
async fn what_is_not_a_whole_backup_is_refused_and_the_store_stays() {
    let mut bot = Scenario::start(json!({})).await;
    let thread = begin_thread(&mut bot, "the walrus is down").await;
    let whole = bot.command(&["backup", "-"]).output().await.unwrap().stdout;
    assert!(bot.terminate().await);
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;

    for bytes in [&[][..], b"version: 1", &whole[..whole.len() - 9], &flipped] {
        std::fs::write(bot.path("bad"), bytes).unwrap();
        assert_has(
            &bot.cli(&["restore", "bad"]).await.err,
            "not a whole backup",
        );
    }

    assert_has(&bot.cli(&["backup", "bad"]).await.err, "is there already");
    bot.launch().await;
    assert_has(&resumed(&mut bot, &thread).await, "walrus");
    bot.finish().await;
}

#[tokio::test]
async fn a_damaged_store_is_replaced_and_kept_and_all_of_it_is_private() {
    let mut bot = Scenario::prepare(json!({})).await;
    std::fs::create_dir(bot.path("state")).unwrap();
    bot.model.script(|_| Answer::text("feed the walrus"));
    bot.launch().await;
    let thread = begin_thread(&mut bot, "what now").await;
    assert!(bot.terminate().await);
    let made = bot.cli(&["backup", "--json"]).await.json();
    std::fs::write(bot.path("state/ishu.redb"), "rubble").unwrap();

    let said = bot.cli(&["restore"]).await.text();

    let kept = said.trim().rsplit(' ').next().unwrap();
    assert_eq!(std::fs::read(kept).unwrap(), b"rubble");
    for path in [made["backup"].as_str().unwrap(), "state", "state/ishu.redb"] {
        let mode = bot.path(path).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{path}");
    }
    bot.launch().await;
    assert_has(&resumed(&mut bot, &thread).await, "walrus");
    bot.finish().await;
}

#[tokio::test]
async fn a_host_with_no_lasting_disk_carries_on_from_its_last_stop() {
    let mut bot = Scenario::prepare(json!({})).await;
    bot.push_config(json!({"backup": {"folder": bot.path("vault"), "on_stop": true}}));
    bot.launch().await;
    bot.until_logged("backed up to").await;
    let thread = begin_thread(&mut bot, "the walrus is down").await;
    assert!(bot.terminate().await);
    std::fs::remove_dir_all(bot.path("state")).unwrap();

    bot.launch().await;

    assert_has(&resumed(&mut bot, &thread).await, "walrus");
    bot.kill_and_restart().await;
    assert_eq!(bot.log().matches("restoring").count(), 1);
    bot.finish().await;
}

#[tokio::test]
async fn each_mistake_in_the_section_is_named() {
    let mut bot = Scenario::prepare(json!({})).await;
    let cases = [
        (json!({}), "exactly one of"),
        (json!({"folder": "backups"}), "not an absolute path"),
        (json!({"bucket": "https://s3.example.com/b"}), "under `url`"),
        (
            json!({"bucket": "b", "url": "s3.example.com"}),
            "not a web address",
        ),
        (
            json!({"bucket": "b", "access_key_id": "testing"}),
            "half of an access key",
        ),
    ];
    for (section, expected) in cases {
        bot.push_config(json!({"backup": null}));
        bot.push_config(json!({"backup": section}));
        let ran = bot.cli(&["check"]).await;
        assert_has(&(ran.out + &ran.err), expected);
    }
}

fn files_in(bot: &Scenario, folder: &str) -> Vec<std::path::PathBuf> {
    let entries = bot.path(folder).read_dir().unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.is_file());
    files.sort();
    files
}

#[tokio::test]
async fn a_store_that_began_empty_never_takes_the_place_of_the_real_backups() {
    let mut bot = Scenario::prepare(json!({})).await;
    bot.push_config(json!({"backup": {"folder": bot.path("vault"), "keep": 1}}));
    bot.launch().await;
    let thread = begin_thread(&mut bot, "the walrus is down").await;
    bot.cli(&["backup"]).await.text();
    lose_the_disk(&mut bot).await;
    let real = files_in(&bot, "vault");

    bot.cli(&["ask", "hello"]).await.text();
    assert_has(&bot.cli(&["backup"]).await.err, "did not come from");
    std::fs::remove_dir_all(bot.path("state")).unwrap();
    std::fs::create_dir(bot.path("state")).unwrap();
    std::fs::write(bot.path("state/ishu.redb"), "").unwrap();
    assert_eq!(files_in(&bot, "vault"), real);

    bot.launch().await;
    assert_has(&resumed(&mut bot, &thread).await, "walrus");
    bot.cli(&["backup"]).await.text();
    bot.finish().await;
}

#[tokio::test]
async fn a_backup_is_the_newest_even_after_one_from_a_clock_that_ran_ahead() {
    let mut bot = Scenario::prepare(json!({})).await;
    bot.push_config(json!({"backup": {"folder": bot.path("vault"), "keep": 1}}));
    bot.launch().await;
    bot.until_logged("backed up to").await;
    std::fs::write(bot.path("vault/ishu-29990101T000000Z.redb.gz"), "").unwrap();

    bot.cli(&["backup"]).await.text();

    let newest = bot.path("vault/ishu-29990101T000001Z.redb.gz");
    assert_eq!(files_in(&bot, "vault"), [newest]);
    bot.finish().await;
}

#[tokio::test]
async fn exports_hold_each_thread_and_audit_record_once() {
    let mut bot = with_shell(json!({}), "allow \"echo\"").await;
    let export = ["answers", "traces", "audit"];
    bot.reconfigure(json!({"backup": {"folder": bot.path("vault"), "export": export}}))
        .await;
    let thread = bot.slack.mention(ADMIN, GENERAL, None, "$ echo walrus");
    bot.next_message().await;
    bot.cli(&["backup"]).await.text();
    bot.slack
        .mention(ADMIN, GENERAL, Some(&thread), "$ echo penguin");
    bot.next_message().await;
    bot.cli(&["ask", "--thread", "../é", "$ echo seal"])
        .await
        .text();

    bot.cli(&["backup"]).await.text();

    let texts = |kind: &str| -> Vec<String> {
        let files = files_in(&bot, &format!("vault/exports/{kind}"));
        files
            .iter()
            .map(|path| std::fs::read_to_string(path).unwrap())
            .collect()
    };
    for kind in ["answers", "traces"] {
        let [slack, terminal] = texts(kind).try_into().unwrap();
        assert_has(&slack, "$ echo walrus");
        assert_has(&slack, "$ echo penguin");
        assert_has(&terminal, "$ echo seal");
    }
    let records = texts("audit").concat();
    let records = records
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    let records: Vec<serde_json::Value> = records.collect();
    assert_eq!(json!(records), bot.cli(&["audit", "--json"]).await.json());
    bot.finish().await;
}

#[tokio::test]
async fn a_restored_store_spoils_neither_fuller_exports_nor_another_ishus_backups() {
    let mut bot = Scenario::prepare(json!({})).await;
    bot.push_config(json!({"backup": {"folder": bot.path("vault"), "export": ["answers"]}}));
    let ask = async |text| bot.cli(&["ask", "--thread", "zoo", text]).await.text();
    ask("the walrus").await;
    let older = bot.cli(&["backup", "--json"]).await.json();
    ask("the penguin").await;
    bot.cli(&["backup"]).await.text();

    bot.cli(&["restore", older["backup"].as_str().unwrap()])
        .await
        .text();
    bot.cli(&["backup"]).await.text();

    let exported = &files_in(&bot, "vault/exports/answers")[0];
    assert_has(&std::fs::read_to_string(exported).unwrap(), "penguin");
    std::fs::rename(bot.path("vault"), bot.path("theirs")).unwrap();
    bot.push_config(json!({"backup": {"folder": bot.path("theirs")}}));
    assert_has(&bot.cli(&["backup"]).await.err, "did not come from");
}

#[tokio::test]
async fn a_disk_that_is_mounted_late_keeps_its_backups() {
    let mut bot = Scenario::prepare(json!({})).await;
    bot.push_config(json!({"backup": {"folder": bot.path("vault"), "keep": 1}}));
    let work_and_back_up = async || {
        bot.cli(&["ask", "hello"]).await.text();
        bot.cli(&["backup"]).await.text();
    };
    work_and_back_up().await;
    let real = bot.path("vault/ishu-20200101T000000Z.redb.gz");
    std::fs::rename(&files_in(&bot, "vault")[0], &real).unwrap();
    std::fs::rename(bot.path("vault"), bot.path("unmounted")).unwrap();
    std::fs::remove_dir_all(bot.path("state")).unwrap();
    work_and_back_up().await;

    std::fs::remove_dir_all(bot.path("vault")).unwrap();
    std::fs::rename(bot.path("unmounted"), bot.path("vault")).unwrap();

    assert_has(&bot.cli(&["backup"]).await.err, "did not come from");
    assert_eq!(files_in(&bot, "vault"), [real]);
}

#[tokio::test]
async fn a_damaged_store_names_its_remedy_and_a_restore_ends_sign_in_links() {
    let mut bot = Scenario::start(json!({})).await;
    let link = bot.cli(&["admin", "link"]).await.text();
    let path = link.trim().replace(&bot.url(""), "");
    bot.cli(&["backup"]).await.text();
    bot.kill().await;
    std::fs::write(bot.path("state/ishu.redb"), "damaged ".repeat(1000)).unwrap();

    assert_has(&bot.cli(&["run"]).await.err, "`ishu restore` puts");
    bot.cli(&["restore"]).await.text();
    bot.launch().await;

    let answer = bot.http.get(bot.url(&path)).send().await.unwrap();
    assert_eq!(answer.url().path(), "/admin/sign-in");
    assert_eq!(answer.status(), 401);
    bot.finish().await;
}

#[tokio::test]
async fn a_store_goes_on_with_its_backups_once_their_disk_is_back() {
    let mut bot = Scenario::prepare(json!({})).await;
    bot.push_config(json!({"backup": {"folder": bot.path("vault")}}));
    bot.cli(&["ask", "hello"]).await.text();
    bot.cli(&["backup"]).await.text();
    let first = &files_in(&bot, "vault")[0];
    std::fs::copy(first, bot.path("vault/ishu-20990101T000000Z.redb.gz")).unwrap();
    bot.cli(&["backup"]).await.text();
    std::fs::remove_file(first).unwrap();
    std::fs::rename(bot.path("vault"), bot.path("unmounted")).unwrap();
    for _ in 0..2 {
        bot.cli(&["backup"]).await.text();
    }

    std::fs::remove_dir_all(bot.path("vault")).unwrap();
    std::fs::rename(bot.path("unmounted"), bot.path("vault")).unwrap();

    assert_has(&bot.cli(&["backup"]).await.text(), "ishu-20990101T000002Z");
}
