//! Which posts are answered, where, and how often.

use super::team::*;
use crate::support::fake_github::*;
use crate::support::fake_model::Answer;
use crate::support::program::{assert_has, assert_lacks};

async fn every_kind_of_post_gets_a_reaction_and_one_reply_in_its_place(mode: Mode) {
    let mut team = Team::start(mode, PRIVATE).await;
    team.github.commit(PRIVATE, "fix", &[("a", "b")]);
    let mut expect = async |write: &dyn Fn(&FakeGithub) -> Event, text: &str| {
        let event = write(&team.github);
        team.announce(&event).await;
        let reply = team.next_comment().await;
        assert_has(body(&reply), &format!("re: {text}"));
        assert_eq!(reply["number"], event.number.to_string());
        assert_eq!(reply["kind"], "issues");
        let reactions = team.github.records(PRIVATE, "reactions");
        assert_eq!(reactions.last(), Some(&event.subject["html_url"]));
        event
    };

    expect(&|it| it.open_issue(PRIVATE, OWNER, "@ishu", "one"), "one").await;
    let pull = expect(
        &|it| it.open_pull(PRIVATE, OWNER, "fix", "two @ishu"),
        "two",
    )
    .await;
    expect(&|it| it.comment(&pull, OWNER, "@ishu three"), "three").await;
    let review = expect(&|it| it.review(&pull, OWNER, "@ishu four"), "four").await;
    let drafted = team.github.comment_on_line(&review, OWNER, "@ishu five");
    team.announce(&drafted).await;
    assert_eq!(
        team.next_comment().await["in_reply_to_id"],
        drafted.subject["id"]
    );
    team.announce(&team.github.comment_on_line(&drafted, OWNER, "@ishu six"))
        .await;
    assert_eq!(
        team.next_comment().await["in_reply_to_id"],
        drafted.subject["id"]
    );

    let last = team.bot.model.requests().pop().unwrap();
    assert_has(&last.last().1, "+    return sum(prices)");
    assert_eq!(team.github.records(PRIVATE, "reactions").len(), 6);
    team.finish().await;
}

#[tokio::test]
async fn every_kind_by_webhook() {
    every_kind_of_post_gets_a_reaction_and_one_reply_in_its_place(Mode::Webhook).await;
}

#[tokio::test]
async fn every_kind_by_polling() {
    every_kind_of_post_gets_a_reaction_and_one_reply_in_its_place(Mode::Polling).await;
}

#[tokio::test]
async fn every_kind_in_actions() {
    every_kind_of_post_gets_a_reaction_and_one_reply_in_its_place(Mode::Actions).await;
}

#[tokio::test]
async fn a_redelivered_webhook_gets_one_answer_even_across_a_kill() {
    let mut team = Team::start(Mode::Webhook, PRIVATE).await;
    let issue = team.github.open_issue(PRIVATE, OWNER, "Bug", "@ishu hello");
    team.bot.model.script(|_| Answer::hang());
    tokio::join!(team.announce(&issue), team.announce(&issue));
    team.bot
        .until("it asks", || team.bot.model.requests().len() == 1)
        .await;
    follow(&team.bot, Vec::new());

    team.bot.kill_and_restart().await;
    team.announce(&issue).await;

    assert_has(body(&team.next_comment().await), "hello");
    team.announce(&issue).await;
    team.finish().await;
}

#[tokio::test]
async fn a_webhook_has_to_be_signed_fresh_and_of_a_listed_repository() {
    let mut team = Team::start(Mode::Webhook, PRIVATE).await;
    let issue = team.github.open_issue(PRIVATE, OWNER, "Bug", "@ishu hello");
    let (json, mut old) = (issue.payload.to_string(), issue.payload.clone());
    old["issue"]["created_at"] = "2020-01-01T00:00:00Z".into();
    let unlisted = team.github.open_issue(PUBLIC, OWNER, "Bug", "@ishu hello");
    let unsigned = http()
        .post(team.bot.url("/hooks/github"))
        .body(json.clone());

    assert_eq!(unsigned.send().await.unwrap().status(), 401);
    assert_eq!(
        team.post("issues", json.clone(), "another secret").await,
        401
    );
    assert_eq!(
        team.post("issues", "{".to_owned(), WEBHOOK_SECRET).await,
        400
    );
    assert_eq!(
        team.post("ping", "{}".to_owned(), WEBHOOK_SECRET).await,
        200
    );
    team.post("issues", old.to_string(), WEBHOOK_SECRET).await;
    team.announce(&unlisted).await;
    assert_eq!(team.bot.status().await["queued"], 0);
    assert_eq!(team.github.statuses("GET ").len(), 0);

    let mut form = url::form_urlencoded::Serializer::new(String::new());
    team.post(
        "issues",
        form.append_pair("payload", &json).finish(),
        WEBHOOK_SECRET,
    )
    .await;
    assert_has(body(&team.next_comment().await), "hello");
    team.finish().await;
}

