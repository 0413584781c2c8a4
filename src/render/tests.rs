use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Parser};
use serde_json::json;

use super::*;

fn blocks(markdown: &str) -> Vec<Value> {
    let messages = slack_messages(markdown);
    messages
        .into_iter()
        .flat_map(|message| message.blocks)
        .collect()
}

/// Every `text` under `value`, in order.
fn texts(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(texts).collect(),
        Value::Object(fields) => match fields.get("text") {
            Some(Value::String(text)) => text.clone(),
            _ => fields.values().map(texts).collect(),
        },
        _ => String::new(),
    }
}

fn shown(markdown: &str) -> String {
    blocks(markdown).iter().map(texts).collect()
}

#[test]
fn an_ordinary_answer_is_one_markdown_block_as_written() {
    let answer = "# Disk\n\nRun `a < b && c` as **deploy@web-1**:\n\n```sh\ncat <<EOF\n```\n\n  - [one](https://example.com/?a=1&b=2)\n  - two";
    let [message] = slack_messages(answer).try_into().unwrap();
    assert_eq!(
        message.blocks,
        [json!({"type": "markdown", "text": answer})]
    );
    assert_eq!(
        message.text,
        "Disk Run a &lt; b &amp;&amp; c as deploy@web-1: cat &lt;&lt;EOF one two"
    );
    assert_eq!(message.plain, escape_mrkdwn(answer));
}

#[test]
fn only_blank_input_gives_no_message() {
    assert_eq!(slack_messages(" \n\t"), []);
    assert_eq!(shown("42."), "42. ");
    assert_eq!(shown("```\n```"), "```\n```");
}

#[test]
fn pings_and_images_never_reach_a_block_that_slack_interprets() {
    let attempts = [
        "<!channel>",
        "hi <@U0123456789>",
        "`<!subteam^S012>`",
        "```\n<!here>\n```",
        "@here",
        "x@Everyone",
        "@oncall",
        "@**here**",
        r"\<\!channel\>",
        "&lt;!channel&gt;",
        "&amp;lt;!channel&amp;gt;",
        "&#64;here",
        "[all](!channel)",
        "[you](@U0123456789)",
        "[a]: <!here>",
        "![chart](https://example.com/a.png)",
        "<img src=\"https://example.com/a.png\">",
    ];
    for attempt in attempts {
        let [message] = slack_messages(attempt).try_into().unwrap();
        let [block] = message.blocks.try_into().unwrap();
        assert_eq!(block["type"], "rich_text", "{attempt}");
        for text in [message.text, message.plain] {
            assert!(!text.contains('<') && !text.contains("@here"), "{text}");
        }
    }
}

#[test]
fn code_that_looks_like_a_ping_or_an_entity_copies_exactly() {
    for code in [
        "<!DOCTYPE html> &amp; <@U1>",
        "curl -d @channel.json",
        "echo '&lt;'",
    ] {
        assert_eq!(shown(&format!("```sh\n{code}\n```")), code);
        assert_eq!(shown(&format!("- Run `{code}`")), format!("• Run {code}"));
    }
}

#[test]
fn a_placeholder_in_angle_brackets_stays_readable() {
    assert_eq!(
        shown("Log in to <hostname> first"),
        "Log in to <hostname> first"
    );
}

#[test]
fn long_code_splits_between_lines_with_fences_in_each_part() {
    let code = "echo 'one line of a script'\n".repeat(1_000);
    let parts: Vec<String> = blocks(&format!("```sh\n{code}"))
        .iter()
        .map(texts)
        .collect();
    assert_eq!(parts.len(), 3);
    let inside = parts
        .iter()
        .map(|part| part.strip_circumfix("```sh\n", "```"));
    assert_eq!(inside.collect::<Option<String>>(), Some(code));
}

#[test]
fn a_heading_stays_with_its_text() {
    let paragraph = "word ".repeat(1_500);
    let parts = blocks(&format!("{paragraph}\n\n## Next\n\n{paragraph}"));
    assert!(texts(&parts[1]).starts_with("## Next\n\nword"));
}

#[test]
fn headings_and_rules_count_as_blocks() {
    let messages = slack_messages(&"# Title\n\ntext\n\n---\n\ntext\n\n".repeat(20));
    assert_eq!(messages.len(), 2);
}

#[test]
fn a_long_table_repeats_its_header_in_each_message() {
    let table = format!("| host | note |\n|---|--:|\n{}", "| web | |\n".repeat(150));
    let messages = slack_messages(&table);
    let tables: Vec<&Value> = messages.iter().map(|message| &message.blocks[0]).collect();
    let lengths: Vec<usize> = tables
        .iter()
        .map(|t| t["rows"].as_array().unwrap().len())
        .collect();
    assert_eq!(lengths, [100, 52]);
    assert_eq!(texts(&tables[1]["rows"][0]), "hostnote");
    assert_eq!(
        tables[1]["rows"][1][1],
        json!({"type": "raw_text", "text": " "})
    );
    assert_eq!(tables[1]["column_settings"][1]["align"], "right");
    assert!(messages[0].plain.starts_with("host · note\nweb"));
}

