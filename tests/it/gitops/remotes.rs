//! Real git servers over HTTP and SSH, and what can go wrong with them.

use aws_lc_rs::hmac;

use super::*;
use crate::support::program::Ran;
use crate::support::sshd::Sshd;

#[tokio::test]
async fn each_switch_and_rejection_is_announced_once_and_marked_on_its_commit() {
    let (mut bot, github) = on_github(json!({"git": {"channel": GENERAL}}), "ops/ishu/").await;
    bot.launch().await;
    assert_has(&bot.next_message().await.visible_text(), "Now running");

    let wider = settings(&bot).replace("runbook_*", "'*'");
    let good = github.commit(REPOSITORY, "main", &[("ops/ishu/ishu.yaml", &wider)]);
    let switch = bot.next_message().await.visible_text();
    assert_has(&switch, "by Tester: Change ops/ishu/ishu.yaml");
    assert_has(&switch, "basic");
    let bad = github.commit(REPOSITORY, "main", &[("ops/ishu/policies/a.kdl", "deny {")]);
    assert_has(&bot.next_message().await.visible_text(), "policies/a.kdl:1");
    bot.until("each commit has a status", || {
        github.records(REPOSITORY, "statuses").len() == 3
    })
    .await;

    bot.kill_and_restart().await;
    assert_eq!(bot.cli(&["reload"]).await.code, 1);

    let states: Value = github
        .records(REPOSITORY, "statuses")
        .iter()
        .map(|it| it["state"].clone())
        .collect();
    assert_eq!(states, json!(["success", "success", "failure"]));
    assert_eq!(revisions(&bot).await, [good, bad]);
    assert!(bot.status().await["fetched_at"].is_string());
    bot.finish().await;
}

#[tokio::test]
async fn an_app_pulls_and_goes_on_when_its_token_lapses() {
    let (mut bot, github) = on_github(json!({}), "").await;
    bot.set_variable("ISHU_GIT_TOKEN", "");
    assert_has(&bot.cli(&["check"]).await.err, "set ISHU_GIT_TOKEN");
    bot.set_variable("ISHU_GIT_APP_ID", github::APP_ID);
    bot.set_variable("ISHU_GIT_APP_KEY", github::app_key());
    bot.cli(&["check"]).await.text();
    bot.launch().await;

    github.expire_tokens();

    bot.until_applied(&github.commit(REPOSITORY, "main", &[RUNBOOK]))
        .await;
    bot.finish().await;
}

#[tokio::test]
async fn a_branch_a_tag_or_a_commit_is_followed_and_by_default_the_remotes_own_head() {
    let (mut bot, github) = on_github(json!({}), "").await;
    let [pinned, tagged, trunk] =
        ["a", "b", "c"].map(|text| github.commit(REPOSITORY, "trunk", &[("runbooks/a.md", text)]));
    github.git(
        REPOSITORY,
        &[
            "-c",
            "user.name=T",
            "-c",
            "user.email=t@example.com",
            "tag",
            "-am",
            "One",
            "v1",
            &tagged,
        ],
    );
    github.git(REPOSITORY, &["tag", "trunk", &pinned]);
    github.git(REPOSITORY, &["symbolic-ref", "HEAD", "refs/heads/trunk"]);

    for (reference, commit) in [
        ("", &trunk),
        ("v1", &tagged),
        (pinned.as_str(), &pinned),
        ("trunk", &trunk),
    ] {
        bot.set_variable("ISHU_REF", reference);
        assert_eq!(
            &bot.cli(&["reload", "--json"]).await.json()["applied"],
            commit,
            "{reference}"
        );
    }
}

#[tokio::test]
async fn a_branch_whose_name_is_not_utf8_does_not_stop_the_sync() {
    let (mut bot, github) = on_github(json!({}), "").await;
    let commit = github.commit(REPOSITORY, "main", &[RUNBOOK]);
    let remote = github.git(REPOSITORY, &["rev-parse", "--absolute-git-dir"]);
    shell(remote.as_ref(), "git branch \"$(printf 'caf\\351')\" main").await;

    bot.launch().await;

    assert_eq!(bot.status().await["applied"], commit);
    assert_eq!(bot.ask(MEMBER, "hello").await, "ok");
}

