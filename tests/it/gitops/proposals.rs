//! Chat drafts a change, and only a merge makes it.

use super::*;
use crate::support::scripts::{call_then_repeat, with_shell};
use crate::support::sshd::Sshd;

async fn approve(bot: &mut Scenario, card: &BotMessage) -> String {
    bot.slack.click(ADMIN, &card.channel, &card.ts, "Approve");
    bot.next_message().await.visible_text()
}

fn branch_in(answer: &str) -> String {
    format!(
        "ishu/config-{}",
        answer
            .split_once("ishu/config-")
            .unwrap()
            .1
            .get(..10)
            .unwrap()
    )
}

#[tokio::test]
async fn a_request_becomes_a_pull_request_and_its_thread_hears_when_it_is_live() {
    let (mut bot, github) = on_github(json!({}), "ops/").await;
    bot.launch().await;
    let [before, _] = revisions(&bot).await;
    let schedule = "cron: 0 9 * * 1\nreply: Back up the wiki.";
    let edits = json!([{"path": "schedules/monday.yaml", "new": schedule}]);
    call_then_repeat(
        &bot,
        "config_propose",
        json!({"title": "Remind us on Mondays", "reason": "cc @everyone", "edits": edits}),
    );

    let thread = bot
        .slack
        .mention(ADMIN, GENERAL, None, "run this every Monday");
    let card = bot.next_message().await;
    assert_has(&card.visible_text(), "+cron: 0 9 * * 1");
    assert_has(&approve(&mut bot, &card).await, "/pull/");

    let pull = github.records(REPOSITORY, "issues").remove(0);
    let (body, branch) = (
        pull["body"].as_str().unwrap(),
        pull["head"]["ref"].as_str().unwrap(),
    );
    assert!(
        body.contains(ADMIN) && body.contains("monday") && !body.contains(" @everyone"),
        "{body}"
    );
    assert_eq!(
        github.git(
            REPOSITORY,
            &["show", &format!("{branch}:ops/schedules/monday.yaml")]
        ),
        schedule
    );
    assert_eq!(revisions(&bot).await[0], before);
    bot.until_applied(&github.commit(
        REPOSITORY,
        "main",
        &[("ops/runbooks/a.md", "Something else")],
    ))
    .await;
    bot.kill_and_restart().await;

    // A reviewer rewords it, so only the merge tells that it is the same change.
    let reworded = schedule.replace("wiki", "docs");
    github.commit(
        REPOSITORY,
        branch,
        &[("ops/schedules/monday.yaml", &reworded)],
    );
    let remote = github.git(REPOSITORY, &["rev-parse", "--absolute-git-dir"]);
    let subject = format!("Merge pull request #{} from acme/{branch}", pull["number"]);
    let merge = format!(
        "git clone -q {remote} merging; cd merging; git merge -q -m '{subject}' origin/{branch}; git push -q"
    );
    shell(&bot.path(""), &merge).await;

    let note = bot.next_message().await;
    assert_has(&note.visible_text(), "This is live now");
    assert_eq!((note.thread_ts, github.refusals()), (Some(thread), vec![]));
    bot.finish().await;
}

#[tokio::test]
async fn a_draft_that_would_not_pass_or_leaves_the_config_is_not_proposed() {
    let mut bot = Scenario::start(json!({})).await;
    let cases = [
        (
            json!({"path": "schedules/a.yaml", "new": "cron: never\nreply: a"}),
            "schedules/a.yaml:1:7",
        ),
        (
            json!({"path": ".github/workflows/a.yml", "new": "a"}),
            "not a config file's path",
        ),
        (
            json!({"path": "runbooks/../.git/config", "new": "a"}),
            "not a config file's path",
        ),
        (
            json!({"path": "ishu.yaml", "new": "version: 1"}),
            "give `old`",
        ),
        (
            json!({"path": "ishu.yaml", "old": "members", "new": "a"}),
            "occurs 2 times",
        ),
    ];
    for (edit, cause) in cases {
        call_then_repeat(
            &bot,
            "config_propose",
            json!({"title": "Change", "edits": [edit]}),
        );
        assert_has(&bot.ask(ADMIN, "change it").await, cause);
    }
    bot.finish().await;
}

#[tokio::test]
async fn for_a_directory_a_host_comes_back_as_a_patch_that_keeps_the_comments() {
    let mut bot = Scenario::prepare(json!({})).await;
    let folder = bot.path("starter");
    bot.set_variable("ISHU_CONFIG", folder.display());
    bot.cli(&["init", "--admin", ADMIN]).await.text();
    let (before, sshd) = (
        std::fs::read_to_string(folder.join("ishu.yaml")).unwrap(),
        Sshd::start("").await,
    );
    bot.launch().await;
    let host = json!({"id": "web-3", "address": "127.0.0.1", "port": sshd.port, "tags": ["web"]});
    let added = format!(
        "hosts:\n  web-3:\n    address: 127.0.0.1\n    port: {}\n    host_key: {}\n    tags: [web]\n",
        sshd.port,
        sshd.host_key()
    );

    for (tool, arguments, expected) in [
        ("hosts_upsert", host, added.as_str()),
        ("hosts_remove", json!({"id": "web-3"}), "hosts:\n"),
    ] {
        call_then_repeat(&bot, tool, arguments);
        bot.slack
            .mention(ADMIN, GENERAL, None, "change the inventory");
        let card = bot.next_message().await;
        approve(&mut bot, &card).await;
        let result = bot.model.requests().pop().unwrap().last().1.clone();
        std::fs::write(bot.path("patch"), result.split("```").nth(1).unwrap()).unwrap();
        shell(&folder, "git apply ../patch").await;

        assert_eq!(
            std::fs::read_to_string(folder.join("ishu.yaml")).unwrap(),
            before.replace("hosts: {}\n", expected)
        );
        assert_has(&bot.next_message().await.visible_text(), "This is live now");
    }
    assert_has(&bot.ask(ADMIN, "again").await, "There is no host `web-3`");
    bot.finish().await;
}

#[tokio::test]
async fn an_approved_card_proposes_the_rule_that_would_let_just_that_run() {
    let mut bot = with_shell(json!({}), "").await;
    bot.slack.mention(ADMIN, GENERAL, None, "$ uname -s");
    let card = bot.next_message().await;
    approve(&mut bot, &card).await;
    bot.edited(&card, "Approved by").await;

    bot.slack.click(ADMIN, GENERAL, &card.ts, "Propose a rule");
    let proposal = bot.next_message().await;
    assert_has(&proposal.visible_text(), "would let someone do more");
    let branch = branch_in(&approve(&mut bot, &proposal).await);
    shell(&bot.path("config"), &format!("git merge -q {branch}")).await;

    assert_has(&bot.next_message().await.visible_text(), "This is live now");
    assert_has(&bot.ask(ADMIN, "$ uname -s").await, "Linux");
    assert_has(&bot.ask(ADMIN, "$ uname -s -r").await, "Approval needed");
    bot.finish().await;
}

#[tokio::test]
async fn the_replay_counts_an_approved_call_once_and_no_command_of_ishus_own() {
    let mut bot = with_shell(json!({}), "").await;
    bot.slack.mention(ADMIN, GENERAL, None, "$ uname -s");
    let card = bot.next_message().await;
    approve(&mut bot, &card).await;
    bot.ask(ADMIN, "/help").await;

    bot.push(&[("policies/main.kdl", "allow \"uname\"")]).await;

    let plan = bot.cli(&["plan", "HEAD~", "--config", "config"]).await;
    assert_has(&plan.text(), "1 of last month's 1 calls");
    bot.finish().await;
}