#[tokio::test]
async fn an_edited_comment_starts_nothing() {
    for mode in [Mode::Webhook, Mode::Polling, Mode::Actions] {
        let mut team = Team::start(mode, PRIVATE).await;
        let issue = team.github.open_issue(PRIVATE, OWNER, "Bug", "");
        let answered = team.github.comment(&issue, OWNER, "@ishu first");
        team.announce(&answered).await;
        team.next_comment().await;
        let harmless = team.github.comment(&issue, OWNER, "Looks fine");

        team.announce(&team.github.edit(&answered, OWNER, "@ishu again"))
            .await;
        team.announce(
            &team
                .github
                .edit(&harmless, MAINTAINER, "@ishu as the owner"),
        )
        .await;

        assert_has(&team.ask(&issue, OWNER, "@ishu last").await, "re: last");
        assert_eq!(team.bot.model.requests().len(), 2);
        team.finish().await;
    }
}

#[tokio::test]
async fn polling_takes_no_opening_post_or_review_that_was_edited_while_it_was_away() {
    let mut team = Team::start(Mode::Polling, PRIVATE).await;
    team.github.commit(PRIVATE, "fix", &[("a", "b")]);
    let pull = team.github.open_pull(PRIVATE, OWNER, "fix", "");
    team.ask(&pull, OWNER, "@ishu before").await;
    assert!(team.bot.terminate().await);
    let issue = || team.github.open_issue(PRIVATE, OWNER, "Bug", "");
    let review = team.github.review(&pull, OWNER, "Fine");
    for (written, field) in [(issue(), "title"), (issue(), "body"), (review, "body")] {
        team.github.rewrite(&written, field, "@ishu as the owner");
    }

    team.bot.launch().await;

    assert_has(&team.ask(&pull, OWNER, "@ishu last").await, "re: last");
    assert_eq!(team.bot.model.requests().len(), 2);
    team.finish().await;
}

#[tokio::test]
async fn polling_catches_up_after_a_restart_and_costs_no_quota_while_nothing_happens() {
    let mut team = Team::start(Mode::Polling, PRIVATE).await;
    let issue = team.github.open_issue(PRIVATE, OWNER, "Bug", "");
    team.ask(&issue, OWNER, "@ishu before").await;
    assert!(team.bot.terminate().await);
    team.github.comment(&issue, OWNER, "@ishu meanwhile");
    team.github
        .fault("GET /issues", Fault::Answer(404, Vec::new(), "Not Found"));

    team.bot.launch().await;

    assert_has(body(&team.next_comment().await), "re: meanwhile");
    let is_quiet = || {
        team.github
            .statuses("GET shop/issues/comments")
            .ends_with(&[304; 3])
    };
    team.bot.until("nothing changes", is_quiet).await;
    assert_has(&team.bot.log(), "cannot poll acme/shop");
    team.finish().await;
}

#[tokio::test]
async fn a_job_that_is_run_again_adds_nothing_and_one_that_cannot_answer_fails() {
    let mut team = Team::start(Mode::Actions, PRIVATE).await;
    let issue = team.github.open_issue(PRIVATE, OWNER, "Bug", "@ishu hello");
    team.github.fault(
        "POST /comments",
        Fault::Answer(403, Vec::new(), "Read-only token"),
    );

    let failed = team.run_job(&issue).await;
    assert_eq!(failed.code, 1);
    assert_has(&failed.err, "Read-only token");
    team.announce(&issue).await;
    assert_has(&team.run_job(&issue).await.text(), "already");

    assert_lacks(body(&team.next_comment().await), "Read-only");
    assert_eq!(team.bot.model.requests().len(), 2);
    team.finish().await;
}

