//! The pages about what people asked for, and the rule for which of it an operator is shown.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Drawn, Refusal, Visit, html};
use crate::engine::{Trace, was_aloud, was_asked_aloud};
use crate::protocol::{Clearance, Reach, Tally, ThreadId};
use crate::store::{
    AuditEvent, AuditFilter, AuditRecord, Feedback, InHand, StoreError, ThreadSummary,
};
use crate::surfaces::{alerts, log, terminal};

const PAGE: usize = 50;
const GLANCE: usize = 8;
/// More than a row has room for.
const LINE_CHARACTERS: usize = 300;

impl Visit<'_> {
    pub fn overview(&self) -> Drawn {
        let now = Timestamp::now();
        let today: Tally = self.store.days(now)?.into_iter().map(|(_, it)| it).sum();
        let incidents = alerts::incidents(self.store)?;
        Ok(json!({
            "today": today,
            "approvals": self.store.pending_approvals()?.len(),
            "alerts": incidents.iter().filter(|it| it.is_open(now)).count(),
            "health": (self.admin.health)(),
            "sync": self.store.sync_state()?,
            "in_hand": self.in_hand()?,
            "threads": self.thread_rows(&self.store.newest_threads(None, GLANCE)?)?,
        }))
    }

    pub fn threads(&self) -> Drawn {
        let before: Option<Timestamp> = self.query.parsed("before")?;
        let last = ThreadId(self.query.text("thread").to_owned());
        let cursor = before.map(|time| (time, &last));
        let threads = self.store.newest_threads(cursor, PAGE)?;
        let older = threads.get(PAGE - 1).map(|last| {
            let thread = html::component(&last.thread.0);
            format!("?before={}&thread={thread}", last.time)
        });
        Ok(json!({
            "count": self.store.thread_count()?,
            "in_hand": if before.is_none() { self.in_hand()? } else { Vec::new() },
            "threads": self.thread_rows(&threads)?,
            "older": older,
        }))
    }

    pub fn trace(&self) -> Result<Trace, Refusal> {
        let missing = "No stored turn or thread has this id. A turn is stored once it has used a \
                       tool or answered.";
        let trace = Trace::find(self.store, self.query.text("id"))?;
        let trace = trace.ok_or_else(|| Refusal::missing(missing))?;
        let is_cleared = trace.headers().all(|it| self.is_open(&it.clearance));
        match is_cleared && self.may_read(&trace.thread)? {
            true => Ok(trace),
            false => Err(Refusal::forbidden(
                "This was said in a private place. To read it, sign in with `ishu admin link --private`.",
            )),
        }
    }

    /// An approver has to read what would run, wherever it was asked for.
    pub fn approvals(&self) -> Drawn {
        let pending = self.store.pending_approvals()?;
        let cards = pending.iter().take(PAGE).map(|approval| {
            let card = &approval.card;
            json!({
                "id": card.id,
                "turn": approval.request.id,
                "tool": card.action.tool,
                "request": card.request_text(),
                "facts": card.facts(),
                "outcome": card.outcome(),
                "expires": card.expires,
            })
        });
        Ok(json!({
            "count": pending.len(),
            "cards": cards.collect::<Value>(),
            "records": self.latest_of_kind("approval")?,
        }))
    }

    pub fn audit(&self) -> Drawn {
        let filter = AuditFilter {
            actor: self.query.parsed("actor")?,
            tool: self.query.parsed("tool")?,
            kind: self.query.parsed("kind")?,
            outcome: self.query.parsed("outcome")?,
            until: self.query.parsed("until")?,
            ..AuditFilter::default()
        };
        let records = self.store.search_audit(&filter, PAGE)?;
        let oldest = records.first().filter(|_| records.len() == PAGE);
        Ok(json!({
            "filter": filter,
            "kinds": AuditEvent::KINDS,
            "older": oldest.map(|record| record.time),
            "records": self.audit_rows(&records)?,
        }))
    }

    pub fn feedback(&self) -> Drawn {
        let row = |vote: Feedback| {
            let mut entries = self.store.journal(&vote.thread)?;
            entries.retain(|entry| entry.header.turn == vote.turn);
            let is_open = entries.iter().all(|it| self.is_open(&it.header.clearance))
                && self.may_read(&vote.thread)?;
            let question = entries.iter().find_map(|entry| entry.body.question());
            let question = question.filter(|_| is_open).map(|it| line(&it.text));
            Ok(json!({"vote": vote, "question": question, "is_kept": !entries.is_empty()}))
        };
        let rows = self.store.feedback(PAGE)?.into_iter().map(row);
        let rows: Vec<Value> = rows.collect::<Result<_, StoreError>>()?;
        Ok(json!({"counts": self.store.feedback_counts()?, "rows": rows}))
    }

    pub fn latest_of_kind(&self, kind: &str) -> Result<Vec<Value>, StoreError> {
        let filter = AuditFilter {
            kind: Some(kind.to_owned()),
            ..AuditFilter::default()
        };
        self.audit_rows(&self.store.search_audit(&filter, PAGE)?)
    }

    fn in_hand(&self) -> Result<Vec<Value>, StoreError> {
        let row = |InHand { request, since }| {
            let is_stored = self.store.thread_of(&request.id)?.is_some();
            Ok(json!({
                "id": request.id,
                "sender": request.sender,
                "thread": request.thread,
                "since": since,
                "is_stored": is_stored,
            }))
        };
        self.store
            .in_hand()?
            .into_iter()
            .take(PAGE)
            .map(row)
            .collect()
    }

    fn thread_rows(&self, threads: &[ThreadSummary]) -> Result<Vec<Value>, StoreError> {
        let row = |summary: &ThreadSummary| {
            let first = self.store.first_entry(&summary.thread)?;
            let is_open = self.is_open(&summary.clearance)
                && first.iter().all(|it| self.is_open(&it.header.clearance))
                && self.may_read(&summary.thread)?;
            let question = first.as_ref().and_then(|entry| entry.body.question());
            let question = question.map_or(String::new(), |question| line(&question.text));
            Ok(json!({"summary": summary, "question": is_open.then_some(question)}))
        };
        threads.iter().map(row).collect()
    }

    /// Newest first.
    fn audit_rows(&self, records: &[AuditRecord]) -> Result<Vec<Value>, StoreError> {
        let row = |record: &AuditRecord| {
            let (event, call) = (&record.event, self.call_behind(record)?);
            let is_open = call.request.is_none()
                || self.operator.sees_private
                || (self.is_open(&call.clearance) && was_asked_aloud(self.store, &call)?);
            let thread = call.request.as_ref().map(|id| self.store.thread_of(id));
            let subject = call.subject();
            Ok(json!({
                "time": record.time,
                "actor": record.actor,
                "commit": match event {
                    AuditEvent::ConfigRejected { attempted } => attempted,
                    _ => &record.commit,
                },
                "outcome": event.outcome(),
                "about": call.event.tool().or(event.approval()),
                "rule": event.rule(),
                "author": record.inputs["author"],
                "subject": (is_open || subject.is_empty()).then(|| line(&subject)),
                "turn": thread.transpose()?.flatten().and(call.request.as_ref()),
            }))
        };
        records.iter().rev().map(row).collect()
    }

    /// A change to an approval names only its card. What was asked is in the decision before that.
    fn call_behind(&self, record: &AuditRecord) -> Result<AuditRecord, StoreError> {
        let approval = record.event.approval().map(|id| self.store.approval(id));
        let Some(approval) = approval.transpose()?.flatten() else {
            return Ok(record.clone());
        };
        let asked = AuditFilter {
            request: Some(approval.request.id.to_string()),
            outcome: Some("ask".to_owned()),
            until: Some(approval.created + SignedDuration::from_nanos(1)),
            ..AuditFilter::default()
        };
        let decision = self.store.search_audit(&asked, 1)?.pop();
        Ok(decision.unwrap_or_else(|| record.clone()))
    }

    /// The terminal and the log are an operator's own places.
    pub fn is_open(&self, clearance: &Clearance) -> bool {
        let audience = &clearance.audience;
        let surface = audience.place.split(':').next().unwrap_or_default();
        self.operator.sees_private
            || matches!(audience.reach, Reach::Workspace | Reach::Outside)
            || [terminal::NAME, log::NAME].contains(&surface)
    }

    fn may_read(&self, thread: &ThreadId) -> Result<bool, StoreError> {
        Ok(self.operator.sees_private || was_aloud(self.store, thread)?)
    }
}

fn line(text: &str) -> String {
    let mut line: String = text.chars().take(LINE_CHARACTERS).collect();
    line.extend((line.len() < text.len()).then_some('…'));
    line
}
