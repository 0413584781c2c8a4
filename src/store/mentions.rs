//! Finds a phrase wherever the store holds it. It reads everything, so it blocks.

use std::collections::HashMap;

use jiff::Timestamp;
use redb::{ReadTransaction, ReadableTable};
use regex::{Regex, RegexBuilder, bytes};
use serde_json::{Value, json};

use super::tables::{
    AUDIT, CLOSED, INBOX, JOURNAL, MEMORIES, OUTPUT_CHUNKS, TURN_MEMORIES, decode,
};
use super::{AuditRecord, Claim, Failure, Memory, Store, StoreError, closed, memories};
use crate::protocol::{Clearance, Header, RequestId, ThreadId};

/// The parts of an entry that nobody said. A briefing names every host, for one.
const UNSAID: [&str; 6] = [
    "/asked/briefing",
    "/asked/images",
    "/asked/owes_tiers",
    "/replied/model",
    "/returned/outcome/status",
    "/finished/ending",
];

/// Whole words in order, in any case, and with any spacing or style of quotation mark.
pub struct Phrase {
    words: Regex,
    /// Its longest run of letters and digits, which JSON never escapes.
    clue: bytes::Regex,
}

/// A turn that holds the phrase.
#[derive(Debug)]
pub struct Mention {
    pub turn: RequestId,
    /// Nothing if only the audit log has it.
    pub thread: Option<ThreadId>,
    pub time: Timestamp,
    pub actor: String,
    pub clearance: Clearance,
    /// The memory of its answer.
    pub memory: Option<u32>,
    pub is_in_audit: bool,
}

#[derive(Debug)]
pub struct Mentions {
    pub facts: Vec<(u32, Memory)>,
    /// Oldest first.
    pub turns: Vec<Mention>,
}

type Turns = HashMap<RequestId, Mention>;