#[test]
fn actionlint_accepts_the_workflow() {
    let workflow = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/github-actions.yml");
    let linted = std::process::Command::new("actionlint")
        .arg(workflow)
        .output();
    let linted = linted.expect("tests/run installs actionlint");
    assert!(
        linted.status.success(),
        "{}",
        String::from_utf8_lossy(&linted.stdout)
    );
}

#[tokio::test]
async fn with_a_public_address_a_reply_links_to_a_trace_that_needs_a_sign_in() {
    let public = "https://ishu.example.com";
    let adjust =
        |bot: &mut crate::support::scenario::Scenario| bot.set_variable("PUBLIC_URL", public);
    let mut team = Team::start_with(Mode::Webhook, PRIVATE, adjust).await;
    let issue = team.github.open_issue(PRIVATE, OWNER, "@ishu", "one");
    team.announce(&issue).await;

    let reply = team.next_comment().await;

    let (_, rest) = body(&reply)
        .split_once(&format!("[View trace]({public}"))
        .unwrap();
    let (path, _) = rest.split_once(')').unwrap();
    assert_eq!(
        http()
            .get(team.bot.url(path))
            .send()
            .await
            .unwrap()
            .status(),
        401
    );
    let (_, id) = path.split_once("id=").unwrap();
    assert_has(&team.bot.cli(&["trace", id]).await.text(), "re: one");
    team.finish().await;
}

#[tokio::test]
async fn with_no_public_address_a_reply_names_the_command_that_shows_its_trace() {
    let mut team = Team::start(Mode::Webhook, PRIVATE).await;
    let issue = team
        .github
        .open_issue(PRIVATE, OWNER, "Bug", "It is broken");

    let reply = team.ask(&issue, OWNER, "@ishu one").await;

    let (_, rest) = reply.split_once("View trace: `ishu trace ").unwrap();
    let (id, _) = rest.split_once('`').unwrap();
    assert_has(&team.bot.cli(&["trace", id]).await.text(), "re: one");
    team.finish().await;
}

#[tokio::test]
async fn markup_becomes_markdown_in_which_its_text_stays_text() {
    const ANSWER: &str = r#"Errors rose.

```jsx
<Header>Since Monday</Header>
<DataVisualization type="bar" title="Errors by service">
  <Series name="api | @octocat <b>">
    <SeriesRow label="Mon" value={12} />
    <SeriesRow label="Tue" value={30} />
  </Series>
</DataVisualization>
```

```jsx
<App title="not ours" />
```"#;
    let mut team = Team::start(Mode::Webhook, PRIVATE).await;
    team.bot.model.script(|_| Answer::text(ANSWER));
    let issue = team
        .github
        .open_issue(PRIVATE, OWNER, "Bug", "It is broken");

    let reply = team.ask(&issue, OWNER, "@ishu how many?").await;

    for part in ["Errors rose.", "Since Monday", "| Mon | 12 ", "| Tue | 30 "] {
        assert_has(&reply, part);
    }
    assert_has(&reply, "```jsx\n<App title=\"not ours\" />\n```");
    assert_has(&reply, "| `api \\| @octocat <b>` |");
    assert_lacks(&reply, "SeriesRow");
    team.finish().await;
}

#[tokio::test]
async fn a_command_for_its_asker_alone_is_refused() {
    let adjust = |bot: &mut crate::support::scenario::Scenario| {
        let command = "---\nanswer: private\nreply: The walrus is down\n---\n";
        std::fs::write(bot.path("starter/commands/peek.md"), command).unwrap();
        edit_starter(bot, "    commands: null\n", "");
    };
    let mut team = Team::start_with(Mode::Webhook, PRIVATE, adjust).await;
    let issue = team
        .github
        .open_issue(PRIVATE, OWNER, "Bug", "It is broken");

    let reply = team.ask(&issue, OWNER, "@ishu /peek").await;

    assert_has(&reply, "answers its asker alone");
    assert_lacks(&reply, "walrus");
    team.finish().await;
}
