use super::*;

fn kinds(blocks: &[Value]) -> Vec<&str> {
    blocks
        .iter()
        .map(|it| it["type"].as_str().unwrap())
        .collect()
}

fn note(blocks: &[Value]) -> &str {
    let last = &blocks[blocks.len() - 1];
    last["elements"][0]["text"].as_str().unwrap()
}

#[test]
fn problems_have_a_line_and_a_column() {
    let cases = [
        (
            "Header Hi\nSecton x",
            ":3:1: `Secton` is unknown; did you mean `Section`?",
        ),
        (
            "Card(title=\"é\" subtitel=\"x\")",
            ":2:16: `Card` has no attribute `subtitel`; did you mean `subtitle`?",
        ),
        (
            "<Card title={name} />",
            ":2:14: expected a quoted string, a number or a list; no code is run",
        ),
        (
            "<List>\n  <Item>a</List>",
            ":3:12: expected `</Item>`, but found `</List>`",
        ),
        ("<Section>a", ":2:2: `Section` is not closed"),
        (
            "Card(title=\"a)",
            ":2:12: this string does not end on its line",
        ),
        (
            "Poll(question=\"a\")\n  Option b",
            ":2:1: `Poll` needs 2 to 10 options",
        ),
        (
            "Button ✅ APPROVE!",
            ":2:1: `Button` cannot approve or deny; calling a tool is what asks for approval",
        ),
        (
            "Button Approve the restart",
            ":2:1: `Button` cannot approve or deny; calling a tool is what asks for approval",
        ),
        (
            "Button(style=\"primary\") Go",
            ":2:8: `Button` has no attribute `style`; the choices are `say`",
        ),
        (
            "Image(src=\"file:///a\" alt=\"a\")",
            ":2:7: `src` has to be an https address",
        ),
        (
            "DataVisualization(type=\"bar\" title=\"a\")\n  Series(name=\"b\" values=[1,2])\n  AxisConfig(categories=[\"c\"])",
            ":3:3: there are 2 values, but `AxisConfig` has 1 categories",
        ),
    ];
    for (written, problem) in cases {
        assert_eq!(problems(&markup::fenced(written)), [problem]);
    }
}

#[test]
fn what_cannot_be_mended_is_still_readable() {
    let partly =
        blocks_of("Header Fine\nCard(title=\"db-1\" colour=\"red\") Disk is full\nDivider");
    assert_eq!(kinds(&partly), ["header", "markdown", "divider"]);
    assert_eq!(
        partly[1]["text"],
        "- title: db-1 · colour: red · Disk is full"
    );

    let broken = markup::fenced("<Section>Disk is full");
    assert_eq!(
        blocks(&broken),
        [json!({"type": "markdown", "text": broken})]
    );
}

#[test]
fn too_much_is_split_and_nothing_is_lost() {
    let many = |line: &str, count: usize| -> String {
        let numbered = |number: usize| format!("\n  {line} n{number}.");
        (0..count).map(numbered).collect()
    };
    let cases = [
        (format!("Section{}", many("| some words &", 400)), 400, 4),
        (format!("Section{}", many("Field", 25)), 25, 3),
        (format!("Actions{}", many("Button", 26)), 26, 2),
        (format!("Carousel{}", many("Card(title=\"a\")", 11)), 11, 2),
        (
            format!("Container(title=\"a\"){}", many("Context", 21)),
            21,
            3,
        ),
        (format!("List(ordered){}", many("Item", 1000)), 1000, 2),
    ];
    for (written, count, parts) in cases {
        let sent = blocks_of(&written);
        let text = json!(sent).to_string();
        assert_eq!(sent.len(), parts, "{}", sent[0]["type"]);
        assert!((0..count).all(|number| text.contains(&format!("n{number}."))));
    }
    let charts = markup::fenced(&[dense_chart(5), dense_chart(6), dense_chart(7)].join("\n"));
    assert_eq!(slack_messages(&charts).len(), 2);
}

#[test]
fn tables_are_filled_and_a_cut_is_said() {
    let rows = "Row(cells=[\"a\",\"b\"])\n  Row\n    Cell 007\n  Row(cells=[null,1.5])";
    let table = &blocks_of(&format!("DataTable(caption=\"c\")\n  {rows}"))[0];
    assert_eq!(table["rows"][1][0]["text"], "007");
    assert_eq!(
        table["rows"][1][1],
        json!({"type": "raw_text", "text": " "})
    );
    assert_eq!(table["rows"][2][1]["value"], 1.5);

    let rows = "\n  Row(cells=[1])".repeat(251);
    let long = blocks_of(&format!("DataTable(caption=\"c\"){rows}"));
    assert_eq!(note(&long), "Only the first 200 of 250 rows are shown.");
}

