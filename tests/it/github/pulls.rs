//! From edits in a checkout to commits on a branch of Ishu's own.

use serde_json::{Value, json};

use super::{mend_cart, with_tools};
use crate::support::caller::Caller;
use crate::support::fake_github::*;
use crate::support::program::assert_has;

fn proposal() -> Value {
    json!({"title": "Count every price", "body": "The first was left out."})
}

async fn with_an_edit(section: Value) -> (FakeGithub, Caller) {
    let (github, bot) = with_tools(section).await;
    bot.call("clone_repo", json!({})).await;
    bot.call("code_edit_file", mend_cart(PRIVATE)).await;
    (github, bot)
}

async fn write(bot: &Caller, path: &str, content: &str) {
    let arguments = json!({"path": format!("{PRIVATE}/{path}"), "content": content});
    assert_has(&bot.call("code_write_file", arguments).await, "Wrote");
}

async fn commit(bot: &Caller, number: u64) -> String {
    let arguments = json!({"number": number, "message": "Add more"});
    bot.call("commit_to_pr", arguments).await
}

fn branch(github: &FakeGithub) -> String {
    let pull = github.records(PRIVATE, "issues").pop().unwrap();
    pull["head"]["ref"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_commit_holds_what_its_preview_showed_and_leaves_the_rest() {
    let (github, bot) = with_tools(json!({})).await;
    let files = [
        ("100755 run", "a\n"),
        ("120000 link", "run"),
        ("160000 module", &"1".repeat(40)),
    ];
    github.commit(PRIVATE, "main", &files);
    bot.call("clone_repo", json!({})).await;
    assert_has(
        &bot.call("open_pr", proposal()).await,
        "Nothing under `acme/shop/`",
    );
    write(&bot, "run", "b\n").await;
    write(&bot, "new/file", "looks\0binary\n").await;
    write(
        &bot,
        "src/cart.py",
        &(github.git(PRIVATE, &["show", "main:src/cart.py"]) + "\n"),
    )
    .await;
    bot.call("code_delete_file", json!({"path": "acme/shop/README.md"}))
        .await;

    let action = bot.prepare("open_pr", proposal()).await.unwrap();
    assert_has(&bot.run(&action).await, "Opened #1");

    assert_eq!(
        action.arguments["paths"],
        json!(["README.md", "new/file", "run"])
    );
    let diff = github.git(PRIVATE, &["diff", "--text", "main", &branch(&github)]);
    assert_has(&diff, "100755");
    assert!(
        action.preview.unwrap().trim_end().ends_with(&diff),
        "{diff}"
    );
    let message = github.git(PRIVATE, &["log", "-1", "--format=%B", &branch(&github)]);
    assert_eq!(
        message,
        "Count every price\n\nRequested-by: `A@member (slack:U1)`"
    );
    assert_eq!(github.records(PRIVATE, "issues")[0]["draft"], true);
    github.git(PRIVATE, &["fsck", "--strict"]);
}

#[tokio::test]
async fn what_changed_after_the_preview_or_is_too_big_is_not_pushed() {
    let (github, bot) = with_an_edit(json!({"change_kib": 1})).await;
    let action = bot.prepare("open_pr", proposal()).await.unwrap();
    write(&bot, "extra", "slipped in").await;
    assert_has(&bot.run(&action).await, "changed after the call was judged");

    write(&bot, "extra", &"long\n".repeat(300_000)).await;
    assert_has(
        &bot.call("open_pr", proposal()).await,
        "`github.change_kib`",
    );
    write(&bot, ".git/config", "").await;
    assert_has(&bot.call("open_pr", proposal()).await, "Git cannot hold");

    assert_eq!(github.git(PRIVATE, &["branch"]), "* main");
}

#[tokio::test]
async fn lost_answers_make_no_second_commit_or_pull_request() {
    let (github, bot) = with_an_edit(json!({})).await;
    github.fault("POST receive-pack", Fault::Answer(500, Vec::new(), "Oops"));
    github.fault("POST receive-pack", Fault::FailAfterwards);
    github.fault(
        "POST /pulls",
        Fault::Answer(403, Vec::new(), "Not permitted"),
    );
    github.fault("POST /pulls", Fault::FailAfterwards);

    assert_has(&bot.call("open_pr", proposal()).await, "Not permitted");
    let reworded = json!({"title": "Another title", "body": ""});
    assert_has(&bot.call("open_pr", reworded).await, "Opened #1");

    assert_eq!(github.git(PRIVATE, &["rev-list", "--all", "--count"]), "2");
    assert_eq!(github.records(PRIVATE, "issues").len(), 1);
    write(&bot, "more", "").await;
    assert_has(&bot.call("open_pr", proposal()).await, "Use commit_to_pr");
}

#[tokio::test]
async fn only_its_own_branch_is_written_and_never_over_anothers_commit() {
    let (github, bot) = with_an_edit(json!({})).await;
    for (author, head, body) in [
        (READER, "ishu/copied", "<!-- ishu:ishu/copied -->"),
        (TOKEN_USER, "ishu/by-hand", "Opened by the token's owner"),
        (TOKEN_USER, "release", "<!-- ishu:release -->"),
    ] {
        github.commit(PRIVATE, head, &[("theirs", head)]);
        let number = github.open_pull(PRIVATE, author, head, body).number;
        assert_has(&commit(&bot, number).await, "Ishu did not open");
    }
    assert_has(&bot.call("open_pr", proposal()).await, "Opened #4");
    let theirs = github.commit(PRIVATE, &branch(&github), &[("theirs", "")]);
    write(&bot, "more", "").await;

    assert_has(&commit(&bot, 4).await, "Someone has moved");

    bot.call("clone_repo", json!({"ref": "pull/4", "discard": true}))
        .await;
    write(&bot, "more", "").await;
    assert_has(&commit(&bot, 4).await, "Committed");
    assert_eq!(
        github.git(PRIVATE, &["rev-parse", &(branch(&github) + "^")]),
        theirs
    );
}