#[tokio::test]
async fn a_force_push_a_deleted_branch_and_a_damaged_clone_take_nothing_down() {
    let (mut bot, github) = on_github(json!({}), "").await;
    let first = github.commit(REPOSITORY, "live", &[("runbooks/a.md", "a")]);
    bot.set_variable("ISHU_REF", "live");
    bot.launch().await;
    bot.until_applied(&github.commit(REPOSITORY, "live", &[RUNBOOK]))
        .await;

    github.git(REPOSITORY, &["update-ref", "refs/heads/live", &first]);
    bot.until_applied(&first).await;

    github.git(REPOSITORY, &["update-ref", "-d", "refs/heads/live"]);
    let is_missing = async || {
        bot.status().await["unreachable"]
            .to_string()
            .contains("no branch or tag `live`")
    };
    bot.until_async("status says why", is_missing).await;
    assert_eq!(bot.ask(MEMBER, "hello").await, "ok");

    for (round, damage) in [
        "objects/pack/*.pack",
        "objects/pack/*.idx",
        "refs/ishu/*",
        "config HEAD shallow",
    ]
    .iter()
    .enumerate()
    {
        assert!(bot.terminate().await);
        shell(
            &bot.path("state/clone"),
            &format!("for file in {damage}; do rm $file; echo damaged > $file; done"),
        )
        .await;
        let commit = github.commit(REPOSITORY, "live", &[("runbooks/a.md", &round.to_string())]);
        bot.launch().await;
        bot.until_applied(&commit).await;
    }
    bot.finish().await;
}

#[tokio::test]
async fn links_that_lead_out_submodules_and_lfs_pointers_are_named() {
    let (bot, github) = on_github(json!({}), "ops/").await;
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
    github.commit(
        REPOSITORY,
        "main",
        &[
            ("120000 ops/runbooks/above.md", "../../README.md"),
            ("120000 ops/runbooks/outside.md", "/etc/passwd"),
            ("120000 ops/runbooks/inside.md", "../ishu.yaml"),
            ("160000 ops/skills/shared", &"1".repeat(40)),
            ("ops/runbooks/large.md", pointer),
        ],
    );

    let report = bot.cli(&["check"]).await.out;

    for problem in [
        "above.md:1:1: this link",
        "outside.md:1:1: this link",
        "large.md:1:1: this is a Git LFS",
        "shared:1:1: this is a submodule",
        "4 errors",
    ] {
        assert_has(&report, problem);
    }
}

#[tokio::test]
async fn over_ssh_only_the_pinned_host_key_will_do() {
    let mut bot = Scenario::prepare(json!({})).await;
    let own = shell(
        &bot.path(""),
        "ssh-keygen -qt ed25519 -N '' -f key; cat key.pub",
    )
    .await;
    let sshd = Sshd::start(&own).await;
    bot.set_variable(
        "ISHU_CONFIG",
        format!(
            "ssh://{}@127.0.0.1:{}{}",
            Sshd::user(),
            sshd.port,
            bot.path("config").display()
        ),
    );
    bot.set_variable("ISHU_GIT_SSH_KEY", bot.path("key").display());
    for pinned in ["", &own] {
        bot.set_variable("ISHU_GIT_HOST_KEY", pinned);
        assert_has(
            &bot.cli(&["check"]).await.err,
            "is not in ISHU_GIT_HOST_KEY",
        );
    }
    assert_eq!(sshd.logins(), 0);

    bot.set_variable("ISHU_GIT_HOST_KEY", sshd.host_key());
    let mut from_file = bot.command(&["check"]);
    from_file.env_remove("ISHU_GIT_SSH_KEY");
    Ran::of(from_file.env("ISHU_GIT_SSH_KEY_FILE", bot.path("key")))
        .await
        .text();
    bot.launch().await;

    bot.push(&[RUNBOOK]).await;
    bot.finish().await;
}

