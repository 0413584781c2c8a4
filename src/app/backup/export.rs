//! Answers, traces and audit records as text files beside the backups.
//!
//! A file holds a whole thread or a whole day, so writing it again is harmless.

use std::io::Write;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Vault;
use crate::app::App;
use crate::config::Export;
use crate::engine::Trace;
use crate::protocol::{ThreadId, digest};
use crate::store::{AuditFilter, Record, Restored, Store, midnight_before};

/// A record is stored some time after the time that it bears.
const OVERLAP: SignedDuration = SignedDuration::from_hours(1);
const PAGE: usize = 200;

/// When an export last began, under the address of its folder.
#[derive(Serialize, Deserialize)]
struct Exported(Timestamp);

impl Record for Exported {
    const KIND: &str = "exported";
}

struct Exporter<'a> {
    store: &'a Store,
    vault: &'a Vault,
    scratch: &'a Path,
    folder: String,
    since: Timestamp,
}

impl App {
    pub(super) async fn export(&self, vault: &Vault, kind: Export) -> anyhow::Result<()> {
        let folder = match kind {
            Export::Answers => "exports/answers",
            Export::Traces => "exports/traces",
            Export::Audit => "exports/audit",
        };
        let (store, key) = (self.engine.store(), vault.address_of(folder));
        let began = Exported(Timestamp::now());
        let last = store.record::<Exported>(&key)?;
        // A restored store may know less than the files that are there.
        let folder = match store.record("")? {
            Some(Restored(time)) => {
                format!("{folder}/{}", time.strftime("restored-%Y%m%dT%H%M%SZ"))
            }
            None => folder.to_owned(),
        };
        let exporter = Exporter {
            store,
            vault,
            scratch: &self.state.0,
            folder,
            since: last.map_or(Timestamp::UNIX_EPOCH, |Exported(time)| time - OVERLAP),
        };
        match kind {
            Export::Answers => exporter.threads("md", Trace::markdown).await?,
            Export::Traces => exporter.threads("jsonl", Trace::jsonl).await?,
            Export::Audit => exporter.audit().await?,
        }
        let note = self.engine.transact(move |ledger| ledger.put(&key, &began));
        Ok(note.await?)
    }
}

impl Exporter<'_> {
    async fn threads(&self, extension: &str, text_of: fn(&Trace) -> String) -> anyhow::Result<()> {
        let mut after = (self.since, ThreadId(String::new()));
        loop {
            let page = self.store.oldest_threads(Some((after.0, &after.1)), PAGE)?;
            if page.is_empty() {
                return Ok(());
            }
            for summary in page {
                if let Some(trace) = Trace::of_thread(self.store, &summary.thread)? {
                    let name = format!("{}.{extension}", file_stem(&trace));
                    self.write(&name, &text_of(&trace)).await?;
                }
                after = (summary.time, summary.thread);
            }
        }
    }

    async fn audit(&self) -> anyhow::Result<()> {
        let mut left = AuditFilter {
            since: Some(self.since),
            ..AuditFilter::default()
        };
        while let Some(newest) = self.store.search_audit(&left, 1)?.pop() {
            let midnight = midnight_before(newest.time);
            let day = AuditFilter {
                since: Some(midnight),
                ..left.clone()
            };
            let store = self.store.clone();
            let lines = tokio::task::spawn_blocking(move || audit_lines(&store, &day)).await??;
            let name = midnight.strftime("%Y-%m-%d.jsonl").to_string();
            self.write(&name, &lines).await?;
            left.until = Some(midnight);
        }
        Ok(())
    }

    async fn write(&self, name: &str, text: &str) -> anyhow::Result<()> {
        let mut file = tempfile::tempfile_in(self.scratch)?;
        file.write_all(text.as_bytes())?;
        self.vault
            .put(&format!("{}/{name}", self.folder), file)
            .await
    }
}

/// It blocks, since a busy day has many.
fn audit_lines(store: &Store, filter: &AuditFilter) -> anyhow::Result<String> {
    let records = store.search_audit(filter, usize::MAX)?;
    let lines = records.iter().map(|record| format!("{}\n", json!(record)));
    Ok(lines.collect())
}

/// A thread that expired and began again gets a file of its own, by its first turn.
fn file_stem(trace: &Trace) -> String {
    let plain = |letter: char| match letter.is_ascii_alphanumeric() {
        true => letter,
        false => '_',
    };
    let thread: String = trace.thread.0.chars().take(100).map(plain).collect();
    let first_turn = trace.headers().take(1).map(|header| &header.turn.0);
    let mark: String = digest(first_turn).chars().take(12).collect();
    format!("{thread}-{mark}")
}
