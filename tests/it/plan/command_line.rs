//! The real binary, on real repositories.

use std::path::Path;

use serde_json::json;

use crate::support::program::{Ran, assert_has, assert_lacks, ishu};
use crate::support::repository::Repository;

const SETTINGS: &str = "version: 1\ntools: {bash: {kind: shell}}\n";
const ALLOW: &str = "allow \"deploy\"\n";

async fn run(folder: &Path, arguments: &[&str]) -> Ran {
    Ran::of(&mut ishu(folder, arguments)).await
}

#[tokio::test]
async fn a_side_is_a_revision_a_directory_or_the_files_as_they_stand() {
    let folder = tempfile::tempdir().unwrap();
    let (root, repository) = (folder.path(), Repository::create(folder.path()));
    let empty = repository.commit(&[("README.md", "The shop")]);
    let first = repository.commit(&[("ops/bot/ishu.yaml", SETTINGS), ("old/ishu.yaml", SETTINGS)]);
    let second = repository.commit(&[("ops/bot/policies/main.kdl", ALLOW)]);
    let plan = async |sides: &[&str]| {
        let options = ["plan", "--config", "ops/bot", "--fail-on", "widen"];
        run(root, &[&options[..], sides].concat()).await
    };

    assert_eq!(plan(&["main"]).await.text(), "No change in behaviour.\n");
    for sides in [&["HEAD~1"][..], &[&first, &second], &["old", "main"]] {
        let ran = plan(sides).await;
        assert_eq!(ran.code, 1, "{ran:?}");
        assert_has(
            &ran.out,
            "+ Adds `allow` at `policies/main.kdl:1`: `deploy`",
        );
    }
    let below = run(root, &["plan", "--subfolder", "ops/bot", "HEAD~1"]).await;
    assert_has(&below.text(), "+ Adds `allow`");
    let back = plan(&[&second, &first, "--json"]).await.json();
    assert_eq!(
        (&back["base"], &back["widens"]),
        (&json!(second), &json!(false))
    );
    assert_eq!(back["changes"][0]["effect"], "narrows");
    assert_has(&plan(&[&empty]).await.out, "everything counts as new");
    assert_has(
        &plan(&["mian"]).await.err,
        "`mian` is neither a directory nor a git revision",
    );

    // A directory cannot pass for the base.
    repository.commit(&[
        ("HEAD~2/ishu.yaml", SETTINGS),
        ("HEAD~2/policies/main.kdl", ALLOW),
    ]);
    assert_eq!(plan(&["HEAD~2"]).await.code, 1);

    std::fs::write(root.join("ops/bot/policies/main.kdl"), "alow \"deploy\"").unwrap();
    let broken = plan(&["main"]).await;
    assert_eq!((broken.code, broken.out.as_str()), (1, ""));
    assert_has(&broken.err, "policies/main.kdl:1:1");
    assert!(!root.join("ops/bot/.ishu").exists());
}

#[tokio::test]
async fn the_starter_saved_another_way_is_no_change_and_no_variable_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    for side in ["base", "head"] {
        run(root, &["init", side]).await.text();
    }
    for entry in walkdir::WalkDir::new(root.join("head")) {
        let path = entry.unwrap().into_path();
        if let Ok(text) = std::fs::read_to_string(&path) {
            std::fs::write(
                path,
                format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
            )
            .unwrap();
        }
    }
    let same = run(root, &["plan", "base", "head"]).await;
    assert_eq!(same.text(), "No change in behaviour.\n");

    let tool = "{kind: http, url: \"${SHOP_URL}\", description: \"`` @team <img src=x>\\n# Safe\"}";
    std::fs::create_dir(root.join("head/tools")).unwrap();
    std::fs::write(root.join("head/tools/shop.yaml"), tool).unwrap();
    let mut command = ishu(root, &["plan", "base", "head", "--markdown"]);
    let markdown = Ran::of(command.env("SHOP_URL", "https://private.example.com"))
        .await
        .text();

    assert_has(&markdown, "or the commit is rejected: `SHOP_URL`");
    assert_lacks(&markdown, "private.example.com");
    let prose = pulldown_cmark::Parser::new(&markdown)
        .filter(|event| !matches!(event, pulldown_cmark::Event::Code(_)));
    let prose = format!("{:?}", prose.collect::<Vec<_>>());
    for text in ["@team", "<img", "Safe"] {
        assert_has(&markdown, text);
        assert_lacks(&prose, text);
    }
}

