//! Who may do and see what: whether a tool call runs, awaits approval, or is refused.
//!
//! The strictest matching rule wins, so file order never matters. With no matching rule, reads
//! run; shell commands and other writes ask.
//!
//! Nothing here touches the clock, disk or network, so any audited decision can be replayed from
//! its recorded inputs.

mod addresses;
mod argument;
mod compile;
mod difference;
mod drafting;
mod glob;
mod judge;
mod languages;
mod matching;
mod member;
mod paths;
mod rules;
mod shell;
mod survey;
mod tiers;
mod trust;
mod verdict;
mod visibility;
mod written;

use std::collections::BTreeSet;

use serde_json::Value;

pub use addresses::{addresses_in, is_named_url};
pub use difference::{Difference, Leaning};
pub use drafting::rule_allowing;
pub use member::{EVERYONE, Member, is_group};
pub use tiers::{Tier, TierSettings, Tiers};
pub use verdict::{Decision, Part, Quorum, Verdict};
pub use written::Subject;

use self::rules::{Rulebook, Spot};
use self::written::Written;
use crate::protocol::{Circumstances, Target};
use crate::source::Diagnostic;

#[derive(Debug)]
pub struct Policy {
    book: Rulebook,
    /// One for each of the book's rules, for comparing two policies.
    written_rules: Vec<Written>,
    written_descriptions: BTreeSet<Written>,
    tests: Vec<PolicyTest>,
    inventory: Vec<Target>,
    /// For whatever asks without a rule.
    default_quorum: Quorum,
    limits: Limits,
}

impl Policy {
    pub fn tests(&self) -> &[PolicyTest] {
        &self.tests
    }

    /// Everyone whom a rule or the default lets approve, so that their groups can be looked up.
    pub fn approvers(&self) -> impl Iterator<Item = &str> {
        let quorums = self
            .book
            .rules
            .iter()
            .map(|rule| &rule.quorum)
            .chain([&self.default_quorum]);
        quorums
            .flat_map(|quorum| &quorum.approvers)
            .map(String::as_str)
    }
}

/// What the rest of the config defines.
#[derive(Clone, Debug, Default)]
pub struct Known {
    pub tiers: Vec<String>,
    /// Tier names and members.
    pub default_approvers: Vec<String>,
    pub hosts: Vec<Target>,
}

/// A `test` node. Running it takes the tiers and tools too, so that is left to the caller.
#[derive(Clone, Debug)]
pub struct PolicyTest {
    pub name: String,
    /// Nothing means the highest.
    pub tier: Option<String>,
    pub tool: String,

    /// An object, as the model would send it, with `command` and `hosts` where the test has them.
    pub arguments: Value,
    channel: Option<String>,
    tainted: bool,
    pub expect: Decision,
    spot: Spot,
}

impl PolicyTest {
    /// `tier` is the one that its `tier` comes to.
    pub fn circumstances(&self, tier: String) -> Circumstances {
        Circumstances {
            tier,
            channel: self.channel.clone().unwrap_or_default(),
            tainted: self.tainted,
            ..Circumstances::default()
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.spot.error(message)
    }
}

#[derive(Clone, Copy, Debug)]
struct Limits {
    command_bytes: usize,
    nesting: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            command_bytes: 64 << 10,
            nesting: 16,
        }
    }
}