#[test]
fn a_second_table_starts_a_message() {
    assert_eq!(
        slack_messages(&"| a |\n|---|\n| b |\n\n".repeat(2)).len(),
        2
    );
}

#[test]
fn huge_and_surplus_cells_are_kept() {
    let huge = "x".repeat(25_000);
    assert!(shown(&format!("| log |\n|---|\n| {huge} |")).contains(&format!("log: {huge}")));
    assert_eq!(shown("| run |\n|---|\n| ps | grep x |"), "runps | grep x");
}

#[test]
fn multibyte_text_survives_a_cut_at_every_offset() {
    for limit in [300, piece::MAX_WEIGHT] {
        for offset in limit - 12..=limit {
            let text = format!("{}é日🦀é日🦀", "x".repeat(offset));
            assert_eq!(shown(&text), text);
            assert_eq!(
                verbatim_blocks(&text).iter().map(texts).collect::<String>(),
                text
            );
        }
    }
}

#[test]
fn deep_nesting_is_flattened() {
    assert_eq!(shown(&format!("{}deep", ">".repeat(50_000))), "deep");
}

#[test]
fn verbatim_text_hides_nothing() {
    let [block] = verbatim_blocks("rm\u{202e} *a*\r\n\t<!here>\u{200b}\u{a0}é")
        .try_into()
        .unwrap();
    assert_eq!(block["elements"][0]["type"], "rich_text_preformatted");
    assert_eq!(
        texts(&block),
        "rm\\u{202e} *a*\\u{d}\n\t<!here>\\u{200b}\\u{a0}é"
    );
}

#[test]
fn terminal_text_drops_sequences_whole_or_cut() {
    let hostile = "a\x1b[31mb\x1b]52;c;aGk=\x07c\u{9b}\r\x08\u{202e}\td\n";
    assert_eq!(terminal_text(hostile), "abc\td\n");
    for (offset, _) in hostile.char_indices() {
        let (first, second) = hostile.split_at(offset);
        let printed = terminal_text(first) + &terminal_text(second);
        assert!(
            !printed.contains(['\x1b', '\x07', '\u{9b}', '\r']),
            "{printed:?}"
        );
    }
}

/// Markup in any order, with numbered words between.
fn tangled_markdown() -> impl Strategy<Value = (String, usize)> {
    let marks = [
        "\n",
        "\n\n",
        "\n# ",
        "\n- ",
        "\n  - ",
        "\n1. ",
        "\n> ",
        "\n    ",
        "\n---\n",
        "\n```\n",
        "\n~~~\n",
        "\n\n|a|b|\n|-|-|\n|",
        "|",
        "`",
        "**",
        "_",
        "~~",
        "[",
        "]",
        "![",
        "\\",
        "&",
        "](https://example.com)",
        "<b>",
        "<!here>",
        "@channel",
        "&lt;",
        "日本🦀",
        "\r\n",
        "\t",
    ];
    let filler = prop_oneof![30 => Just(0), 1 => 0..4_000_usize];
    prop::collection::vec((prop::sample::select(marks.to_vec()), filler), 1..60).prop_map(|parts| {
        let numbered = parts.iter().enumerate();
        let written =
            numbered.map(|(n, (mark, filler))| format!("{mark}w{n}w {}", "é& ".repeat(*filler)));
        (written.collect(), parts.len())
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_word_is_lost_and_each_message_fits((markdown, words) in tangled_markdown()) {
        let messages = slack_messages(&markdown);
        let mut rich = String::new();
        let mut plain = String::new();
        for message in &messages {
            let content: String = message.blocks.iter().map(texts).collect();
            prop_assert!(content.len() <= 12_000 && message.plain.len() <= 12_000);
            prop_assert!(!message.text.is_empty() && message.text.len() <= 310);
            for block in message.blocks.iter().filter(|block| block["type"] == "markdown") {
                let text = texts(block);
                prop_assert!(text.matches("```").count().is_multiple_of(2));
                prop_assert!(!text.contains("<!") && !text.contains("@channel"));
            }
            rich.push_str(&content);
            plain.push_str(&message.plain);
        }
        for word in (0..words).map(|n| format!("w{n}w")) {
            prop_assert!(rich.contains(&word) && plain.contains(&word), "lost {word}");
        }
    }

    #[test]
    fn text_cannot_break_out_of_markdown_code(text in "[`a *#<>\n~é]{1,20}") {
        let mut code = String::new();
        let mut prose = String::new();
        let mut is_fenced = false;
        let markdown = format!("before {} after", markdown_code(&text));
        for event in Parser::new(&markdown) {
            match event {
                Event::Start(tag) => is_fenced = matches!(tag, pulldown_cmark::Tag::CodeBlock(_)),
                Event::Code(part) => code.push_str(&part),
                Event::Text(part) if is_fenced => code.push_str(&part),
                Event::Text(part) => prose.push_str(part.trim()),
                _ => {}
            }
        }
        prop_assert_eq!(prose, "beforeafter");
        prop_assert_eq!(code.trim_end_matches('\n'), text.trim_end_matches('\n'));
    }
}
