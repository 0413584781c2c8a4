use std::cell::RefCell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

fn check<Input: std::fmt::Debug>(
    cases: u32,
    inputs: impl Strategy<Value = Input>,
    test: impl Fn(Input),
) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        test(input);
        Ok(())
    });
    outcome.unwrap();
}

/// Words that mean something to one of the syntaxes.
const AWKWARD: [&str; 20] = [
    "a", "é", "日本", "7", "<b>", "<Card>", "</Item>", "{1}", "\"", "'", "\\n", "&", "&amp;", "|",
    "//", ")", "@here", "<!here>", "“", "x=1",
];
const STYLED: [&str; 5] = ["**b**", "_i_", "~~s~~", "`c<`", "[l](https://e.test/?a&b)"];

fn words(from: Vec<&'static str>) -> impl Strategy<Value = String> + Clone {
    let chosen = vec(select(from), 1..3);
    chosen.prop_map(|words| words.join(" ").replace('&', "&amp;"))
}

/// Valid `pug` that needs no mending.
fn valid_markup() -> impl Strategy<Value = String> {
    let plain = words(AWKWARD.to_vec());
    let prose = words([&AWKWARD[..], &STYLED].concat());
    let quoted = plain.clone().prop_map(|text| json!(text).to_string());
    let parts = (0..13, plain, prose.clone(), prose, quoted, -999..999);
    let element = parts.prop_map(|(kind, plain, one, two, quoted, whole)| {
        let part = f64::from(whole) / 8.0;
        let rows = format!("  Row(cells=[{quoted},\"b\"])\n  Row(cells=[{whole},{part}])");
        match kind {
            0 => format!("Header {plain}"),
            1 => format!("Section\n  | {one}\n  | {two}\n  Field(label={quoted}) {one}\n  Button {plain}"),
            2 => format!("Context {one}\nDivider"),
            3 => format!("List(ordered start=3)\n  Item {one}\n  Item {two}"),
            4 => format!("Image(src=\"https://e.test/a.png\" alt={quoted})"),
            5 => format!("Actions\n  Button(say={quoted}) {plain}\n  Select\n    Option {plain}"),
            6 => format!("Table\n{rows}"),
            7 => format!("DataTable(caption={quoted})\n{rows}"),
            8 => format!("DataVisualization(type=\"area\" title={quoted})\n  Series(name={quoted} values=[{whole},{part}])\n  AxisConfig(categories=[{quoted},\"z\"])"),
            9 => format!("Carousel\n  Card(title={quoted}) {one}"),
            10 => format!("Container(title={quoted} collapsed)\n  Section {two}"),
            11 => format!("DataVisualization(type=\"pie\" title={quoted})\n  Segment(label={quoted} value=2)\n  Segment(label=\"z\" value=0.5)"),
            _ => format!("Poll(question={quoted})\n  Option {plain}\n  Option z"),
        }
    });
    vec(element, 1..5).prop_map(|elements| markup::fenced(&elements.join("\n")))
}

#[test]
fn markup_survives_the_trip_to_json_and_back() {
    check(200, valid_markup(), |document| {
        assert_eq!(problems(&document), [""; 0]);
        let json = blocks(&document);
        for spelling in SPELLINGS {
            let respelt = markup::respelt(&document, spelling);
            assert_eq!(blocks(&respelt), json);
            let back = markup::from_blocks(&json, spelling).unwrap();
            // Compared as printed, where quotes and escapes have one form.
            let numbers_as_text = |text: &str| text.replace("\"7\"", "7");
            assert_eq!(numbers_as_text(&back), numbers_as_text(&respelt));
        }
    });
}

#[test]
fn any_input_ends_in_valid_blocks_or_readable_text() {
    let repeats = prop_oneof![6 => Just(1_usize), 2 => 2..40_usize, 1 => 100..900_usize];
    let damage = vec((any::<proptest::sample::Index>(), 0..4, repeats), 0..4);
    let sent = RefCell::new(Vec::new());
    let inputs = (valid_markup(), select(SPELLINGS.to_vec()), damage);
    check(300, inputs, |(document, spelling, damage)| {
        let mut document = markup::respelt(&document, spelling);
        for (place, kind, repeats) in damage {
            let separator = if kind < 2 { '\n' } else { ' ' };
            let parts = document.split_inclusive(separator);
            let mut parts: Vec<String> = parts.map(str::to_owned).collect();
            let at = place.index(parts.len());
            let most = 20_000 / parts[at].len() + 1;
            parts[at] = parts[at].repeat(if kind == 3 { 0 } else { repeats.min(most) });
            document = parts.concat() + "\n";
        }
        document += "\n\nFinis";
        assert_has(&json!(blocks(&document)).to_string(), "Finis");
        assert_has(&markup::readable(&document), "Finis");
        for message in slack_messages(&document) {
            assert_eq!(pings_in(&message.blocks), [""; 0]);
            sent.borrow_mut().push(message);
        }
    });
    assert_eq!(independent_complaints(&sent.borrow()), "");
}

/// The texts that Slack would interpret, and in which it would find a ping.
fn pings_in(values: &[Value]) -> Vec<String> {
    let in_value = |value: &Value| match value {
        Value::Array(items) => pings_in(items),
        Value::Object(fields) => match (value["type"].as_str(), value["text"].as_str()) {
            (Some("mrkdwn" | "markdown"), Some(text)) => {
                let pings = text.contains("<!") || text.contains("@here");
                Vec::from_iter(pings.then(|| text.to_owned()))
            }
            _ => pings_in(&Vec::from_iter(fields.values().cloned())),
        },
        _ => Vec::new(),
    };
    values.iter().flat_map(in_value).collect()
}

#[test]
fn a_table_is_read_back_from_a_tools_text() {
    let cell = vec(select(vec!["a", "|", "é b", "7", "x=1", ""]), 1..3);
    let cell = cell.prop_map(|words| words.join(" ").trim().to_owned());
    check(300, vec(vec(cell, 2), 2..6), |rows| {
        let object = |(id, row): (usize, &Vec<String>)| json!({"id": format!("r{id}"), "p": row[0], "q": row[1]});
        let objects: Vec<Value> = rows.iter().enumerate().map(object).collect();
        let text = ishu::tools::compact::table(&objects);
        let grid = ishu::tools::compact::grids(&format!("Over 5m.\n{text}\n")).remove(0);
        let read = |row: &Vec<String>| {
            grid.columns
                .iter()
                .zip(row)
                .map(|(a, b)| (a.clone(), json!(b)))
                .collect::<Value>()
        };
        assert_eq!(Vec::from_iter(grid.rows.iter().map(read)), objects);
    });
}
