use super::*;
use crate::support::program::{Ran, ishu};

async fn render(name: &str, bytes: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    Ran::of(&mut ishu(
        folder.path(),
        &[&["render", name], flags].concat(),
    ))
    .await
}

const POLL: &str = "Poll(question=\"Café?\")\n  Option Yes\n  Option No\nButton Why";

#[tokio::test]
async fn every_way_of_saving_it_gives_the_same_json() {
    let document = markup::fenced(POLL);
    let json = render("a.md", &document, &["--json"]).await.text();
    assert_has(&json, "\"block_id\": \"poll:");

    let jsx = render("a.json", &json, &["--to", "jsx"]).await.text();
    assert_has(&jsx, "<Poll question=\"Café?\">");
    let windows = format!("\u{feff}{}", document.replace('\n', "\r\n"));
    for (name, text) in [("a.md", jsx.as_str()), ("A.PUG", POLL), ("a.md", &windows)] {
        assert_eq!(render(name, text, &["--json"]).await.text(), json);
    }
}

#[tokio::test]
async fn the_builder_link_holds_the_blocks() {
    let shown = render("a.pug", POLL, &[]).await.text();
    let (text, link) = shown
        .split_once("https://app.slack.com/block-kit-builder#")
        .unwrap();
    assert_has(text, "**Café?**\n\n- Yes\n- No");
    let payload = percent_encoding::percent_decode_str(link.trim()).collect::<Vec<u8>>();
    let payload: Value = serde_json::from_slice(&payload).unwrap();
    assert_eq!(payload["blocks"], json!(blocks_of(POLL)));
}

#[tokio::test]
async fn errors_name_their_place_and_fail_the_command() {
    let cases = [
        (
            "a.md",
            "Hi\n\n```pug\nDivider\nCard(titel=\"a\")\n```",
            "a.md:5:6: `Card` has no",
        ),
        (
            "a.pug",
            "Divider\nCard(titel=\"a\")",
            "a.pug:2:6: `Card` has no",
        ),
        (
            "a.json",
            "[{\"type\": \"header\"}]",
            "a.json as markup:2:1: `Header` needs text",
        ),
        (
            "a.json",
            r#"{"blocks": [], "attachments": [{"blocks": [{"type": "divider"}]}]}"#,
            "cannot say `attachments`",
        ),
        (
            "a.json",
            r#"{"type": "section", "text": {"type": "mrkdwn", "text": "Ask <@U1>"}}"#,
            "cannot say a mention",
        ),
        ("a.json", "{\"blocks\": [", "a.json:1:12: this is not JSON"),
        (
            "a.json",
            "[{\"type\": \"video\"}]",
            "no component stands for this \"video\"",
        ),
    ];
    for (name, text, error) in cases {
        let ran = render(name, text, &[]).await;
        assert_eq!(ran.code, 1);
        assert_has(&ran.err, error);
    }
}
