//! Redirects, retries, pages, and answers that go wrong.

use axum::body::Body;
use axum::response::Response;
use futures_util::{StreamExt, stream};

use super::*;

async fn call(keys: &str, server: &WebServer) -> String {
    let bot = tool(&format!("url: '${{URL}}/list', {keys}"), server);
    bot.call("t", json!({})).await
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let elsewhere = agreeable().await;
    let away = format!("{}/?key=in-the-address", elsewhere.url);
    let server = WebServer::start(move |seen| match (seen.path(), seen.header("x-to")) {
        ("/list", "away") => text(307, &[("location", &away)], ""),
        ("/list", _) | (_, "loop") => text(302, &[("location", "moved")], ""),
        _ => text(200, &[], seen.header("authorization")),
    })
    .await;

    assert_eq!(call("token: a", &server).await, "Bearer a");
    assert_has(
        &call("headers: {X-To: loop}", &server).await,
        "more than 5 times",
    );
    let refused = call("token: a, headers: {X-To: away}", &server).await;
    assert_has(&refused, "nothing was sent there");
    assert_lacks(&refused, "in-the-address");
    assert!(elsewhere.seen().is_empty());
    assert_has(&call("method: POST", &server).await, "[unknown]");
    assert_eq!(server.last().path(), "/list");
}

#[tokio::test]
async fn only_a_read_is_tried_again() {
    let flaky = async || {
        WebServer::start(|seen| match seen.number {
            0 => text(503, &[], "busy"),
            1 => text(429, &[("retry-after", "0")], ""),
            _ => text(200, &[], "ok"),
        })
        .await
    };
    for (keys, expected, requests) in [
        ("", "ok", 3),
        ("method: POST, effect: read", "ok", 3),
        ("retries: 0", "[failed] The service answered HTTP 503", 1),
        ("method: POST", "[unknown] The service answered HTTP 503", 1),
        ("effect: write", "[unknown]", 1),
    ] {
        let server = flaky().await;
        assert_has(&call(keys, &server).await, expected);
        assert_eq!(server.seen().len(), requests, "{keys}");
    }
    let patient = WebServer::start(|_| text(429, &[("retry-after", "3600")], "")).await;
    assert_has(&call("", &patient).await, "HTTP 429");
    assert_eq!(patient.seen().len(), 1);
}

#[tokio::test]
async fn a_write_is_unknown_only_if_it_may_have_arrived() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let unheard = tokio::net::TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let writer = |address: std::net::SocketAddr, timeout: &str| {
        let entry =
            format!("{{t: {{kind: http, method: POST, url: '${{URL}}', timeout: {timeout}}}}}");
        caller(&entry, &format!("http://{address}/secret-path"))
    };

    let refused = writer(unheard.local_addr().unwrap(), "30s")
        .call("t", json!({}))
        .await;
    assert_has(&refused, "[failed] Cannot connect");
    assert_lacks(&refused, "secret-path");
    let late = writer(silent.local_addr().unwrap(), "200ms")
        .call("t", json!({}))
        .await;
    assert!(
        late.starts_with("[unknown]") && late.contains("200ms"),
        "{late}"
    );
    let bot = writer(silent.local_addr().unwrap(), "1h");
    bot.context.stop.cancel();
    assert_has(&bot.call("t", json!({})).await, "[unknown] It was stopped.");

    let empty = WebServer::start(|_| text(204, &[], "")).await;
    assert_eq!(
        call("method: DELETE", &empty).await,
        "Done: HTTP 204 No Content."
    );
    assert_eq!(call("", &empty).await, "no data");
    let misread = call("method: DELETE, result: '{{ response.id }}'", &empty).await;
    assert!(misread.starts_with("Done: "), "{misread}");
}

#[tokio::test]
async fn pages_are_joined_and_a_short_list_says_so() {
    let elsewhere = agreeable().await;
    let away = elsewhere.url.clone();
    let server = WebServer::start(move |seen| {
        let page: usize = seen.query("page").map_or(1, |it| it.parse().unwrap());
        let next = (page < 3).then_some(page + 1);
        let path = next.map(|next| format!("/list?page={next}"));
        let body = json!({"rows": [{"n": page}], "next": next, "path": path, "away": away});
        let link = path.map(|it| format!(r#"</a,b>; rel="prev", <{it}>; rel="next""#));
        text(
            200,
            &[("link", &link.unwrap_or_default())],
            body.to_string(),
        )
    })
    .await;
    let paged = async |way: &str, more: &str| {
        let keys = format!("paging: {{items: '{{{{ response.rows }}}}', {way}}}, {more}");
        call(&keys, &server).await
    };
    let by_cursor = "query: {page: '{{ cursor }}'}";

    assert_eq!(paged("", "").await, "n\n1\n2\n3");
    assert_eq!(paged("url: '{{ response.path }}'", "").await, "n\n1\n2\n3");
    assert_eq!(
        paged("cursor: '{{ response.next }}'", by_cursor).await,
        "n\n1\n2\n3"
    );
    assert_eq!(
        paged("max_pages: 3", "result: '{{ items | length }}'").await,
        "3"
    );
    assert_eq!(
        paged("max_pages: 2", "").await,
        "[partial: up to page 2. There are more. Ask for less.]\nn\n1\n2"
    );
    assert_has(
        &paged("", "max_response_bytes: 100").await,
        "[partial: up to page 1.",
    );
    assert_has(
        &paged("url: '{{ response.away }}'", "").await,
        "nothing was sent there",
    );
    assert!(elsewhere.seen().is_empty());
    assert_has(&call("paging: {}", &server).await, "is not a list");
}

#[tokio::test]
async fn an_answer_is_read_in_its_own_encoding_and_errors_are_short() {
    let server = WebServer::start(|seen| match seen.header("x-case") {
        "bom" => text(200, &[], "\u{feff}{\"a\": 18446744073709551615}"),
        "latin" => text(
            200,
            &[("content-type", "text/plain; charset=ISO-8859-1")],
            b"caf\xe9",
        ),
        "version" => text(200, &[], "1.10"),
        "binary" => text(200, &[], b"\x89PNG\0"),
        "refusal" => data(403, json!({"error": {"reason": "scope"}})),
        "flood" => text(500, &[], "x".repeat(1 << 20)),
        _ => {
            let start = stream::iter([std::io::Result::Ok("[1, ")]);
            Response::new(Body::from_stream(start.chain(stream::pending())))
        }
    })
    .await;
    let case = async |name: &str| call(&format!("headers: {{X-Case: {name}}}"), &server).await;

    assert_eq!(case("bom").await, "a: 18446744073709551615");
    assert_eq!(case("latin").await, "café");
    assert_eq!(case("version").await, "1.10");
    assert_has(&case("binary").await, "a binary file");
    assert_has(&case("refusal").await, "credentials.\nerror.reason: scope");
    assert!(case("flood").await.len() < 1200);
    assert_has(
        &call("timeout: 2s", &server).await,
        "[failed] The answer was cut off after 2s",
    );
}

#[tokio::test]
async fn an_answer_keeps_its_charset_past_the_size_that_is_held() {
    let latin = [("content-type", "text/plain; charset=iso-8859-1")];
    let server = WebServer::start(move |_| text(200, &latin, b"caf\xe9 ".repeat(100))).await;
    assert_eq!(
        call("max_response_bytes: 100", &server).await,
        "café ".repeat(100)
    );
}
