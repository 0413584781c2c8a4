//! Charts and tables made from what tools return.

use ishu::tools::compact::{Series, grids, summarise};

use super::*;

fn bound(element: &str, result: &str) -> Vec<Value> {
    let document = markup::bound(&markup::fenced(element), &mut |_| Ok(grids(result)));
    assert_eq!(problems(&document), [""; 0]);
    blocks(&document)
}

/// Each series as `name: label=value …`.
fn plotted(attributes: &str, result: &str) -> String {
    let element = format!("DataVisualization(type=\"bar\" title=\"T\" from=\"r\" {attributes})");
    let sent = bound(&element, result);
    let Some(all) = sent[0]["chart"]["series"].as_array() else {
        return sent[0]["elements"][0]["text"].as_str().unwrap().to_owned();
    };
    let series = |series: &Value| {
        let points = series["data"].as_array().unwrap().iter();
        let points = points.map(|it| format!(" {}={}", it["label"].as_str().unwrap(), it["value"]));
        format!(
            "{}:{}",
            series["name"].as_str().unwrap(),
            String::from_iter(points)
        )
    };
    Vec::from_iter(all.iter().map(series)).join("; ")
}

#[test]
fn results_of_every_shape_become_the_same_chart() {
    let results = [
        "host | used\nweb | 91\ndb | 4.5",
        "Over 5m.\nhost | used\nweb | 91\ndb | 4.5\n\nAll requests:\na | b\nc | d",
        r#"[{"host": "web", "used": 91}, {"host": "db", "used": 4.5}]"#,
        "host,used\r\n\"web\",91\r\ndb,4.5\r\n",
        "host\tused\nweb\t91\ndb\t4.5",
        "host   used\nweb    91%\ndb     4.5%",
        "| host | used |\n|---|--:|\n| web | 91 |\n| db | 4.5 |",
    ];
    for result in results {
        assert_eq!(plotted("", result), "used: web=91 db=4.5", "{result}");
    }
}

#[test]
fn columns_are_chosen_or_guessed() {
    let errors =
        "job | route | status | errors\na | /x | 500 | 3\na | /x | 502 | 2\na | /y | 500 | 1";
    let long = "day | job | n\nMon | a | 1\nMon | b | 2\nTue | a | 3\nTue | b | 4";
    let df = "Filesystem Size Use% Mounted on\n/dev/vda 252G 40% /\ntmpfs 64M 0% /dev";
    let cases = [
        ("y=\"errors\"", errors, "errors: /x 500=3 /x 502=2 /y 500=1"),
        ("by=\"job\"", long, "a: Mon=1 Tue=3; b: Mon=2 Tue=4"),
        ("x=\"Mounted\" y=\"use%\"", df, "Use%: /=40 /dev=0"),
        ("y=\"p99\"", "job: api\nup: 1\np99: 0.3", "p99: api=0.3"),
        (
            "y=\"e\"",
            "In all 3 rows: e=0\njob\na\nb\nc",
            "e: a=0 b=0 c=0",
        ),
        (
            "",
            "at | n\n2027-01-02T00:00:00Z | 2\n2027-01-01T00:00:00Z | 1",
            "n: Jan 01=1 Jan 02=2",
        ),
        (
            "x=\"day\" by=\"at\"",
            "at | day | n\nde | 2027-01-02 | 2\nfr | 2027-01-01 | 1\nfr | 2027-01-02 | 3",
            "de: 2027-01-01=0 2027-01-02=2; fr: 2027-01-01=1 2027-01-02=3",
        ),
        (
            "",
            "at | n\n2027-01-03 11:00:00 | 2\n2027-01-03 09:00:00 | 1",
            "n: 2027-01-03 09:00:00=1 2027-01-03 11:00:00=2",
        ),
        (
            "y=\"m\"",
            long,
            "T cannot be shown: there is no data in `r`, since it has no column `m`, only day, job, n.",
        ),
        (
            "y=\"Size\"",
            df,
            "T cannot be shown: there is no data in `r`, since `252G` in the column `Size` is not a number.",
        ),
        (
            "",
            "no data",
            "T cannot be shown: there is no data in `r`, since it holds no table.",
        ),
    ];
    for (attributes, result, expected) in cases {
        assert_eq!(plotted(attributes, result), expected);
    }
}

#[test]
fn a_summary_of_series_is_plotted_over_time() {
    let series = |job: &str, scale: f64| Series {
        labels: json!({"env": "prod", "job": job})
            .as_object()
            .unwrap()
            .clone(),
        points: Vec::from_iter((0..=3).map(|at| (f64::from(at) * 600.0, f64::from(at) * scale))),
    };
    let summary = summarise(&[series("api", 1.0), series("web", 10.0)], Some(3));
    assert_eq!(
        plotted("", &summary),
        "api: 00:00=0 00:10=1 00:20=2.5; web: 00:00=0 00:10=10 00:20=25"
    );
}

#[test]
fn what_the_tool_said_of_a_cut_is_kept_and_cells_stay_text() {
    let result = "a | b\n<!here> \")\\n Image | ```\n[Only the first 1 rows are shown.]";
    let sent = bound(
        "Table(from=\"r\" columns=[\"b\", \"a\"] note=\"Staging.\")",
        result,
    );
    assert_eq!(sent[0]["rows"][1][0]["text"], "```");
    assert_eq!(sent[0]["rows"][1][1]["text"], "<!here> \")\\n Image");
    assert_eq!(
        sent[1]["elements"][0]["text"],
        "Staging. Only the first 1 rows are shown."
    );
}

#[test]
fn data_that_is_written_beside_a_handle_is_replaced() {
    let element = "Table(from=\"r\")\n  Row(cells=[\"made up\"])";
    assert_lacks(
        &json!(bound(element, "a | b\n1 | 2")).to_string(),
        "made up",
    );
}

#[test]
fn a_small_result_cannot_become_a_huge_table() {
    let rows = (0..20_000).map(|at| format!("t{at} | s{} | 1\n", at % 400));
    let sparse = format!("at | job | n\n{}", String::from_iter(rows));
    assert_has(&plotted("by=\"job\"", &sparse), "over 500000 points");

    let shared = vec![format!("k={}", "v".repeat(400)); 100].join(" | ");
    let repeated = format!("In all 1000 rows: {shared}\n{}", "a\n".repeat(1001));
    assert_eq!(grids(&repeated), []);
}
