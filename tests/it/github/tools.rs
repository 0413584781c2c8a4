//! The tools that use GitHub's API.

use ishu::protocol::Reach;
use serde_json::json;

use super::with_tools;
use crate::support::fake_github::*;
use crate::support::program::{assert_has, assert_lacks};

#[tokio::test]
async fn a_search_stays_in_its_repository() {
    let (github, bot) = with_tools(json!({})).await;
    github.open_issue(PRIVATE, READER, "The total is wrong", "");
    github.open_issue(VAULT, OWNER, "The total of salaries", "");
    let search = async |query| bot.call("search_issues", json!({"query": query})).await;

    let found = search("total").await;

    assert_has(&found, "1 found.\n#1 The total is wrong (open; by a-reader");
    assert_eq!(search("is:pr total").await, "0 found.");
    for query in ["total REPO:acme/vault", "total OR total", "org:acme"] {
        assert_has(&search(query).await, "[refused] `query` cannot have");
    }
}

#[tokio::test]
async fn a_pull_request_is_read_with_all_its_comments_and_none_that_is_hidden() {
    let (github, bot) = with_tools(json!({})).await;
    github.commit(PRIVATE, "fix", &[("a", "b")]);
    let pull = github.open_pull(PRIVATE, READER, "fix", "Seen <!-- unseen -->");
    for count in 1..=120 {
        github.comment(&pull, OWNER, &format!("Comment {count}"));
    }
    github.review(&pull, OWNER, "Nearly");
    github.comment_on_line(&pull, MAINTAINER, "Why?");

    let read = bot.call("read_issue", json!({"number": 1})).await;

    assert_has(&read, "Pull request from fix into main.\nSeen\n");
    for part in [
        "Comment 120",
        "[review: commented] Nearly",
        "[on src/cart.py:2] Why?",
    ] {
        assert_has(&read, part);
    }
    assert_has(&bot.call("read_issue", json!({"number": 9})).await, "404");
}

#[tokio::test]
async fn a_diff_too_big_for_the_api_comes_from_git() {
    let (github, bot) = with_tools(json!({})).await;
    let names: Vec<String> = (0..400).map(|count| format!("many/{count}.txt")).collect();
    let files: Vec<_> = names.iter().map(|name| (&**name, &**name)).collect();
    github.commit(PRIVATE, "small", &files[..1]);
    github.commit(PRIVATE, "huge", &files);
    github.commit(PRIVATE, "main", &[("later.txt", "Not of either")]);
    github.open_pull(PRIVATE, READER, "small", "");
    github.open_pull(PRIVATE, READER, "huge", "");
    let diff = async |arguments| bot.call("get_pr_diff", arguments).await;

    assert_has(&diff(json!({"number": 1})).await, "+many/0.txt");
    assert_eq!(github.statuses("POST upload-pack").len(), 0);
    let huge = diff(json!({"number": 2})).await;

    assert_has(&huge, "400 files changed.");
    assert_has(&huge, "+many/399.txt");
    assert_lacks(&huge, "later.txt");
    let one = diff(json!({"number": 2, "path": "many/7.txt"})).await;
    assert_has(&one, "1 files changed.");
    let too_slow = "Server Error: Sorry, this diff is taking too long to generate.";
    github.fault("GET /pulls/1", Fault::Answer(422, Vec::new(), too_slow));
    assert_has(&diff(json!({"number": 1})).await, "1 files changed.");
}

#[tokio::test]
async fn a_diff_past_its_limit_names_the_files_to_ask_for() {
    let (github, bot) = with_tools(json!({})).await;
    // With its `+`, each line is 1 KiB.
    let of_mib = |size: usize| ("x".repeat(1022) + "\n").repeat(size << 10);
    for (branch, size) in [("near", 31), ("far", 100)] {
        let files = [("data.txt", &*of_mib(size)), ("last.txt", "The end")];
        github.commit(PRIVATE, branch, &files);
        github.open_pull(PRIVATE, READER, branch, "");
    }
    let diff = async |arguments| bot.call("get_pr_diff", arguments).await;

    assert!(diff(json!({"number": 1})).await.contains("+The end"));
    assert_eq!(
        diff(json!({"number": 2})).await,
        "2 files changed.\nThe diff is over 32 MiB, so ask by `path`:\ndata.txt\nlast.txt"
    );
    let one = diff(json!({"number": 2, "path": "last.txt"})).await;
    assert_has(&one, "+The end");
}

#[tokio::test]
async fn ci_counts_check_runs_and_statuses_and_no_report_is_not_pending() {
    let (github, bot) = with_tools(json!({})).await;
    github.commit(PRIVATE, "fix/a#b", &[("a", "b")]);
    let status = async || bot.call("ci_status", json!({"ref": "fix/a#b"})).await;
    assert_eq!(status().await, "No CI has reported on fix/a#b.");
    let run =
        |name, conclusion| json!({"name": name, "status": "queued", "conclusion": conclusion});
    github.add(PRIVATE, "check-runs", run("publish", Some("skipped")));
    github.add(PRIVATE, "check-runs", run("lint", Some("success")));
    github.add(PRIVATE, "check-runs", run("build", None));
    let failed = json!({"context": "deploy", "state": "failure", "description": "No disk"});
    github.add(PRIVATE, "statuses", failed);

    let report = status().await;

    assert_eq!(
        Vec::from_iter(report.lines().map(str::trim_end)),
        [
            "1 of 3 checks passed on fix/a#b. Not counted: 1 skipped or neutral.",
            "failure: deploy No disk",
            "queued: build",
            "success: lint",
            "skipped: publish",
        ]
    );
}

