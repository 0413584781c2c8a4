//! The credential proxy, between real clients in the sandbox and a mock upstream.

use axum::body::Body;
use axum::response::Response;
use futures_util::stream;
use ishu::source::FileTree;
use serde_json::{Value, json};

use super::{Caller, assert_has};
use crate::support::declared::compile;
use crate::support::fake_slack::ADMIN;
use crate::support::manual::block;
use crate::support::program::assert_lacks;
use crate::support::scripts::with_shell;
use crate::support::sshd::free_port;
use crate::support::web_server::{Seen, WebServer, text};

const MANUAL: &str = include_str!("../../../docs/credential-proxy.md");
const SECRET: &str = "b7e4d2a0-93c1-4f58-8a6e-1d05c7f29b34";

fn upstream(seen: &Seen) -> Response {
    let credential = seen.header("authorization");
    match seen.path().rsplit('/').next().unwrap() {
        _ if !credential.ends_with(SECRET) => text(401, &[], ""),
        "echo" => text(
            200,
            &[("x-got", credential), ("set-cookie", "session=1")],
            credential,
        ),
        "moved" => text(
            302,
            &[("location", seen.query("to").as_deref().unwrap())],
            "",
        ),
        "zipped" => text(200, &[("content-encoding", "gzip")], "bytes"),
        "huge" => {
            let pieces = std::iter::repeat_with(|| std::io::Result::Ok(vec![0xff; 100_000]));
            Response::new(Body::from_stream(stream::iter(pieces.take(1000))))
        }
        _ => text(
            200,
            &[],
            format!("{} {} {}\n", seen.method, seen.target, seen.body),
        ),
    }
}

fn shell_for(server: &WebServer, more: &str, settings: &str) -> Caller {
    let api = "{url: '${URL}/v1/', token: '${KEY}', allow: [GET /open/**, POST /search]}";
    let yaml =
        format!("{{grants: {{privileged: {{upstreams: {{api: {api}}}, {more}}}}}, {settings}}}");
    Caller::new().with_shell(
        &yaml,
        &FileTree::default(),
        &[("URL", &server.url), ("KEY", SECRET)],
    )
}

#[tokio::test]
async fn the_manuals_example_works() {
    let server = WebServer::start(upstream).await;
    let variables = [
        ("ELASTICSEARCH_URL", &*server.url),
        ("ELASTICSEARCH_API_KEY", SECRET),
    ];
    let bot =
        Caller::new().with_shell(block(MANUAL, "#", "yaml"), &FileTree::default(), &variables);

    let result = bot.bash(block(MANUAL, "#", "sh")).await;
    assert_eq!(
        result,
        "GET /_cat/indices \nPOST /logs-app/_search {\"size\": 5}\n"
    );
    assert_eq!(
        server.last().header("authorization"),
        format!("ApiKey {SECRET}")
    );
    assert_eq!(server.last().header("content-type"), "application/json");
    assert_eq!(
        bot.tool("bash").briefing(&bot.context).await.unwrap(),
        "`bash` can also call http://127.0.0.73/logs, which needs no credential (GET /_cat/indices, GET|POST /logs-*/_search)."
    );
}