#[test]
fn a_dense_chart_is_a_picture_or_else_keeps_its_spike() {
    let document = markup::fenced(&dense_chart(120));
    let fallback = blocks(&document);
    assert_eq!(fallback[0]["chart"]["series"][0]["data"][1]["value"], 90);
    assert_eq!(note(&fallback), "Each point is the most extreme of 6.");

    let [picture] = markup::pictures(&document).try_into().unwrap();
    let png = std::io::Cursor::new(picture.png().unwrap());
    let mut reader = png::Decoder::new(png).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    assert_eq!(reader.next_frame(&mut pixels).unwrap().width, 1200);
    let of_the_line = pixels
        .chunks(4)
        .filter(|it| *it == [0x00, 0x72, 0xb2, 0xff]);
    assert!(of_the_line.count() > 2000);

    let live = markup::Live {
        files: [(picture.id, "F0123456789".to_owned())].into(),
        ..Default::default()
    };
    let messages = ishu::render::live_slack_messages(&document, &live);
    assert_eq!(kinds(&messages[0].blocks), ["image"]);
    assert_eq!(independent_complaints(&messages), "");

    let unwritable = markup::pictures(&document.replace("Load", "負荷"));
    assert_eq!(unwritable[0].png(), None);
}

#[test]
fn a_pie_gathers_its_smallest_slices() {
    let slice = |value| format!("\n  Segment(label=\"s{value}\" value={value})");
    let slices: String = (0..=14).map(slice).collect();
    let pie = blocks_of(&format!(
        "DataVisualization(type=\"pie\" title=\"a\"){slices}"
    ));
    assert_eq!(
        pie[0]["chart"]["segments"][11],
        json!({"label": "3 others", "value": 6})
    );
    assert_eq!(note(&pie), "Values that are not above zero are left out.");
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let deep = "<Section>".repeat(20_000);
    assert_has(&problems(&markup::fenced(&deep))[0], "nested too deeply");
    let list = format!("Card(title={})", "[".repeat(100_000));
    assert_has(&problems(&markup::fenced(&list))[0], "nested too deeply");
    let long = "Divider\n".repeat(40_000);
    assert_has(&problems(&markup::fenced(&long))[0], "at most 256 KiB");
}

#[test]
fn a_poll_has_no_buttons_that_could_pass_for_an_approvals() {
    let sent = blocks_of("Poll(question=\"Restart?\")\n  Option Approve\n  Option Deny");
    assert_eq!(sent[1]["elements"][0]["type"], "radio_buttons");
}

#[test]
fn a_table_shows_a_number_as_it_was_written() {
    let written = ["1.10", "007", "12345678901234567890", "-4"];
    let sent = blocks_of(&format!("Table\n  Row(cells=[{}])", written.join(",")));
    let cells = sent[0]["rows"][0].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(cells.map(|it| it["text"].as_str().unwrap())),
        written
    );
}

#[test]
fn react_code_that_shares_a_name_stays_code() {
    for code in [
        "<Container><Row><Col md={6}>Left</Col></Row></Container>",
        "<Button variant=\"contained\" disabled>Save</Button>",
    ] {
        let fence = markup::fenced(code);
        assert_eq!(blocks(&fence), [json!({"type": "markdown", "text": fence})]);
    }
}

#[test]
fn text_is_read_as_people_write_it() {
    let cases = [
        ("<b>a</b> &mdash; <code>b</code>", "*a* — `b`"),
        (
            "<b>Up: </b><code>Vec<String></code>",
            "*Up:* `Vec&lt;String&gt;`",
        ),
        ("a <!-- b", "a &lt;!-- b"),
        ("a ` <Field>`b`</Field>", "a `"),
        ("Gives `Vec<String>`", "Gives `Vec&lt;String&gt;`"),
        ("a ` b</Section><Section>c ` d", "a ` b"),
        (
            "[p](https://p.test/?q=sum(rate(up[5m]))|x)",
            "<https://p.test/?q=sum(rate(up[5m]))%7Cx|p>",
        ),
    ];
    for (written, sent) in cases {
        for opening in ["jsx\n<!-- a -->", "JSX\n// a", "jsx title=\"a\""] {
            let document = format!("```{opening}\n<Section>{written}</Section>\n```");
            assert_eq!(blocks(&document)[0]["text"]["text"], sent, "{document}");
        }
    }
}

#[test]
fn plain_text_loses_the_tags_of_a_style() {
    assert_eq!(
        blocks_of("<Header><b>Up</b></Header>")[0]["text"]["text"],
        "Up"
    );
}

#[test]
fn buttons_with_no_room_beside_a_section_go_below_it() {
    let sent = blocks_of("Section Which?\n  Button One\n  Button Two");
    assert_eq!(kinds(&sent), ["section", "actions"]);
    assert_eq!(sent[1]["elements"].as_array().unwrap().len(), 2);
}

#[test]
fn bars_for_the_hours_of_a_day_keep_the_last_and_text_keeps_the_unit() {
    let chart = |labels: Vec<String>| {
        let values: Vec<usize> = (0..24).map(|at| if at == 22 { 90 } else { 1 }).collect();
        markup::fenced(&format!(
            "DataVisualization(type=\"bar\" title=\"Wait\")\n  Series(name=\"a\" values={values:?})\n  AxisConfig(categories={labels:?} yLabel=\"ms\")"
        ))
    };
    let hours = chart((0..24).map(|at| ((at + 9) % 24).to_string()).collect());
    let ports = chart((0..24).map(|at| (8000 + 7 * at).to_string()).collect());

    assert_eq!(markup::pictures(&hours).len(), 1);
    assert_has(note(&blocks(&ports)), "Only the first 20 of 24");
    assert_has(&markup::readable(&ports), "**Wait** (ms)");
}
