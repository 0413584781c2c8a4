//! The limits on what other services send and take, just below and far above.

use axum::body::{Body, Bytes};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use ishu::app::Vault;
use ishu::clients::github::{Credential, GithubClient};
use ishu::clients::slack::SlackClient;
use ishu::config::BackupSettings;
use ishu::source::HttpUrl;
use serde_json::{Value, json};

use crate::support::declared::{caller, compile};
use crate::support::fake_slack::MEMBER;
use crate::support::program::assert_has;
use crate::support::scenario::Scenario;
use crate::support::web_server::{WebServer, text};

const MIB: usize = 1 << 20;

/// Sends `line` until about so many bytes have gone, and then `end`.
async fn padding(kind: &'static str, line: &str, bytes: usize, end: String) -> WebServer {
    let piece = Bytes::from(line.repeat(MIB / 16 / line.len()));
    WebServer::start(move |_| {
        let pieces = stream::repeat(piece.clone()).take(bytes / piece.len());
        let all = pieces.chain(stream::iter([Bytes::from(end.clone())]));
        let body = Body::from_stream(all.map(std::io::Result::Ok));
        let answer = Response::builder().header("content-type", kind);
        answer.body(body).unwrap()
    })
    .await
}

async fn json_of_size(bytes: usize) -> WebServer {
    let end = json!({"ok": true}).to_string();
    padding("application/json", " ", bytes, end).await
}

#[tokio::test]
async fn an_answer_of_slack_or_github_may_have_32_mib() {
    let http = ishu::clients::http_builder().no_proxy().build().unwrap();
    for (bytes, fits) in [(32 * MIB - 1, true), (usize::MAX, false)] {
        let server = json_of_size(bytes).await;
        let url = HttpUrl::fixed(&format!("{}/", server.url));
        let slack = SlackClient::new(&http, &url, &"token".into());
        let github = GithubClient::new(&url, Credential::Token("token".into()));
        let shop = github.repository(&"acme/shop".to_owned().try_into().unwrap());

        let from_slack = slack.write("auth.test", &Value::Null).await;
        let from_github = shop.get::<Value>("issues", &[]).await;

        for answer in [format!("{from_slack:?}"), format!("{from_github:?}")] {
            assert_has(&answer, if fits { "Bool(true)" } else { "over 32 MiB" });
        }
    }
}

#[tokio::test]
async fn an_http_tool_reads_4_mib_and_follows_5_redirects() {
    let tool = "{t: {kind: http, url: '${URL}/0', result: '{{ response.ok }}'}}";
    for (bytes, expected) in [(4 * MIB - 1, "rue"), (usize::MAX, "`max_response_bytes`")] {
        let server = json_of_size(bytes).await;
        assert_has(
            &caller(tool, &server.url).call("t", json!({})).await,
            expected,
        );
    }
    for (redirects, expected) in [(5, "rue"), (6, "more than 5 times")] {
        let server = WebServer::start(move |seen| match seen.number < redirects {
            true => text(302, &[("location", "next")], ""),
            false => text(200, &[], json!({"ok": true}).to_string()),
        })
        .await;
        assert_has(
            &caller(tool, &server.url).call("t", json!({})).await,
            expected,
        );
    }
}

#[tokio::test]
async fn a_models_reply_may_have_64_mib_and_takes_little_memory() {
    let last = json!({"choices": [{"delta": {"content": "At last"}, "finish_reason": "stop"}]});
    let comment = format!(":{}\n\n", " ".repeat(4093));
    for (bytes, expected) in [
        (64 * MIB - 1, "At last"),
        (usize::MAX, "`max_response_mib`"),
    ] {
        let end = format!("data: {last}\n\ndata: [DONE]\n\n");
        let server = padding("text/event-stream", &comment, bytes, end).await;
        let mut bot = Scenario::prepare(json!({})).await;
        bot.set_variable("MODEL_BASE_URL", &server.url);
        bot.launch().await;
        let before = bot.peak_memory_kib();

        let answer = bot.ask(MEMBER, "hello").await;

        assert_has(&answer, expected.trim_matches('`'));
        assert!(bot.peak_memory_kib() - before < 40_000);
        bot.finish().await;
    }
}

#[tokio::test]
async fn a_backup_of_a_terabyte_is_refused_before_it_is_read() {
    let service = WebServer::start(|_| text(200, &[], "")).await;
    let settings = BackupSettings {
        bucket: "ops".to_owned(),
        url: service.url.clone(),
        ..BackupSettings::default()
    };
    let vault = Vault::of(&settings, &ishu::clients::http().unwrap());
    let sparse = tempfile::tempfile().unwrap();
    sparse.set_len(1 << 40).unwrap();

    let refusal = vault.put("copy.gz", sparse).await.unwrap_err();

    assert_has(&format!("{refusal:#}"), "limit of 5 GiB");
    assert!(service.seen().is_empty());
}

#[test]
fn a_host_may_be_eight_hops_away() {
    let chain = |hops: usize| {
        let host = |number: usize| {
            let jump = number.checked_sub(1).map(|before| format!("h{before}"));
            let entry = json!({"address": format!("h{number}.internal"), "jump": jump});
            (format!("h{number}"), entry)
        };
        let hosts: Value = (0..hops).map(host).collect();
        compile(&format!("{{}}\nhosts: {hosts}"), &[]).err()
    };
    assert_eq!(chain(8), None);
    assert_has(&chain(1000).unwrap(), "`h8` is more than 8 hops away");
}
