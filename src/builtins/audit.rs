//! `audit`: the latest decisions, approvals and switches.

use jiff::Timestamp;

use super::Appliance;
use crate::protocol::{CallContext, ToolError};
use crate::render::{markdown_code as code, reveal_invisible};
use crate::store::{AuditEvent, AuditFilter, AuditRecord, StoreError};
use crate::tools::compact::cut;

const USUAL: usize = 20;
const MOST: usize = 100;

pub async fn audit(
    app: &dyn Appliance,
    context: &CallContext,
    typed: &str,
) -> Result<String, ToolError> {
    if !context.clearance.audience.reach.is_internal() {
        return Err(ToolError::failed(
            "People outside the workspace may read this place, so the audit log is not shown here.",
        ));
    }
    // A stored list would outlast the inputs that it quotes.
    let marked = app.engine().leave_no_words(&context.turn).await;
    marked.map_err(ToolError::failed)?;
    let (filter, most) = parse(typed);
    let records = app.engine().store().search_audit(&filter, most);
    let records = records.map_err(ToolError::failed)?;
    if records.is_empty() {
        return Ok(
            "No record matches. Give a count, a tool, a person's id, an age such as `2h`, \
             an outcome such as `deny` or `click-refused`, or a kind such as `approval`."
                .to_owned(),
        );
    }
    let lines = records.iter().map(|record| line(app, context, record));
    let lines: Result<Vec<String>, StoreError> = lines.collect();
    Ok(lines.map_err(ToolError::failed)?.join("\n"))
}

/// Each word is told by its looks, since few would remember flags in a chat.
fn parse(typed: &str) -> (AuditFilter, usize) {
    let (mut filter, mut most) = (AuditFilter::default(), USUAL);
    for word in typed.split_whitespace() {
        let word = word.trim_matches('`');
        let given = Some(word.to_owned());
        if let Ok(count) = word.parse::<usize>() {
            most = count.clamp(1, MOST);
        } else if let Ok(age) = humantime::parse_duration(word) {
            filter.since = Timestamp::now().checked_sub(age).ok();
        } else if AuditEvent::KINDS.contains(&word) {
            filter.kind = given;
        } else if AuditEvent::OUTCOMES.contains(&word.replace('-', " ").as_str()) {
            filter.outcome = Some(word.replace('-', " "));
        } else if word.contains(':') {
            filter.actor = given;
        } else if let Some(mentioned) = word.strip_prefix('@') {
            filter.actor = Some(format!("slack:{mentioned}"));
        } else {
            filter.tool = given;
        }
    }
    (filter, most)
}

/// That a call was made is for any auditor. What it said follows the visibility rule.
fn line(
    app: &dyn Appliance,
    context: &CallContext,
    record: &AuditRecord,
) -> Result<String, StoreError> {
    let subject = match app.engine().may_show_inputs(record, context)? {
        true => record.subject(),
        false => String::new(),
    };
    let text = format!("{} {}", record.event.headline(), cut(&subject, 120));
    Ok(format!(
        "- {} {} {}",
        record.time.strftime("%m-%d %H:%M UTC"),
        code(&record.actor),
        code(&reveal_invisible(text.trim_end()).replace('\n', " ")),
    ))
}