#[tokio::test]
async fn commits_and_releases_can_be_limited_by_age() {
    let (github, bot) = with_tools(json!({})).await;
    let commit = github.commit(PRIVATE, "main", &[("docs/new.md", "New")]);
    let now = jiff::Timestamp::now().to_string();
    for (tag, time) in [
        ("v1", Some("2020-01-01T00:00:00Z")),
        ("v2", Some(&now)),
        ("v3", None),
    ] {
        let release = json!({"tag_name": tag, "published_at": time, "body": null});
        github.add(PRIVATE, "releases", release);
    }

    let log = bot
        .call("list_commits", json!({"path": "docs", "since": "7d"}))
        .await;
    let recent = bot
        .call("list_releases", json!({"since": "2024-05-01"}))
        .await;

    assert_has(&log, "1 commits on main.");
    assert_has(&log, &format!("{commit:.10} "));
    assert_has(&recent, "1 releases.\n--- v2");
    assert_has(&bot.call("list_releases", json!({})).await, "2 releases.");
    let slip = bot.call("list_commits", json!({"since": "lately"})).await;
    assert_has(&slip, "is not a time");
}

#[tokio::test]
async fn a_draft_release_does_not_hide_that_the_list_was_cut() {
    let (github, bot) = with_tools(json!({})).await;
    github.add(PRIVATE, "releases", json!({"published_at": null}));
    let release = json!({"tag_name": "v", "published_at": "2025-01-01T00:00:00Z"});
    for _ in 0..100 {
        github.add(PRIVATE, "releases", release.clone());
    }

    let listed = bot.call("list_releases", json!({"since": "2024-05-01"}));

    assert_has(&listed.await, "[There are older ones.]");
}

#[tokio::test]
async fn an_issue_is_opened_once_and_only_after_its_likenesses_are_ruled_out() {
    let (github, bot) = with_tools(json!({})).await;
    github.open_issue(PRIVATE, READER, "Checkout total is wrong", "");
    let mut issue = json!({"title": "Wrong total at checkout", "body": "@acme/all ![](//e.test)"});

    let refusal = bot.call("create_issue", issue.clone()).await;
    issue["not_duplicates"] = json!([1]);
    let action = bot.prepare("create_issue", issue.clone()).await.unwrap();

    assert_has(&refusal, "#1 Checkout total is wrong");
    assert_has(&bot.run(&action).await, "Opened #2");
    assert_has(&bot.call("create_issue", issue).await, "Opened #2");
    let text = "Written by Ishu for `A@member (slack:U1)`.\n\n@\u{2060}acme/all [](//e.test)";
    let issues = github.records(PRIVATE, "issues");
    assert_eq!(issues.len(), 2);
    assert!(issues[1]["body"].as_str().unwrap().ends_with(text));
    assert!(action.preview.unwrap().ends_with(text));
}

#[tokio::test]
async fn a_comment_is_posted_once_and_one_past_the_limit_is_refused() {
    let (github, bot) = with_tools(json!({})).await;
    github.open_issue(PRIVATE, READER, "Bug", "");
    let comment = async |body: &str| {
        bot.call("add_comment", json!({"number": 1, "body": body}))
            .await
    };

    assert_has(&comment("Seen").await, "Posted");
    assert_has(&comment("Seen").await, "there already");
    assert_has(&comment(&"é".repeat(70_000)).await, "[refused]");

    assert_eq!(github.records(PRIVATE, "comments").len(), 1);
}

#[tokio::test]
async fn a_repository_is_open_only_to_its_tiers_and_its_own_people() {
    let repositories = json!([
        {"repository": PRIVATE},
        {"repository": PUBLIC},
        {"repository": VAULT, "tiers": ["privileged"]},
    ]);
    let (_github, bot) = with_tools(json!({"repositories": repositories})).await;
    let list = async |sender: &str, tier: &str, (place, reach): (&str, Reach), repository: &str| {
        let mut bot = bot.clone();
        bot.context.sender = format!("github:{sender}");
        bot.context.clearance.tier = tier.to_owned();
        bot.context.clearance.audience.place = format!("github:{place}");
        bot.context.clearance.audience.reach = reach;
        bot.call("list_files", json!({"repository": repository}))
            .await
    };
    let (private, public) = ((PRIVATE, Reach::Private), (PUBLIC, Reach::Outside));

    assert_has(
        &list(OWNER, "privileged", private, "ACME/vault").await,
        "README.md",
    );
    let hidden = list(OWNER, "basic", private, VAULT).await;
    assert_eq!(hidden, list(OWNER, "basic", private, "acme/unlisted").await);
    assert_has(&hidden, "one of: acme/shop, acme/widgets.");
    assert_has(
        &list(MAINTAINER, "privileged", private, VAULT).await,
        "no access",
    );
    assert_has(
        &list(OWNER, "privileged", public, PRIVATE).await,
        "one of: acme/widgets.",
    );
    let forged = bot.call("list_files", json!({"repository": PRIVATE, "here": true}));
    assert_has(&forged.await, "unknown field `here`");
}
