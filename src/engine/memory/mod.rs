//! Saved facts and earlier answers, recalled by their words with no model and no outside service.
//!
//! A journal keeps only the ids of what a turn recalled. The text is looked up again for each later
//! turn, so what has been forgotten or made private since is gone from there too.

mod commands;
mod errand;
mod forgetting;
mod openness;
mod ranking;
mod recalling;
mod settings;
mod terms;

pub use commands::Remembered;
pub use errand::Errand;
pub use forgetting::{FORGET_ANY, Forgetting, Forgotten};
pub use ranking::related;
pub use recalling::Recollection;
pub use settings::{MemorySettings, Retention};
pub use terms::{Query, indexed};

use super::Setup;
use crate::policy::Tiers;
use crate::protocol::{Audience, Body, Clearance, Entry, Reach};
use crate::store::Memory;

/// Someone that memories are looked up for, and where they are.
pub struct Reader<'a> {
    tiers: &'a Tiers,
    clearance: Clearance,
    /// Places that have just been found closed, or gone.
    shut: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(tiers: &'a Tiers, clearance: &Clearance, is_guest: bool) -> Self {
        let mut clearance = clearance.clone();
        // What is open to every member of the workspace is not open to its guests.
        if is_guest && clearance.audience.reach.is_internal() {
            clearance.audience.reach = Reach::Unknown;
        }
        Self {
            tiers,
            clearance,
            shut: Vec::new(),
        }
    }

    pub fn may_recall(&self, memory: &Memory) -> bool {
        if self.shut.contains(&memory.clearance.audience.place) {
            return false;
        }
        // Talk that owes nothing to a tool is open to any tier, the reader's own among them.
        let mut needed = memory.tiers.iter().chain([&self.clearance.tier]);
        needed.all(|tier| {
            self.may_see(&Clearance {
                audience: memory.clearance.audience.clone(),
                tier: tier.clone(),
            })
        })
    }

    /// Where they are, if nothing from any other place may be shown there.
    fn confined_to(&self) -> Option<&str> {
        let mut elsewhere = self.clearance.clone();
        elsewhere.audience = Audience {
            place: String::new(),
            reach: Reach::Workspace,
        };
        (!self.may_see(&elsewhere)).then_some(&self.clearance.audience.place)
    }

    fn may_see(&self, origin: &Clearance) -> bool {
        self.tiers.may_see(origin, &self.clearance)
    }
}

/// The tiers whose tools the model may have heard from in this thread, at first or second hand.
fn tiers_owed(journal: &[Entry]) -> Vec<String> {
    let mut tiers = Vec::new();
    for Entry { header, body } in journal {
        let mut calls = body.calls().unwrap_or_default().iter();
        if calls.any(|call| !matches!(Errand::of(call), Some(Errand::Save(_)))) {
            tiers.push(header.clearance.tier.clone());
        }
        if let Body::Asked(question) = body {
            tiers.extend_from_slice(&question.owes_tiers);
        }
    }
    tiers.sort();
    tiers.dedup();
    tiers
}

/// Whether the thread has used a tool whose results may not be stored. Any later answer in it may
/// quote them, and would go on doing so once their source is deleted or private.
fn has_fleeting_results(setup: &Setup, journal: &[Entry]) -> bool {
    let calls = journal.iter().filter_map(|entry| entry.body.calls());
    let mut tools = calls.flatten().filter_map(|it| setup.tools.get(&it.tool));
    tools.any(|tool| !tool.may_be_stored())
}

/// On one line, so that it cannot pass for anything round it, and cut to about `most` bytes.
pub fn excerpt(text: &str, most: usize) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(most));
    let words: Vec<&str> = kept.split_whitespace().collect();
    words.join(" ") + if rest.is_empty() { "" } else { "…" }
}