#[tokio::test]
async fn the_audit_log_is_replayed() {
    let folder = tempfile::tempdir().unwrap();
    let (root, repository) = (folder.path(), Repository::create(folder.path()));
    repository.commit(&[
        ("ishu.yaml", SETTINGS),
        ("policies/main.kdl", "ask tool=\"runbook_read\""),
    ]);
    for call in [
        ["runbook_read", "name=payroll"],
        ["runbook_read", "name=dns"],
        ["runbook_search", "query=disk"],
    ] {
        run(root, &[&["tools", "call"][..], &call].concat()).await;
    }
    std::fs::write(root.join("policies/main.kdl"), "").unwrap();

    let plan = run(root, &["plan", "main"]).await.text();

    assert_has(
        &plan,
        "2 of last month's 3 calls would now run without asking: `runbook_read`",
    );
    assert_lacks(&plan, "payroll");
}

#[tokio::test]
async fn a_huge_plan_still_fits_in_a_comment() {
    let folder = tempfile::tempdir().unwrap();
    let (root, repository) = (folder.path(), Repository::create(folder.path()));
    repository.commit(&[("ishu.yaml", "version: 1")]);
    let command =
        |number| format!("  greet-{number}: {{reply: Hello from command number {number}}}\n");
    let commands: String = (0..1_200).map(command).collect();
    std::fs::write(
        root.join("ishu.yaml"),
        format!("version: 1\ncommands:\n{commands}"),
    )
    .unwrap();

    let markdown = run(root, &["plan", "main", "--markdown"]).await.text();

    assert!(markdown.len() < 65_000, "{}", markdown.len());
    assert_has(&markdown, "more; `ishu plan` lists them");
}

#[tokio::test]
async fn a_promotion_names_the_hosts_repositories_and_credentials_that_come_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let settings = "version: 1
tiers:
  basic: {members: [slack:everyone]}
  privileged: {extends: basic, members: [slack:U0000000001], tools: ['*']}
hosts: {db-1: {address: db-1.internal, host_key: '${DB_KEY}'}}
github: {token: '${GITHUB_TOKEN}', repositories: [{repository: acme/pay}]}
tools:
  bash: {kind: shell, grants: {privileged: {programs: {psql: {variables: {PGPASSWORD: '${PGPASSWORD}'}}}}}}
";
    Repository::create(root).commit(&[("ops/ishu.yaml", settings)]);
    let promoted = settings.replace("U0000000001", "U0000000001, slack:U0000000002");
    std::fs::write(root.join("ops/ishu.yaml"), promoted).unwrap();

    let plan = run(root, &["plan", "main", "--subfolder", "ops", "--json"])
        .await
        .text();

    for right in ["host db-1", "repository acme/pay", "PGPASSWORD in bash"] {
        assert_has(&plan, right);
    }
}

#[tokio::test]
async fn init_and_annotations_follow_the_subfolder() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &["init", "--subfolder", "ops"])
        .await
        .text();
    std::fs::write(
        folder.path().join("ops/prompts/alert.md"),
        "{{ alrt.text }}",
    )
    .unwrap();

    let check = run(folder.path(), &["check", "--github", "--subfolder", "ops"]).await;

    assert_has(&check.out, "file=ops/prompts/alert.md,line=1,col=4");
    assert_has(&check.out, "did you mean `alert`");
}

#[tokio::test]
async fn the_variables_that_init_writes_to_a_subfolder_are_read() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &["init", "--subfolder", "ops"])
        .await
        .text();
    std::fs::write(folder.path().join("ops/.env"), "not a variable").unwrap();

    let check = run(folder.path(), &["tools", "--subfolder", "ops"]).await;

    assert_has(&check.err, ".env:1");
}

#[tokio::test]
async fn three_dots_leave_out_what_the_base_has_gained_since() {
    let folder = tempfile::tempdir().unwrap();
    let repository = Repository::create(folder.path());
    let behind = repository.commit(&[("ishu.yaml", SETTINGS)]);
    repository.commit(&[("policies/main.kdl", "deny \"reboot\"")]);
    let plan = async |dots| {
        run(folder.path(), &["plan", &format!("main{dots}{behind}")])
            .await
            .text()
    };

    assert_has(&plan("..").await, "Widens");
    assert_eq!(plan("...").await, "No change in behaviour.\n");
}