#[tokio::test]
async fn everyday_clients_reach_it_with_and_without_a_network() {
    let server = WebServer::start(upstream).await;
    let python = "import os, urllib.request as r; print(r.urlopen(os.environ['API_URL'] + '/open/a', timeout=60).read().decode())";
    for more in ["", "network: true"] {
        let bot = shell_for(&server, more, "");
        for command in [
            r#"curl -sS "$API_URL/open/a""#,
            &format!("/usr/bin/python3 -c \"{python}\""),
            r"exec 3<>/dev/tcp/127.0.0.73/80; printf 'GET /api/open/a HTTP/1.0\r\n\r\n' >&3; cat <&3",
        ] {
            assert_has(&bot.bash(command).await, "GET /v1/open/a \n");
        }
        let many = bot
            .bash(r#"seq 100 | xargs -P 50 -I% curl -sS "$API_URL/open/%" | sort -u | wc -l"#)
            .await;
        assert_eq!(many, "100\n");
    }
}

#[tokio::test]
async fn only_listed_requests_pass_and_only_for_that_tier() {
    let server = WebServer::start(upstream).await;
    let bot = shell_for(&server, "", "");
    for (options, expected) in [
        (
            "$API_URL/admin",
            "`api` allows only GET /open/**, POST /search",
        ),
        ("$API_URL/open/a -X DELETE", "allows only"),
        ("$API_URL/open/../admin --path-as-is", "a path may hold no"),
        (
            "$API_URL/open/%2e%2e/admin --path-as-is",
            "a path may hold no",
        ),
        (
            "http://127.0.0.73/other/open",
            "it serves only http://127.0.0.73/api",
        ),
        (
            "$API_URL/search --data-binary @<(head -c 5M /dev/zero)",
            "limited to 4 MiB",
        ),
    ] {
        assert_has(&bot.bash(&format!("curl -sS {options}")).await, expected);
    }
    let basic = bot
        .in_tier("basic")
        .bash("curl -sS http://127.0.0.73/api/open")
        .await;
    assert_has(&basic, "[failed] Exit status 7");
    assert_eq!(server.seen().len(), 0);

    let forged =
        "-H 'Authorization: mine' -H 'X-HTTP-Method-Override: DELETE' -H 'Host: other' -b a=1";
    bot.bash(&format!("curl -sS $API_URL/search -d x {forged}"))
        .await;
    let names: Vec<String> = server
        .last()
        .headers
        .keys()
        .map(ToString::to_string)
        .collect();
    assert!(
        !names
            .iter()
            .any(|name| name == "cookie" || name.starts_with("x-")),
        "{names:?}"
    );
    assert_eq!(
        server.last().header("authorization"),
        format!("Bearer {SECRET}")
    );
    assert_eq!(
        server.last().header("host"),
        format!("127.0.0.1:{}", server.port)
    );
}

#[tokio::test]
async fn it_adds_no_other_network_and_takes_none_away() {
    let server = WebServer::start(upstream).await;
    let closed = shell_for(&server, "", "");
    for protocol in ["tcp", "udp"] {
        let command = format!("echo > /dev/{protocol}/127.0.0.1/{}", server.port);
        assert_has(&closed.bash(&command).await, "Permission denied");
    }
    let direct = format!("curl -sS -w '%{{http_code}}' {}/v1/open", server.url);
    assert_has(&closed.bash(&direct).await, "[failed] Exit status 7");
    assert_eq!(server.seen().len(), 0);
    assert_eq!(
        shell_for(&server, "network: true", "").bash(&direct).await,
        "401"
    );
}

#[tokio::test]
async fn the_command_never_sees_the_key_and_a_redirect_never_carries_it() {
    let (server, other) = (
        WebServer::start(upstream).await,
        WebServer::start(upstream).await,
    );
    let bot = shell_for(&server, "network: true", "");

    let seen = bot.bash("env; curl -sSi $API_URL/open/echo").await;
    assert_eq!(
        seen.matches(&format!("Bearer {}", "*".repeat(SECRET.len())))
            .count(),
        2,
        "{seen}"
    );
    assert_lacks(&seen, SECRET);
    assert_lacks(&seen, "session");
    assert_has(
        &bot.bash("curl -sS $API_URL/open/zipped").await,
        "compressed its answer",
    );

    let follow = async |to: &str| {
        bot.bash(&format!("curl -sSL \"$API_URL/open/moved?to={to}\""))
            .await
    };
    assert_eq!(follow("/v1/open/b").await, "GET /v1/open/b \n");
    assert_has(&follow("/v1/admin").await, "allows only");
    follow(&other.url).await;
    assert_eq!(other.last().header("authorization"), "");
}

#[tokio::test]
async fn each_request_is_audited_up_to_the_limit_and_a_download_takes_little_memory() {
    let server = WebServer::start(upstream).await;
    let api = json!({"url": server.url, "token": SECRET, "allow": ["GET|POST /open/*"]});
    let bash =
        json!({"limits": {"requests": 3}, "grants": {"privileged": {"upstreams": {"api": api}}}});
    let mut bot = with_shell(json!({"tools": {"bash": bash}}), r#"allow tool="bash""#).await;
    let before = bot.peak_memory_kib();

    let command = "$ u=http://127.0.0.73/api; curl -s $u/open/huge | wc -c; curl -s $u/admin; curl -s -d x $u/open/a?b=c; curl -s $u/open/{d,e}";
    let answer = bot.ask(ADMIN, command).await;
    assert_has(&answer, "100000000\n");
    assert_eq!(answer.matches("(`limits.requests`)").count(), 2, "{answer}");
    assert!(bot.peak_memory_kib() - before < 50_000);

    let mut records = bot.audit().await;
    records.retain(|record| record["event"] == "proxied");
    let summary = |record: &Value| json!([record["decision"], record["inputs"]["request"]]);
    assert_eq!(
        records.iter().map(summary).collect::<Value>(),
        json!([
            ["allow", "GET /api/open/huge"],
            ["deny", "GET /api/admin"],
            ["allow", "POST /api/open/a?b=c"],
            ["deny", "GET /api/open/d"],
        ])
    );
    assert_eq!(records[0]["commit"], bot.status().await["applied"]);
    let listed = bot.cli(&["audit"]).await.text();
    assert_has(
        &listed,
        &format!("slack:{ADMIN} deny (proxy): bash GET /api/admin"),
    );
    bot.finish().await;
}

#[tokio::test]
async fn doctor_tries_each_upstream() {
    let server = WebServer::start(upstream).await;
    let probe = async |url: &str, key: &str| {
        let yaml = "grants: {basic: {upstreams: {api: {url: '${URL}', token: '${KEY}', allow: [POST /a, GET /b]}}}}";
        let bot =
            Caller::new().with_shell(yaml, &FileTree::default(), &[("URL", url), ("KEY", key)]);
        bot.tool("bash").probe(&bot.context).await.unwrap()
    };
    assert!(probe(&server.url, SECRET).await.is_ok());
    assert_has(
        &probe(&server.url, "wrong").await.unwrap_err(),
        "answers GET /b with 401",
    );
    let down = format!("http://127.0.0.1:{}", free_port());
    assert_has(&probe(&down, SECRET).await.unwrap_err(), "check its `url`");
}

#[test]
fn a_mistake_in_an_upstream_is_named() {
    for (upstream, expected) in [
        ("a: {url: 'http://a'}", "`allow`"),
        ("a: {url: 'http://a', allow: []}", "allows nothing"),
        (
            "a: {url: 'http://a', allow: [/b]}",
            "write a method and a path",
        ),
        ("a: {url: 'http://u:p@a', allow: [GET /]}", "holds a login"),
        (
            "a: {url: 'http://a', allow: [GET /], headers: {'a b': c}}",
            "cannot be sent",
        ),
        (
            "a/b: {url: 'http://a', allow: [GET /]}",
            "cannot name an upstream",
        ),
    ] {
        let tools =
            format!("{{sh: {{kind: shell, grants: {{basic: {{upstreams: {{{upstream}}}}}}}}}}}");
        assert_has(&compile(&tools, &[]).err().unwrap(), expected);
    }
}

#[tokio::test]
async fn its_limits_hold_just_below_and_far_above() {
    let server = WebServer::start(|seen| text(200, &[], format!("{}\n", seen.body.len()))).await;
    let bot = shell_for(&server, "", "");
    let long = |bytes| format!("curl -sS $API_URL/open/{}", "a".repeat(bytes));
    let post = |size| format!("yes | head -c {size} | curl -sS $API_URL/search -X POST -T -");
    let many = "curl -s -o /dev/null -w '%{http_code}\\n' $API_URL/open/[1-1500] | uniq -c | xargs";
    let at_once = "curl -s -Z --parallel-immediate --parallel-max 200 -H 'Connection: close' $API_URL/open/[1-200] | wc -l";
    for (command, expected) in [
        (post("4M"), "4194304\n"),
        (long(8000), "0\n"),
        (long(30_000), "8192"),
        (many.to_owned(), "1000 200 500 429\n"),
        (at_once.to_owned(), "200\n"),
    ] {
        assert_has(&bot.bash(&command).await, expected);
    }
    // The refusal may be lost when the proxy hangs up, but nothing is passed on.
    bot.bash(&post("100G")).await;
    assert_eq!(server.seen().len(), 1202);
}
