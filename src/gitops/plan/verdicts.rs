//! Judges real calls under both sides. They show a change; the proofs are elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::change::{quoted, some_of};
use super::{Change, Effect, Pair, Topic};
use crate::engine::BY_APPROVAL;
use crate::engine::Setup;
use crate::policy::{Decision, Difference, Policy, Subject};
use crate::protocol::{Action, Circumstances};
use crate::store::{AuditEvent, AuditRecord};

const MONTH: SignedDuration = SignedDuration::from_hours(30 * 24);
/// The library allows it, and a rule rarely names it.
const ANY_COMMAND: &str = "uptime";
/// Commands are tried on one host for each set of tags, up to this many.
const MOST_HOSTS: usize = 8;

type Shift = (Decision, Decision);

/// The changed rules' own commands, both sides' examples and tests, and the library's commands.
pub fn of_samples(pair: &Pair<'_>, rules: &[Difference]) -> Vec<Change> {
    let (base, head) = (pair.base.setup(), pair.head.setup());
    let named = commands(base, head, rules);
    let mut found: BTreeMap<(Shift, String, Vec<String>), Vec<String>> = BTreeMap::new();
    for (position, (label, tool, place)) in places(pair).into_iter().enumerate() {
        // A tier that gains or loses the tool is reported as such.
        let has_it =
            |setup: &Setup, tier: &str| setup.tiers.get(tier).is_some_and(|it| it.has_tool(&tool));
        let mut tiers = head.tiers.names();
        tiers.retain(|tier| has_it(base, tier) && has_it(head, tier));
        let shifts = |command: &str| {
            let mut arguments = place.clone();
            arguments["command"] = command.into();
            let mut by_shift: BTreeMap<Shift, Vec<String>> = BTreeMap::new();
            for tier in &tiers {
                let circumstances = Circumstances {
                    tier: tier.clone(),
                    ..Circumstances::default()
                };
                if let Some(shift) = shift(pair, &tool, &arguments, &circumstances) {
                    by_shift.entry(shift).or_default().push(tier.clone());
                }
            }
            by_shift
        };
        // The whole library is slow to load, and only a change to any command at all calls for it.
        let mut commands = named.clone();
        if position == 0 && !shifts(ANY_COMMAND).is_empty() {
            commands.extend(one_for_each_program());
        }
        for command in commands {
            for (shift, tiers) in shifts(&command) {
                let key = (shift, label.clone(), tiers);
                found.entry(key).or_default().push(command.clone());
            }
        }
    }
    let mut changes = of_tests(pair);
    for ((shift, place, tiers), commands) in found {
        let text = format!(
            "For {} in {place}, {}",
            some_of(&tiers, 5),
            now_and_before(shift)
        );
        changes.push(Change::new(effect_of(shift), Topic::Verdicts, text).with(commands));
    }
    changes
}

fn commands(base: &Setup, head: &Setup, rules: &[Difference]) -> BTreeSet<String> {
    let subjects = rules.iter().flat_map(|rule| &rule.subjects);
    let subjects = subjects.filter_map(|subject| match subject {
        Subject::Command(command) => Some(command),
        _ => None,
    });
    let programs = subjects.clone().flat_map(|it| program_of(it).split('|'));
    let programs: BTreeSet<&str> = programs.collect();
    let library = Policy::library_commands().filter(|it| programs.contains(program_of(it)));
    let spelt_out = subjects.filter(|it| !it.contains(['*', '?', '|'])).cloned();
    let examples = base
        .policy
        .example_commands()
        .chain(head.policy.example_commands());
    let all = spelt_out.chain(examples).chain(library);
    all.chain([ANY_COMMAND.to_owned()]).collect()
}

fn one_for_each_program() -> impl Iterator<Item = String> {
    let mut seen = BTreeSet::new();
    Policy::library_commands().filter(move |it| seen.insert(program_of(it).to_owned()))
}

fn program_of(command: &str) -> &str {
    command.split(' ').next().unwrap_or_default()
}

/// Where both sides can run a command line: in words, the tool, and its other arguments.
fn places(pair: &Pair<'_>) -> Vec<(String, String, Value)> {
    let mut by_tags = BTreeMap::new();
    for host in pair.head.snapshot.inventory.targets() {
        by_tags.entry(host.tags).or_insert(host.id);
    }
    let takes = |tool: &str, place: &Value| {
        let mut arguments = place.clone();
        arguments["command"] = ANY_COMMAND.into();
        [&pair.base, &pair.head].iter().all(|side| {
            let action = side
                .setup()
                .tool(tool)
                .and_then(|it| it.outline(&arguments).ok());
            action.is_some_and(|action| action.command.as_deref() == Some(ANY_COMMAND))
        })
    };
    let mut places = Vec::new();
    for tool in pair.head.setup().tools.keys() {
        if takes(tool, &json!({})) {
            places.push((quoted(tool), tool.clone(), json!({})));
            continue;
        }
        for host in by_tags.values().take(MOST_HOSTS) {
            let place = json!({"hosts": [host]});
            if takes(tool, &place) {
                places.push((
                    format!("{} on {}", quoted(tool), quoted(host)),
                    tool.clone(),
                    place,
                ));
            }
        }
    }
    places
}

