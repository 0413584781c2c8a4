use super::*;

fn all_examples() -> Vec<String> {
    let mut all: Vec<String> = markup::examples().map(|(_, example)| example).collect();
    for language in ["jsx", "pug"] {
        let opening = format!("\n```{language}\n");
        let fences = MANUAL.split(&opening).skip(1);
        let bodies = fences.map(|rest| rest.split_once("```").unwrap().0);
        all.extend(
            bodies
                .filter(|it| !it.contains("from="))
                .map(markup::fenced),
        );
    }
    all
}

#[test]
fn every_example_is_the_same_in_both_spellings_and_survives_json() {
    for example in all_examples() {
        assert!(markup::is_in(&example), "{example}");
        assert_eq!(problems(&example), [""; 0]);
        let json = blocks(&example);
        for spelling in SPELLINGS {
            assert_eq!(blocks(&markup::respelt(&example, spelling)), json);
            assert_eq!(blocks(&markup::from_blocks(&json, spelling).unwrap()), json);
        }
    }
}

#[test]
fn an_independent_validator_accepts_every_example() {
    let examples = all_examples();
    let mut messages: Vec<_> = examples.iter().flat_map(|it| slack_messages(it)).collect();
    messages.extend(slack_messages(&examples.join("\n\n")));
    assert_eq!(independent_complaints(&messages), "");

    messages[0].blocks[0]["text"]["text"] = "x".repeat(151).into();
    assert_ne!(independent_complaints(&messages), "");
}

#[test]
fn the_manual_lists_what_the_registry_does() {
    let table = markup::manual();
    assert!(MANUAL.contains(&table), "docs/blocks.md needs:\n{table}");
}

#[test]
fn the_manuals_chart_is_one_native_block() {
    let point = |label, value| json!({"label": label, "value": value});
    let expected = json!({
        "type": "data_visualization",
        "title": "Errors by service",
        "chart": {
            "type": "bar",
            "series": [{"name": "api", "data": [point("Mon", 12), point("Tue", 30)]}],
            "axis_config": {"categories": ["Mon", "Tue"], "x_label": "Day", "y_label": "Errors"},
        },
    });
    for language in ["jsx", "pug"] {
        let example = crate::support::manual::block(MANUAL, "# Blocks", language);
        assert_eq!(blocks_of(example), std::slice::from_ref(&expected));
    }
}

#[test]
fn other_fences_stay_code() {
    let documents = [
        "```jsx\n<App><Header>Hi</Header></App>\n```",
        "```jsx\nconst a = <Card title=\"x\" />\n```",
        "```pug\nheader Hi\n```",
        "```tsx\n<Header>Hi</Header>\n```",
        "````md\n```pug\nHeader Hi\n```\n````",
        "- one\n\n  ```pug\n  Header Hi\n  ```",
    ];
    for document in documents {
        assert!(!markup::is_in(document), "{document}");
        assert_eq!(markup::readable(document), document);
        let is_text = |it: &Value| it["type"] == "markdown" || it["type"] == "rich_text";
        assert!(blocks(document).iter().all(is_text), "{document}");
    }
}

#[test]
fn text_is_read_as_people_and_models_write_it() {
    let cases = [
        (
            "<Section>p99 < 1s & <host></Section>",
            "p99 &lt; 1s &amp; &lt;host&gt;",
        ),
        (
            "<Section>up{job=\"a\"} {\"x\"} {3}</Section>",
            "up{job=\"a\"} x 3",
        ),
        (
            "<Section>\n  a<br/>b\n  c {/* no */}\n</Section>",
            "a\nb\nc",
        ),
        ("Section\n\t| a\n\t|\n\t| b &lt;", "a\n\nb &lt;"),
        (
            "// note\nSection.\n  Header is text\n\n  too",
            "Header is text\n\ntoo",
        ),
        (
            "Section **a** ~~b~~ `**c**` [d](https://e.test/?f&g)",
            "*a* ~b~ `**c**` <https://e.test/?f&amp;g|d>",
        ),
        (
            "Section <!here> @here [x](!channel)",
            "&lt;!here&gt; @\u{2060}here [x](!channel)",
        ),
    ];
    for (written, sent) in cases {
        let text = json!({"type": "mrkdwn", "text": sent, "verbatim": true});
        assert_eq!(
            blocks_of(written),
            [json!({"type": "section", "text": text})]
        );
    }
    let curled = blocks_of("Card(title=“It’s up”, banner = false)");
    assert_eq!(curled[0]["title"]["text"], "It’s up");
}

#[test]
fn a_terminal_gets_a_table_with_bars_or_a_sparkline() {
    let example = crate::support::manual::block(MANUAL, "# Blocks", "pug");
    assert_eq!(
        markup::readable(&format!("Look:\n{}\nDone.", markup::fenced(example))),
        "Look:\n\n**Errors by service** (Errors)\n\n\
         | Day | api |                      |\n\
         | --- | --- | -------------------- |\n\
         | Mon | 12  | ████████             |\n\
         | Tue | 30  | ████████████████████ |\n\nDone."
    );
    let dense = markup::readable(&markup::fenced(&dense_chart(30)));
    assert_has(&dense, "| api | 0   | 90  | 4    | ▁▁▁▁▁▁▁█▁");
}

#[test]
fn a_stream_stops_where_markup_may_begin_however_it_is_cut() {
    let openers = ["  ```pug", "~~~jsx", "```` pug"].into_iter().cycle();
    for (size, opener) in (1..30).zip(openers) {
        let answer = format!("Use `a`:\n```sh\nls ```pug\n```\n{opener}\nHeader é\n```\nMore.");
        let letters: Vec<char> = answer.chars().collect();
        let mut preview = markup::Preview::default();
        let pieces = letters.chunks(size).map(String::from_iter);
        let shown: String = pieces.map(|piece| preview.push(&piece)).collect();
        assert_eq!(shown, "Use `a`:\n```sh\nls ```pug\n```\n");
    }
}

#[test]
fn only_a_message_that_is_all_markup_counts_as_pasted() {
    let expected = blocks_of("Card(title=\"Hi\")");
    for message in [
        "<Card title=“Hi” />",
        "```<Card title=\"Hi\" />```",
        "```Card(title=\"Hi\")```",
        "```pug\nCard(title=\"Hi\")\n```",
        "```jsx <Card title=\"Hi\"/>```",
    ] {
        assert_eq!(blocks(&markup::pasted(message).unwrap()), expected);
    }
    for talk in [
        "Header is missing",
        "```Header is missing```",
        "```Container web-1 exited, code=137```",
        "Why does <Card /> fail?",
        "<Card /> fails. Why?",
    ] {
        assert_eq!(markup::pasted(talk), None, "{talk}");
    }
}
