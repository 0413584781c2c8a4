//! Credentials, retries, rate limits, and writes that happen once.

use std::time::{Duration, Instant};

use ishu::clients::github::*;
use ishu::source::HttpUrl;
use jiff::Timestamp;

use crate::support::fake_github::*;
use crate::support::program::assert_has;

const FIRST: Thread = Thread {
    number: 1,
    under: None,
};

pub fn connect(api: &str, repository: &str, credential: Credential) -> RepositoryClient {
    let name = repository.to_owned().try_into().unwrap();
    GithubClient::new(&HttpUrl::fixed(api), credential).repository(&name)
}

pub fn as_app(pem: &str) -> Credential {
    Credential::App {
        id: APP_ID.to_owned(),
        key: pem.to_owned().try_into().unwrap(),
    }
}

async fn start() -> (FakeGithub, RepositoryClient) {
    let github = FakeGithub::start().await;
    let client = connect(&github.api_url(), PRIVATE, Credential::Token(TOKEN.into()));
    (github, client)
}

#[tokio::test]
async fn a_read_outlasts_server_errors_and_both_rate_limits() {
    let (github, client) = start().await;
    let reset = (Timestamp::now().as_second() + 3).to_string();
    let primary = vec![
        ("x-ratelimit-remaining", "0".to_owned()),
        ("x-ratelimit-reset", reset.clone()),
    ];
    let secondary = vec![("retry-after", "3".to_owned())];
    github.fault("GET /shop", Fault::Answer(503, Vec::new(), "Unavailable"));
    github.fault("GET /shop", Fault::Answer(403, primary, "API rate limit"));
    github.fault("GET /shop", Fault::Answer(429, secondary, "Slow down"));

    assert!(client.facts().await.unwrap().private);

    assert_eq!(github.statuses("GET /shop"), [503, 403, 429, 200]);
    assert!(Timestamp::now().as_second() >= reset.parse::<i64>().unwrap() + 3);
}

#[tokio::test]
async fn a_long_limit_is_reported_and_nothing_is_sent_during_it() {
    let (github, client) = start().await;
    let headers = vec![("retry-after", "1800".to_owned())];
    github.fault("GET /shop", Fault::Answer(403, headers, "secondary rate"));

    for _ in 0..2 {
        let error = client.facts().await.unwrap_err();
        std::assert_matches!(error, GithubError::Later(wait, _) if wait.as_secs() > 1700);
    }

    assert_eq!(github.statuses("GET /shop"), [403]);
}

#[tokio::test]
async fn a_refusal_is_final_and_a_redirect_is_not_followed() {
    let (github, client) = start().await;
    let elsewhere = vec![("location", format!("{}/repos/{VAULT}", github.api_url()))];
    github.fault("GET /shop", Fault::Answer(403, Vec::new(), "Not yours"));
    github.fault("GET /shop", Fault::Answer(301, elsewhere, "Moved"));

    assert_has(&client.facts().await.unwrap_err().to_string(), "Not yours");
    assert_has(&client.facts().await.unwrap_err().to_string(), "renamed");

    let wrong = connect(&github.api_url(), PRIVATE, Credential::Token("no".into()));
    assert!(wrong.facts().await.unwrap_err().is(401));
    assert_eq!(github.statuses("GET "), [403, 301, 401]);
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_found_and_not_repeated() {
    let (github, client) = start().await;
    github.commit(PRIVATE, "fix", &[("a", "b")]);
    for path in ["issues", "comments", "pulls"] {
        let request = format!("POST /{path}");
        github.fault(&request, Fault::Answer(500, Vec::new(), "Oops"));
        github.fault(&request, Fault::FailAfterwards);
    }
    let pull = NewPull {
        title: "Fix",
        body: "",
        head: "fix",
        base: "main",
        draft: true,
    };

    client.create_issue("a", "Bug", "", &[]).await.unwrap();
    client.comment(FIRST, "b", "Hello").await.unwrap();
    assert_eq!(client.open_pull(&pull).await.unwrap().number, 2);
    assert_eq!(client.open_pull(&pull).await.unwrap().number, 2);

    assert_eq!(github.records(PRIVATE, "issues").len(), 2);
    assert_eq!(github.records(PRIVATE, "comments").len(), 1);
    assert_eq!(github.refusals(), [""; 0]);
}

#[tokio::test]
async fn a_copied_marker_is_not_ishus_and_its_own_is_found_on_any_page() {
    let (github, client) = start().await;
    let issue = github.open_issue(PRIVATE, OWNER, "Bug", "");
    for _ in 0..150 {
        github.comment(&issue, STRANGER, "<!-- ishu:key -->\n\nMine");
    }
    assert!(client.find_comment(FIRST, "key").await.unwrap().is_none());

    client.comment(FIRST, "key", "Hello").await.unwrap();

    let found = client.find_comment(FIRST, "key").await.unwrap().unwrap();
    assert_eq!(found.user.login, TOKEN_USER);
}

#[tokio::test]
async fn an_apps_token_is_kept_until_it_is_refused_or_about_to_expire() {
    let github = FakeGithub::start().await;
    let client = connect(&github.api_url(), PRIVATE, as_app(app_key()));
    let minted = || github.statuses("POST /access_tokens").len();

    tokio::try_join!(client.facts(), client.facts(), client.facts()).unwrap();
    assert_eq!(minted(), 1);

    github.expire_tokens();
    github.set_token_minutes(2);
    client.facts().await.unwrap();
    let before = minted();
    client.facts().await.unwrap();

    assert_eq!(minted(), before + 1);
    assert_eq!(github.statuses("GET /shop"), [200, 200, 200, 401, 200, 200]);
}

#[test]
fn an_apps_key_is_read_however_its_lines_were_saved() {
    for line_end in ["\r\n", "\\n", " "] {
        assert!(AppKey::try_from(app_key().replace('\n', line_end)).is_ok());
    }
    assert!(AppKey::try_from("/etc/ishu/app.pem".to_owned()).is_err());
}

#[tokio::test]
async fn statuses_fit_their_limit_and_writes_go_a_second_apart() {
    let (github, client) = start().await;
    let commit = github.git(PRIVATE, &["rev-parse", "main"]);
    let (long, started) = ("é".repeat(500), Instant::now());

    for state in [State::Failure, State::Success] {
        let set = client.set_status(&commit, "ishu", state, &long);
        set.await.unwrap();
    }

    assert!(started.elapsed() >= Duration::from_secs(1));
    assert_eq!(github.records(PRIVATE, "statuses")[1]["state"], "success");
}
