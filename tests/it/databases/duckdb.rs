//! What `duckdb_query` reads, and what it refuses.

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::support::databases::{duckdb, fill_statistics};

/// `it's data` has the statistics, and `app.duckdb` a table. `outside.csv` lies beside them.
fn with(entry: &str) -> (TempDir, Caller) {
    let folder = tempfile::tempdir().unwrap();
    fill_statistics(&folder.path().join("it's data"));
    duckdb(
        folder.path(),
        &["app.duckdb", "-c", "CREATE TABLE jobs AS FROM range(3)"],
    );
    fs::write(folder.path().join("outside.csv"), "word\nprivate\n").unwrap();
    let bot = caller(
        &format!("{{db: {{kind: duckdb, {entry}}}}}"),
        folder.path().to_str().unwrap(),
    );
    (folder, bot)
}

const BOTH: &str = r#"folder: "${URL}/it's data", database: "${URL}/app.duckdb""#;

async fn query(bot: &Caller, sql: &str) -> String {
    bot.call("duckdb_query", json!({"sql": sql})).await
}

#[tokio::test]
async fn it_reads_a_folder_and_a_database() {
    let (folder, bot) = with(BOTH);
    let as_saved = "\u{feff}name;note\r\nZoë;\"two\r\nlines | a bar\"\r\nAli;";
    fs::write(folder.path().join("it's data/people.csv"), as_saved).unwrap();
    for (sql, expected) in [
        (
            block(MANUAL, "## DuckDB", "sql"),
            "bucket | total\nb0 | 166833\nb2 | 166500\nb1 | 166167",
        ),
        (
            "FROM 'people.csv';",
            "name | note\nZoë | two\\nlines \\| a bar\nAli | null",
        ),
        ("SELECT count(*) AS n FROM jobs -- all", "n: 3"),
        (
            "SELECT 'nan'::DOUBLE AS a, [1, 2] AS a, 'it''s' AS \"b c\"",
            "a: nan\na_1: [1, 2]\nb c: it's",
        ),
        ("FROM jobs WHERE false", "no data"),
    ] {
        assert_eq!(query(&bot, sql).await, expected);
    }
    for (sql, expected) in [
        ("SHOW ALL TABLES", "name: jobs"),
        ("FROM glob('**')", "shards/b.parquet"),
        ("DESCRIBE 'shards/a.parquet'", "bytes | BIGINT"),
        (
            "FROM 'shards/*.parquet'",
            "b0 | 99\n[Only the first 100 rows",
        ),
        (
            "SELECT nope FROM jobs",
            "[failed] Binder Error: Referenced column \"nope\"",
        ),
    ] {
        assert_has(&query(&bot, sql).await, expected);
    }
    assert_has(&probe(&bot, "duckdb_query").await.unwrap(), "DuckDB: v1.");
}

#[tokio::test]
async fn it_changes_nothing_and_reads_nothing_else() {
    let (folder, bot) = with(BOTH);
    let outside = folder.path().join("outside.csv");
    std::os::unix::fs::symlink(&outside, folder.path().join("it's data/link.csv")).unwrap();
    let before = fs::read(folder.path().join("app.duckdb")).unwrap();
    for sql in [
        "DELETE FROM jobs",
        "COPY jobs TO 'copy.csv'",
        "SELECT 1; COPY jobs TO 'copy.csv'",
        "SELECT 1') LIMIT 1; COPY jobs TO 'copy.csv'; --",
        ".shell touch copy.csv",
        "SELECT 1;\n.once copy.csv\nSELECT 2",
        "FROM '../outside.csv'",
        "FROM 'link.csv'",
        &format!("FROM read_text('{}')", outside.display()),
    ] {
        let result = query(&bot, sql).await;
        assert!(
            result.starts_with("[failed] ") && result.contains("Error"),
            "{sql}: {result}"
        );
        assert_lacks(&result, "private");
    }
    assert!(!folder.path().join("it's data/copy.csv").exists());
    assert!(fs::read(folder.path().join("app.duckdb")).unwrap() == before);
}

#[tokio::test]
async fn a_query_is_held_to_its_time_and_memory() {
    let (_folder, bot) = with("database: '${URL}/app.duckdb', timeout: 1s");
    let endless = query(
        &bot,
        "SELECT sum(hash(range)) FROM range(10_000_000_000_000)",
    )
    .await;
    assert_has(&endless, "ran past its timeout of 1s");
    let (_folder, bot) = with("database: '${URL}/app.duckdb', memory_mib: 200");
    let greedy = query(
        &bot,
        "SELECT count(DISTINCT range) FROM range(1_000_000_000)",
    )
    .await;
    assert_has(&greedy.to_lowercase(), "memory");
    assert_has(&greedy, "[failed]");
}

#[tokio::test]
async fn doctor_names_what_is_missing() {
    for (entry, expected) in [
        ("folder: '${URL}/gone'", "gone: No such file"),
        ("database: '${URL}/it''s data/shards'", "Error"),
        (
            "folder: '${URL}', program: /no/duckdb",
            "Cannot open /no/duckdb",
        ),
    ] {
        let (_folder, bot) = with(entry);
        assert_has(&probe(&bot, "duckdb_query").await.unwrap_err(), expected);
    }
}

#[tokio::test]
async fn a_result_of_100_mb_takes_little_memory() {
    let folder = tempfile::tempdir().unwrap();
    let entry = json!({"kind": "duckdb", "folder": folder.path()});
    let arguments = json!({"sql": "SELECT repeat(range || ' ', 50_000) AS text FROM range(1000)", "limit": 1000});
    assert_has(
        &in_little_memory(entry, "duckdb_query", arguments).await,
        "at 1 MiB",
    );
}

#[tokio::test]
async fn a_result_is_whole_up_to_a_thousand_rows_and_a_mebibyte() {
    let (_folder, bot) = with(BOTH);
    let rows = async |count: u64, width: u32| {
        let sql = format!(
            "SELECT range AS n, repeat(range % 10 || '', {width}) AS text FROM range({count})"
        );
        bot.call("duckdb_query", json!({"sql": sql, "limit": 1000}))
            .await
    };
    let full = rows(1000, 1000).await;
    assert!(full.contains("\n999 | 999") && !full.contains("Only the first"));
    assert_has(&rows(1 << 40, 1).await, "Only the first 1000 rows");
}
