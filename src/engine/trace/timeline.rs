//! One turn as steps in time, in words that a page and a terminal can both show.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Happening, TurnTrace};
use crate::engine::memory::Recollection;
use crate::protocol::{
    Body, Call, Ending, Header, Outcome, Question, Reply, Retry, Tally, Usage, short_commit,
};
use crate::store::AuditRecord;
use crate::tools::compact::cut;

#[derive(Serialize, Deserialize)]
pub struct Timeline {
    /// Of its first entry.
    pub header: Header,
    pub millis: u64,
    pub tally: Tally,
    pub steps: Vec<Step>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Step {
    /// Milliseconds from the start of the turn.
    pub at: u64,
    pub millis: Option<u64>,
    pub title: String,
    pub outcome: String,
    pub tone: Tone,
    pub note: String,
    pub texts: Vec<Text>,
}

#[derive(Serialize, Deserialize)]
pub struct Text {
    pub label: String,
    pub text: String,
    /// It is seldom wanted, so a page folds it away.
    pub is_aside: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Doubtful,
    Bad,
}

impl Tone {
    /// For the outcome of a call, a decision, an approval, a switch or a job's run.
    pub fn of(outcome: &str) -> Self {
        match outcome {
            "done" | "allow" | "approved" | "applied" | "ran" | "answered" => Self::Good,
            "ask" | "pending" | "expired" | "unknown" | "missed" | "overlapped" | "stopped"
            | "limit" => Self::Doubtful,
            "failed" | "refused" | "deny" | "denied" | "click refused" | "undeliverable"
            | "void" | "rejected" | "undelivered" => Self::Bad,
            _ => Self::Plain,
        }
    }
}

/// A length of time, as people say it.
pub fn duration(millis: u64) -> String {
    let seconds = millis / 1000;
    match seconds {
        0 => format!("{millis} ms"),
        1..60 => format!("{:.1} s", millis as f64 / 1000.0),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

impl Timeline {
    pub(super) fn of(turn: &TurnTrace) -> Self {
        let header = turn.entries[0].header.clone();
        let offset = |time: Timestamp| {
            u64::try_from(time.duration_since(header.time).as_millis()).unwrap_or(0)
        };
        let answer = turn.answer().unwrap_or_default();
        let mut steps: Vec<Step> = Vec::new();
        let mut proposed: &[Call] = &[];
        // When the last thing ended, and when the calls in hand were let through.
        let (mut last, mut released) = (0, 0);
        let mut millis = 0;
        for happening in turn.happenings() {
            let entry = match happening {
                Happening::Entry(entry) => entry,
                Happening::Audit(record) => {
                    if record.event.rule().is_some() {
                        released = offset(record.time);
                    }
                    steps.push(audited(record, &header).at(offset(record.time)));
                    continue;
                }
            };
            let now = offset(entry.header.time);
            if let Some(calls) = entry.body.calls() {
                (proposed, released) = (calls, now);
            }
            let call = entry.body.call();
            let call = proposed.iter().find(|known| Some(&*known.id) == call);
            steps.extend(entry.body.question().map(|it| asked(it).at(now)));
            steps.extend(match &entry.body {
                Body::Asked(question) => recalled(question, &turn.recalled).map(|it| it.at(now)),
                Body::Planned { calls } if calls.is_empty() => None,
                Body::Planned { calls } => Some(Step::new("Steps").proposing(calls).at(now)),
                Body::Prompted { text } => Some(Step::new("Prompt").aside("Text", text).at(now)),
                Body::Replied(reply) => Some(replied(reply, answer).during(last, now)),
                Body::Compacted { summary, usage, .. } => {
                    let step = Step::new("Summary").noting(tokens(*usage));
                    Some(step.aside("Text", summary).during(last, now))
                }
                Body::Waiting { approval, .. } => {
                    let step = Step::new("Approval").ending("pending");
                    Some(step.noting(approval).at(now))
                }
                Body::Started { .. } => None,
                Body::Returned { outcome, .. } => Some(match outcome.millis {
                    // Calls that run side by side are recorded together, once the last has ended.
                    Some(took) => {
                        let began = released.min(now.saturating_sub(took));
                        returned(call, outcome).during(began, began + took)
                    }
                    None => returned(call, outcome).at(now),
                }),
                Body::Finished { ending, text } => Some(finished(ending, text).at(now)),
            });
            (last, millis) = (now, millis.max(now));
        }
        Self {
            header,
            millis,
            tally: Tally::of(&turn.entries),
            steps,
        }
    }
}

impl Step {
    fn new(title: &str) -> Self {
        Self {
            title: title.to_owned(),
            ..Self::default()
        }
    }

    fn at(self, at: u64) -> Self {
        Self { at, ..self }
    }

    fn during(self, at: u64, end: u64) -> Self {
        let millis = Some(end.saturating_sub(at));
        Self { at, millis, ..self }
    }

    fn ending(self, outcome: &str) -> Self {
        Self {
            outcome: outcome.to_owned(),
            tone: Tone::of(outcome),
            ..self
        }
    }

    fn noting(self, note: impl Into<String>) -> Self {
        let note = note.into();
        Self { note, ..self }
    }

    fn text(self, label: &str, text: &str) -> Self {
        self.with(label, text, false)
    }

    fn aside(self, label: &str, text: &str) -> Self {
        self.with(label, text, true)
    }

    fn with(mut self, label: &str, text: &str, is_aside: bool) -> Self {
        self.texts.extend((!text.trim().is_empty()).then(|| Text {
            label: label.to_owned(),
            text: text.trim_end().to_owned(),
            is_aside,
        }));
        self
    }

    fn proposing(self, calls: &[Call]) -> Self {
        calls.iter().fold(self, |step, call| {
            step.text(&format!("Calls {}", call.tool), &arguments(call))
        })
    }
}

fn asked(question: &Question) -> Step {
    let (prompt, briefing) = (question.prompt.as_deref(), question.briefing.as_deref());
    let retry = question.retry.map(|retry| match retry {
        Retry::StartOver => "Start over".to_owned(),
        Retry::Regenerate => "Regenerate".to_owned(),
    });
    let images = question.images.iter();
    let images = images.map(|image| format!("with an image ({})", image.media_type));
    let notes: Vec<String> = retry.into_iter().chain(images).collect();
    Step::new("Question")
        .noting(notes.join(", "))
        .text("", &question.text)
        .aside("Prompt", prompt.unwrap_or_default())
        .aside("Briefing", briefing.unwrap_or_default())
}

fn recalled(question: &Question, shown: &[Recollection]) -> Option<Step> {
    let note = match question.recalled.len().saturating_sub(shown.len()) {
        0 => String::new(),
        gone => format!("{gone} since forgotten or made private"),
    };
    let add = |step: Step, memory: &Recollection| {
        let source = format!("{}, {}", memory.author, memory.date);
        match &memory.question {
            Some(asked) => step.text(&format!("Answer to {source}: {asked}"), &memory.text),
            None => step.text(&format!("Fact from {source}"), &memory.text),
        }
    };
    let step = shown.iter().fold(Step::new("Recalled").noting(note), add);
    (!question.recalled.is_empty()).then_some(step)
}

fn replied(reply: &Reply, answer: &str) -> Step {
    if reply.model.is_empty() {
        return Step::new("Asked again").proposing(&reply.calls);
    }
    let step = Step::new("Model").noting(format!("{}, {}", reply.model, tokens(reply.usage)));
    match (reply.cut_short, reply.calls.is_empty()) {
        (true, _) => step.ending("limit").aside("Reply", &reply.text),
        (false, true) if answer.contains(reply.text.trim()) => step,
        // Its markup was sent back to be mended, or has had its data written in.
        (false, true) => step.aside("Reply", &reply.text),
        (false, false) => step.text("", &reply.text).proposing(&reply.calls),
    }
}

fn returned(call: Option<&Call>, outcome: &Outcome) -> Step {
    let given = call.map(arguments).unwrap_or_default();
    Step::new("Tool")
        .ending(outcome.status.name())
        .noting(format!(
            "{} {}",
            call.map_or("", |call| &call.tool),
            cut(&given.replace('\n', " "), 80)
        ))
        .text("", &outcome.text)
}

fn finished(ending: &Ending, text: &str) -> Step {
    let step = Step::new("Answer").text("", text);
    match ending {
        Ending::Limit(name) => step.ending("limit").noting(name),
        other => step.ending(other.name()),
    }
}

fn audited(record: &AuditRecord, turn: &Header) -> Step {
    let event = &record.event;
    let (title, mut note) = match (event.tool(), event.rule()) {
        (Some(tool), Some(rule)) => ("Policy", format!("{tool} ({rule})")),
        (Some(tool), None) => ("Proxy", format!("{tool} {}", record.subject())),
        (None, _) => ("Approval", format!("by {}", record.actor)),
    };
    if record.commit != turn.commit {
        note += &format!(" at {}", short_commit(&record.commit));
    }
    if let Some(reason) = record.inputs["reason"].as_str() {
        note += &format!(": {reason}");
    }
    Step::new(title).ending(event.outcome()).noting(note)
}

/// A lone command is shown as it would be typed.
fn arguments(call: &Call) -> String {
    let fields: Map<String, Value> = serde_json::from_str(&call.arguments).unwrap_or_default();
    match fields.get("command").and_then(Value::as_str) {
        Some(command) if fields.len() == 1 => command.to_owned(),
        _ => call.arguments.clone(),
    }
}

fn tokens(usage: Usage) -> String {
    let cached = match usage.cached {
        0 => String::new(),
        cached => format!(" ({cached} cached)"),
    };
    format!("{} tokens in{cached}, {} out", usage.input, usage.output)
}
