//! The tool results that a chart or a table takes its data from.

use jiff::Timestamp;
use serde_json::Value;

use super::Turn;
use crate::engine::paging;
use crate::engine::routine::step_of;
use crate::protocol::{Body, Call, Entry, ID_LENGTH, Outcome, Status};
use crate::render::markup::Grid;
use crate::source::did_you_mean;
use crate::tools::compact;

const MOST_USES: usize = 20;
/// The most of one result that a chart or a table is made from.
const MOST_RESULT_BYTES: u64 = 2 << 20;

/// A call, and how it ended.
pub(in crate::engine) struct Read<'a> {
    call: &'a Call,
    /// Its entry's position in the journal, and its own in that entry.
    pub place: (usize, usize),
    outcome: &'a Outcome,
    entry: &'a Entry,
    /// Its step's name, if no model proposed it.
    step: Option<&'a str>,
}

/// What a step's `each` gave one of its calls, if anything.
pub(in crate::engine) fn item_of<'a>(call: &'a Call, proposal: &Entry) -> &'a str {
    match proposal.body {
        Body::Planned { .. } => step_of(&call.id).1,
        _ => "",
    }
}

impl Turn {
    /// Gives one answer's markup its data.
    pub(in crate::engine) fn source(&self) -> impl FnMut(&str) -> Result<Vec<Grid>, String> {
        let mut uses = 0..MOST_USES;
        move |handle| match uses.next() {
            Some(_) => self.grids(handle),
            None => Err(format!("an answer may use `from` only {MOST_USES} times")),
        }
    }

    /// The tables in a result. Those of a step with `each` are joined.
    fn grids(&self, handle: &str) -> Result<Vec<Grid>, String> {
        let mut all: Vec<Grid> = Vec::new();
        for read in self.reads(handle)? {
            let item = item_of(read.call, read.entry);
            for mut grid in compact::grids(&self.masked(self.whole_text(read.outcome)?)) {
                if item.is_empty() {
                    all.push(grid);
                    continue;
                }
                grid.columns.insert(0, "item".to_owned());
                for row in &mut grid.rows {
                    row.insert(0, item.to_owned());
                }
                grid.points = None;
                match all.iter_mut().find(|it| it.columns == grid.columns) {
                    Some(earlier) => earlier.rows.extend(grid.rows),
                    None => all.push(grid),
                }
            }
        }
        Ok(all)
    }

    /// JSON's escapes can hide a secret, and half of one that is trimmed would not be found later.
    fn masked(&self, text: String) -> String {
        let Ok(mut json @ (Value::Array(_) | Value::Object(_))) = serde_json::from_str(&text)
        else {
            return text;
        };
        self.setup.masker.mask_json(&mut json);
        json.to_string()
    }

    /// The calls that a handle stands for, in the latest turn that has any.
    pub(in crate::engine) fn reads(&self, handle: &str) -> Result<Vec<Read<'_>>, String> {
        let numbered = handle.rsplit_once(':');
        let numbered = numbered.and_then(|(tool, it)| Some((tool, it.parse::<usize>().ok()?)));
        let (tool, number) = numbered.map_or((handle, None), |(tool, it)| (tool, Some(it)));
        let is_stored = matches!(self.engine.store.output(handle), Ok(Some(_)));
        let (mut reads, mut names) = (self.visible_reads(), Vec::new());
        reads.retain(|read| {
            let name = read.step.unwrap_or(&read.call.tool);
            names.push(name);
            match read.step {
                Some(step) => step == handle,
                None if is_stored => read.outcome.text.contains(handle),
                None => name == tool || read.call.id == handle,
            }
        });
        let Some(latest) = reads.last().map(|read| &read.entry.header.turn) else {
            names.sort_unstable();
            names.dedup();
            let help = did_you_mean(handle, names);
            return Err(format!("no result has that name ({help})"));
        };
        reads.retain(|read| read.entry.header.turn == *latest);
        let (count, is_step) = (reads.len(), reads[0].step.is_some());
        if let Some(number) = number.filter(|_| !is_step) {
            let chosen = reads.into_iter().nth(number.wrapping_sub(1));
            reads = vec![chosen.ok_or(format!("the calls are numbered 1 to {count}"))?];
        }
        // The answer is stored, with its data.
        if reads.iter().any(|read| read.outcome.is_fleeting) {
            return Err("it may not be stored; quote what matters in your own words".to_owned());
        }
        reads.retain(|read| read.outcome.status == Status::Done);
        match reads.len() {
            0 => Err("that call did not succeed".to_owned()),
            // A guess could put one query's numbers under another's title.
            2.. if !is_step => Err(format!(
                "it was called {count} times; write one of `{tool}:1` to `{tool}:{count}`"
            )),
            _ => Ok(reads),
        }
    }

    /// In the order in which they were proposed.
    fn visible_reads(&self) -> Vec<Read<'_>> {
        let (mut reads, turn) = (Vec::new(), &self.request().id);
        for (position, entry) in self.journal.iter().enumerate() {
            let header = &entry.header;
            if header.turn != *turn && !self.setup.tiers.may_see(&header.clearance, &self.clearance)
            {
                continue;
            }
            for (number, call) in entry.body.calls().unwrap_or_default().iter().enumerate() {
                let later = self.journal[position + 1..].iter();
                let mut later = later.filter(|it| it.header.turn == header.turn);
                let outcome = later.find_map(|it| match &it.body {
                    Body::Returned { call: id, outcome } if *id == call.id => Some(outcome),
                    _ => None,
                });
                let is_step = matches!(entry.body, Body::Planned { .. });
                let step = is_step.then(|| step_of(&call.id).0);
                reads.extend(outcome.map(|outcome| Read {
                    call,
                    place: (position, number),
                    outcome,
                    entry,
                    step,
                }));
            }
        }
        reads
    }

    /// A big result is an excerpt that names a handle, and a chart needs all of it.
    fn whole_text(&self, outcome: &Outcome) -> Result<String, String> {
        let (store, text) = (&self.engine.store, &outcome.text);
        let is_long = text.len() >= self.setup.limits.tool_output_bytes / 3;
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
        let stored = words
            .filter(|word| is_long && word.len() == ID_LENGTH)
            .find_map(|word| store.output(word).ok()?)
            .filter(|info| info.thread == self.request().thread && info.expires > Timestamp::now())
            .filter(|info| self.setup.tiers.may_see(&info.clearance, &self.clearance));
        let Some(info) = stored else {
            // Its two ends would pass for the whole, and a number at the cut for a smaller one.
            return match is_long && text.contains(paging::NAME) {
                true => Err("it was cut, and the rest has expired".to_owned()),
                false => Ok(text.clone()),
            };
        };
        if info.bytes > MOST_RESULT_BYTES {
            return Err("it is over 2 MiB".to_owned());
        }
        if info.bytes >= self.setup.limits.stored_output_bytes.get() {
            return Err("it is over `limits.stored_output_bytes`".to_owned());
        }
        paging::opening(store, &info.handle, usize::MAX).map_err(|error| error.to_string())
    }
}