fn of_tests(pair: &Pair<'_>) -> Vec<Change> {
    let mut found: BTreeMap<Shift, BTreeSet<&str>> = BTreeMap::new();
    for setup in [pair.base.setup(), pair.head.setup()] {
        for test in setup.policy.tests() {
            let tier = setup.tiers.chosen(test.tier.as_deref());
            let tier = tier.map(|tier| tier.name.clone()).unwrap_or_default();
            let circumstances = test.circumstances(tier);
            if let Some(shift) = shift(pair, &test.tool, &test.arguments, &circumstances) {
                found.entry(shift).or_default().insert(&test.name);
            }
        }
    }
    let change = |(shift, names): (Shift, BTreeSet<&str>)| {
        let text = format!("Of the calls in tests, {}", now_and_before(shift));
        Change::new(effect_of(shift), Topic::Verdicts, text).with(names)
    };
    found.into_iter().map(change).collect()
}

/// It gives counts and tools, never arguments, since a plan travels further than the log may.
pub fn of_audit(pair: &Pair<'_>, audit: &[AuditRecord]) -> Vec<Change> {
    let since = Timestamp::now() - MONTH;
    let mut total = 0;
    let mut found: BTreeMap<Shift, Vec<&str>> = BTreeMap::new();
    for record in audit.iter().filter(|record| record.time > since) {
        let AuditEvent::Decision { tool, .. } = &record.event else {
            continue;
        };
        // An approved call is audited again as it runs, and no policy judges Ishu's own commands.
        let reason = record.inputs["reason"].as_str().unwrap_or_default();
        if reason.starts_with(BY_APPROVAL) || pair.head.built_in.contains(&tool.as_str()) {
            continue;
        }
        total += 1;
        if let Some(shift) = replay(pair, tool, record) {
            found.entry(shift).or_default().push(tool);
        }
    }
    let change = |(shift, tools): (Shift, Vec<&str>)| {
        let outcome = match shift {
            (Decision::Ask, Decision::Allow) => "run without asking",
            (_, Decision::Allow) => "run, and not be denied",
            (Decision::Allow, Decision::Ask) => "ask first",
            (_, Decision::Ask) => "ask, and not be denied",
            (Decision::Allow, Decision::Deny) => "be denied, and not run",
            (_, Decision::Deny) => "be denied, and not ask",
        };
        let text = format!(
            "{} of last month's {total} calls would now {outcome}",
            tools.len()
        );
        Change::new(effect_of(shift), Topic::Audit, text).with(BTreeSet::from_iter(tools))
    };
    found.into_iter().map(change).collect()
}

fn replay(pair: &Pair<'_>, tool: &str, record: &AuditRecord) -> Option<Shift> {
    let circumstances = serde_json::from_value(record.inputs["circumstances"].clone());
    let circumstances = circumstances.unwrap_or_else(|_| Circumstances {
        tier: record.clearance.tier.clone(),
        channel: record.clearance.audience.place.clone(),
        ..Circumstances::default()
    });
    // A call outside its tier was never prepared, so its arguments are still text.
    let arguments = match &record.inputs["action"]["arguments"] {
        Value::String(text) => serde_json::from_str(text).ok()?,
        checked => checked.clone(),
    };
    shift(pair, tool, &arguments, &circumstances)
}

/// A call's decision on each side, if they differ.
fn shift(
    pair: &Pair<'_>,
    tool: &str,
    arguments: &Value,
    circumstances: &Circumstances,
) -> Option<Shift> {
    let [before, after] = [pair.base.setup(), pair.head.setup()].map(|setup| {
        let tier = setup.tiers.get(&circumstances.tier);
        let found = setup
            .tool(tool)
            .filter(|_| tier.is_some_and(|it| it.has_tool(tool)));
        let action: Option<Action> = found.and_then(|it| it.outline(arguments).ok());
        let mut circumstances = circumstances.clone();
        circumstances
            .named_addresses
            .extend_from_slice(&setup.named_addresses);
        action.map_or(Decision::Deny, |it| {
            setup.policy.decide(&it, &circumstances).decision
        })
    });
    (before != after).then_some((before, after))
}

fn effect_of((before, after): Shift) -> Effect {
    match after < before {
        true => Effect::Widens,
        false => Effect::Narrows,
    }
}

fn now_and_before((before, after): Shift) -> String {
    format!("these go from {before} to {after}")
}