#[tokio::test]
async fn with_signers_only_their_commits_go_live() {
    let mut bot = Scenario::prepare(json!({})).await;
    let config = bot.path("config");
    let keys = "for name in ours theirs; do ssh-keygen -qt ed25519 -N '' -f ../$name; \
        gpg -q --batch --passphrase '' --quick-gen-key $name@example.com ed25519 sign; done; \
        cat ../ours.pub; gpg --armor --export ours@example.com";
    bot.set_variable("ISHU_GIT_SIGNERS", shell(&config, keys).await);
    let with_ssh = |key| format!("-c gpg.format=ssh -c user.signingkey=../{key} commit -S");
    let with_gpg = |key| format!("commit -S{key}@example.com");
    let commits = [
        (with_ssh("ours"), true),
        ("commit".to_owned(), false),
        (with_ssh("theirs"), false),
        (with_gpg("ours"), true),
        (with_gpg("theirs"), false),
    ];

    for (how, goes_live) in commits {
        let commit = shell(
            &config,
            &format!("git {how} -q --allow-empty -m Change; git rev-parse HEAD"),
        )
        .await;
        bot.cli(&["reload"]).await;
        let [applied, attempted] = revisions(&bot).await;
        assert_eq!((applied == commit, attempted), (goes_live, commit), "{how}");
    }
    shell(&config, "gpgconf --kill gpg-agent").await;
}

#[tokio::test]
async fn a_webhook_or_a_command_pulls_now_and_reads_secret_files_again() {
    let mut bot =
        Scenario::prepare(json!({"git": {"interval": "1h", "hook_token": "${HOOK}"}})).await;
    let file = bot.path("hook");
    std::fs::write(&file, "first-token").unwrap();
    bot.set_variable("HOOK_FILE", file.display());
    bot.launch().await;
    let hook = async |bot: &Scenario, token| {
        bot.http
            .post(bot.url("/hooks/sync"))
            .bearer_auth(token)
            .send()
            .await
            .unwrap()
            .status()
    };
    let commit = bot.repository.commit(&[RUNBOOK]);
    assert_eq!(hook(&bot, "wrong").await, 401);
    assert_eq!(hook(&bot, "first-token").await, 200);
    bot.until_applied(&commit).await;

    bot.repository.commit(&[("policies/a.kdl", "deny {")]);
    std::fs::write(&file, "second-token").unwrap();
    assert_has(
        &bot.ask(MEMBER, "/reload").await,
        "does not have the command",
    );
    assert_has(&bot.ask(ADMIN, "/reload").await, "Rejected");

    assert_eq!(
        [
            hook(&bot, "first-token").await,
            hook(&bot, "second-token").await
        ],
        [401, 200]
    );
    bot.finish().await;
}

#[tokio::test]
async fn a_slip_in_the_env_file_does_not_bring_back_an_earlier_secret() {
    let mut bot =
        Scenario::prepare(json!({"git": {"interval": "1h", "hook_token": "${HOOK}"}})).await;
    std::fs::write(bot.path(".env"), "HOOK=first-token").unwrap();
    bot.launch().await;
    std::fs::write(bot.path(".env"), "HOOK=second-token").unwrap();
    bot.cli(&["reload"]).await.text();

    std::fs::write(bot.path(".env"), "HOOK=second-token\nOTHER=two words").unwrap();
    assert_has(&bot.ask(ADMIN, "/reload").await, "cannot read this line");

    // As GitHub signs a push.
    for (secret, status) in [("first-token", 401), ("second-token", 200)] {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let signature = format!("sha256={}", hex::encode(hmac::sign(&key, b"{}")));
        let push = bot.http.post(bot.url("/hooks/sync")).body("{}");
        let answer = push.header("x-hub-signature-256", signature).send().await;
        assert_eq!(answer.unwrap().status(), status);
    }
    bot.finish().await;
}

#[test]
fn a_remotes_name_holds_no_password() {
    for (url, name) in [
        ("https://token@example.com/a", "https://example.com/a"),
        ("ssh://git:word@example.com/a", "ssh://git@example.com/a"),
        ("git@example.com:a", "git@example.com:a"),
    ] {
        let remote = ishu::gitops::Remote {
            url: url.to_owned(),
            reference: None,
            subfolder: String::new(),
            cache: Default::default(),
        };
        assert_eq!(remote.public_url(), name);
    }
}