impl Phrase {
    /// Nothing if it has no letter or digit, or is too long to search for.
    pub fn new(text: &str) -> Option<Self> {
        let words: Vec<String> = text.split_whitespace().map(regex::escape).collect();
        let pattern = words
            .join(r"\s+")
            .replace(['\'', '‘', '’'], "['‘’]")
            .replace(['"', '“', '”'], r#"["“”]"#);
        let mut words = RegexBuilder::new(&pattern);
        let runs = text.split(|letter: char| !letter.is_alphanumeric());
        let longest = runs
            .filter(|run| !run.is_empty())
            .max_by_key(|run| run.len())?;
        let mut clue = bytes::RegexBuilder::new(longest);
        Some(Self {
            words: words.case_insensitive(true).build().ok()?,
            clue: clue.case_insensitive(true).build().ok()?,
        })
    }

    fn is_in_text(&self, text: &str) -> bool {
        // Scripts with no case mostly have no spaces, or join small words to the next one.
        let is_spaced = |it: char| it.is_lowercase() || it.is_uppercase() || it.is_numeric();
        let is_edge = |position: usize| {
            let (before, after) = text.split_at(position);
            !(before.ends_with(is_spaced) && after.starts_with(is_spaced))
        };
        let mut matches = self.words.find_iter(text);
        matches.any(|found| is_edge(found.start()) && is_edge(found.end()))
    }

    fn is_in_json(&self, json: &[u8]) -> bool {
        self.clue.is_match(json) && decode(json).is_ok_and(|value| self.is_in(&value))
    }

    fn is_in(&self, value: &Value) -> bool {
        match value {
            // A call's arguments are JSON within JSON.
            Value::String(text) => {
                self.is_in_text(text) || (text.starts_with('{') && self.is_in_json(text.as_bytes()))
            }
            Value::Array(items) => items.iter().any(|item| self.is_in(item)),
            Value::Object(fields) => fields.values().any(|field| self.is_in(field)),
            _ => false,
        }
    }
}

impl Store {
    pub fn mentions(&self, phrase: &Phrase) -> Result<Mentions, StoreError> {
        self.read(|transaction| {
            let mut turns = in_journals(transaction, phrase)?;
            add_from_audit(transaction, phrase, &mut turns)?;
            add_from_inbox(transaction, phrase, &mut turns)?;
            let mut turns: Vec<Mention> = turns.into_values().collect();
            turns.sort_by_key(|mention| mention.time);
            let of_turns = transaction.open_table(TURN_MEMORIES)?;
            let closed = transaction.open_table(CLOSED)?;
            for mention in &mut turns {
                closed::narrow(&closed, &mut mention.clearance.audience)?;
                let mut made = memories::of_turn(&of_turns, &mention.turn)?.into_iter();
                mention.memory = made.find(|(_, is_fact)| !is_fact).map(|(id, _)| id);
            }
            let mut facts = in_facts(transaction, phrase)?;
            for (_, fact) in &mut facts {
                closed::narrow(&closed, &mut fact.clearance.audience)?;
            }
            Ok(Mentions { facts, turns })
        })
    }
}

fn in_facts(transaction: &ReadTransaction, phrase: &Phrase) -> Result<Vec<(u32, Memory)>, Failure> {
    let mut facts = Vec::new();
    for row in transaction.open_table(MEMORIES)?.iter()? {
        let (id, halves) = row?;
        let (json, _) = halves.value();
        if phrase.clue.is_match(json) {
            let memory: Memory = decode(json)?;
            if memory.is_fact() && phrase.is_in_text(&memory.text) {
                facts.push((id.value(), memory));
            }
        }
    }
    Ok(facts)
}

/// A turn also holds whatever is in the outputs whose handles it has.
fn in_journals(transaction: &ReadTransaction, phrase: &Phrase) -> Result<Turns, Failure> {
    let mut handles = Vec::new();
    for row in transaction.open_table(OUTPUT_CHUNKS)?.iter()? {
        let (key, chunk) = row?;
        if phrase.is_in_text(chunk.value()) {
            handles.push(key.value().0.to_owned());
        }
    }
    handles.dedup();
    let any_handle = aho_corasick::AhoCorasick::new(&handles)?;
    let mut turns = Turns::new();
    for row in transaction.open_table(JOURNAL)?.iter()? {
        let (key, halves) = row?;
        let (header, body) = halves.value();
        let has_handle = !handles.is_empty() && any_handle.is_match(body);
        if !has_handle && !phrase.clue.is_match(body) {
            continue;
        }
        let mut said: Value = decode(body)?;
        for part in UNSAID {
            said.pointer_mut(part).map(Value::take);
        }
        if let Some(Value::String(prompt)) = said.pointer_mut("/asked/prompt") {
            *prompt = Vec::from_iter(prompt.lines().filter(|line| !is_heading(line))).join("\n");
        }
        if phrase.is_in(&said) || (has_handle && any_handle.is_match(&said.to_string())) {
            let header: Header = decode(header)?;
            turns.entry(header.turn.clone()).or_insert(Mention {
                turn: header.turn,
                thread: Some(ThreadId(key.value().0.to_owned())),
                time: header.time,
                actor: header.actor,
                clearance: header.clearance,
                memory: None,
                is_in_audit: false,
            });
        }
    }
    Ok(turns)
}

/// The line of a prompt that gives the time and the sender.
fn is_heading(line: &str) -> bool {
    line.starts_with('[') && line.ends_with(']') && line.contains(" UTC, from ")
}

/// A turn stores nothing until its first call or its end. Until then, who may see it is unknown.
fn add_from_inbox(
    transaction: &ReadTransaction,
    phrase: &Phrase,
    turns: &mut Turns,
) -> Result<(), Failure> {
    for row in transaction.open_table(INBOX)?.iter()? {
        let Claim { request, .. } = decode(row?.1.value())?;
        if phrase.is_in(&json!([request.intent, request.beside])) {
            turns.entry(request.id.clone()).or_insert(Mention {
                turn: request.id,
                thread: Some(request.thread),
                time: Timestamp::now(),
                actor: request.sender,
                clearance: Clearance::default(),
                memory: None,
                is_in_audit: false,
            });
        }
    }
    Ok(())
}

fn add_from_audit(
    transaction: &ReadTransaction,
    phrase: &Phrase,
    turns: &mut Turns,
) -> Result<(), Failure> {
    for row in transaction.open_table(AUDIT)?.iter()? {
        let (_, halves) = row?;
        let (record, inputs) = halves.value();
        if !phrase.is_in_json(inputs) {
            continue;
        }
        let record: AuditRecord = decode(record)?;
        if let Some(turn) = record.request {
            let mention = turns.entry(turn.clone()).or_insert(Mention {
                turn,
                thread: None,
                time: record.time,
                actor: record.actor,
                clearance: record.clearance,
                memory: None,
                is_in_audit: true,
            });
            mention.is_in_audit = true;
        }
    }
    Ok(())
}
