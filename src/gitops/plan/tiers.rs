//! Who has which tier, and what each tier has.
//!
//! A person may be named by several members at once, and has the last tier among them. Their old
//! tier comes from one member and their new tier from one, so pairs of members cover everybody.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use wildmatch::WildMatch;

use super::change::{quoted, some_of};
use super::deployment::variables_in;
use super::{Change, Effect, Pair, Side, Topic, gained_and_lost};
use crate::engine::Command;
use crate::policy::{EVERYONE, Member, Tier, is_group};
use crate::source::is_placeholder;
use crate::tools::mcp;

const MOST_NAMED: usize = 10;

/// Someone's tier on each side, by its position.
type Move = (Option<usize>, Option<usize>);

pub fn compare(pair: &Pair<'_>) -> Vec<Change> {
    let (before, after) = (&pair.base.setup().tiers, &pair.head.setup().tiers);
    let mut changes = Vec::new();
    for new in after.iter() {
        let (old, name) = (before.get(&new.name), quoted(&new.name));
        if old.is_none() {
            changes.push(access(Effect::Widens, format!("Adds the tier {name}")));
        }
        let (gained, lost) = gains_and_losses(pair, old, Some(new));
        for (effect, verb, rights) in [
            (Effect::Widens, "gains", gained),
            (Effect::Narrows, "loses", lost),
        ] {
            let members: Vec<&str> = new.members.iter().map(Member::as_str).collect();
            let text = match members.is_empty() {
                true => format!("The tier {name} {verb}"),
                false => format!("The tier {name} ({}) {verb}", some_of(&members, MOST_NAMED)),
            };
            changes.extend(Change::listing(effect, Topic::Access, text, rights));
        }
        if old.is_some_and(|old| sheds_a_restraint(pair, old, new)) {
            let text = format!("The tier {name} gets another Unix user or named program");
            changes.push(access(Effect::Widens, text));
        }
    }
    let gone = before.names().into_iter();
    let gone = gone.filter(|name| after.get(name).is_none());
    let text = "Removes tiers";
    changes.extend(Change::listing(Effect::Narrows, Topic::Access, text, gone));
    changes.extend(moves(pair));
    // As text, since their order counts.
    let [old, new] = [&pair.base, &pair.head].map(|side| side.settings["tiers"].to_string());
    if old != new && (is_left_to_variables(&pair.base) || is_left_to_variables(&pair.head)) {
        let text = "The tiers change, and variables decide what they hold";
        changes.push(access(Effect::Widens, text.to_owned()));
    }
    changes
}

fn access(effect: Effect, text: String) -> Change {
    Change::new(effect, Topic::Access, text)
}

/// A member that is a variable with no default is understood: it may be anybody.
fn is_left_to_variables(side: &Side<'_>) -> bool {
    let tiers = side.entries("tiers");
    let mut settings = tiers.filter_map(|(_, tier)| tier.as_object()).flatten();
    settings.any(|(key, value)| match key.as_str() {
        "members" => value.to_string().contains(":-"),
        "tools" | "extends" => value.to_string().contains("${"),
        "optional" => false,
        _ => true,
    })
}

fn gains_and_losses(
    pair: &Pair<'_>,
    old: Option<&Tier>,
    new: Option<&Tier>,
) -> (Vec<String>, Vec<String>) {
    let before = old.map(|tier| rights(&pair.base, tier)).unwrap_or_default();
    let after = new.map(|tier| rights(&pair.head, tier)).unwrap_or_default();
    let (mut gained, mut lost) = gained_and_lost(&before, &after);
    for (list, own, other) in [(&mut gained, new, old), (&mut lost, old, new)] {
        for glob in own.into_iter().flat_map(Tier::tool_globs) {
            let mut others = other.into_iter().flat_map(Tier::tool_globs);
            if !others.any(|wider| covers(&wider, &glob)) && !list.contains(&glob) {
                list.push(glob);
            }
        }
    }
    (gained, lost)
}

fn rights(side: &Side<'_>, tier: &Tier) -> BTreeSet<String> {
    let setup = side.setup();
    let tools = setup.tools.keys().map(String::as_str);
    let built_in = side.built_in.iter().copied();
    let tools = tools.chain(built_in.filter(|name| !Command::OF_EVERY_TIER.contains(name)));
    let tools = tools.filter(|name| tier.has_tool(name)).map(str::to_owned);
    let servers = side.entries("mcp").map(|(name, _)| name);
    let servers = servers.filter(|name| tier.may_have_tool_under(&mcp::prefix_of(name)));
    let commands = setup
        .routines
        .commands
        .values()
        .filter(|it| it.is_for(tier));
    let included = setup.tiers.iter().filter(|it| tier.includes(&it.name));
    let mut approvers = setup.policy.approvers();
    let approves = approvers.any(|name| tier.includes(name));
    tools
        .chain(servers.map(|name| format!("tools of mcp.{name}")))
        .chain(commands.map(|command| format!("/{}", command.name)))
        .chain(included.map(|it| format!("grants and results of {}", it.name)))
        .chain(approves.then(|| "approving".to_owned()))
        .chain(reach(side, tier))
        .collect()
}

/// The hosts, repositories and credentials that a tier's tools can get at.
fn reach(side: &Side<'_>, tier: &Tier) -> Vec<String> {
    let mut reach = Vec::new();
    let has = |name: &str| side.setup().tools.contains_key(name) && tier.has_tool(name);
    if has("host_exec") {
        let hosts = side.snapshot.inventory.targets().into_iter();
        reach.extend(hosts.map(|host| format!("host {}", host.id)));
    }
    if let Some(github) = &side.snapshot.github
        && github.tools().iter().any(|tool| has(&tool.spec().name))
    {
        let repositories = github.repositories_of(&tier.name);
        reach.extend(repositories.map(|it| format!("repository {}", it.name)));
    }
    for (name, tool) in side.entries("tools").filter(|(name, _)| has(name)) {
        let grants = tool["grants"].as_object().into_iter().flatten();
        let own = grants.filter(|(owner, _)| tier.includes(owner));
        let variables = own.flat_map(|(_, grant)| variables_in(grant));
        reach.extend(variables.map(|variable| format!("{variable} in {name}")));
    }
    reach
}

/// Whether every name that fits `narrow` fits `wide`. It errs towards no.
fn covers(wide: &str, narrow: &str) -> bool {
    let may_take_a_star_for_one = wide.contains('?') && narrow.contains('*');
    wide == narrow || (!may_take_a_star_for_one && WildMatch::new(wide).matches(narrow))
}

/// A grant's `user` restrains, and its `programs` replace those of the tiers below.
fn sheds_a_restraint(pair: &Pair<'_>, old: &Tier, new: &Tier) -> bool {
    pair.head.entries("tools").any(|(_, tool)| {
        let grants = || tool["grants"].as_object().into_iter().flatten();
        let has = |grant: &Value, key: &str| !grant[key].is_null();
        let keeps_programs = grants().any(|(tier, it)| new.includes(tier) && has(it, "programs"));
        let mut shed = grants().filter(|(tier, _)| old.includes(tier) && !new.includes(tier));
        shed.any(|(_, grant)| has(grant, "user") || (has(grant, "programs") && keeps_programs))
    })
}

fn moves(pair: &Pair<'_>) -> Vec<Change> {
    let mut places: BTreeMap<String, Move> = BTreeMap::new();
    for (position, tier) in pair.base.setup().tiers.iter().enumerate() {
        for member in &tier.members {
            places.entry(spelling(member)).or_default().0 = Some(position);
        }
    }
    for (position, tier) in pair.head.setup().tiers.iter().enumerate() {
        for member in &tier.members {
            places.entry(spelling(member)).or_default().1 = Some(position);
        }
    }
    let everyone = places.get(EVERYONE).copied().unwrap_or_default();
    let mut usual: BTreeMap<Move, Vec<&str>> = BTreeMap::new();
    // One of each sort is enough to find every move.
    let mut sorts: BTreeMap<(Move, bool, Option<&str>), &str> = BTreeMap::new();
    for (member, own) in &places {
        let is_in_everyone = member.starts_with("slack:") && !member.starts_with("slack:B");
        let with_everyone = if is_in_everyone {
            both(*own, everyone)
        } else {
            *own
        };
        usual.entry(with_everyone).or_default().push(member);
        let sort = (*own, is_one_person(member), surface(member));
        sorts.entry(sort).or_insert(member);
    }
    let mut rare: BTreeMap<Move, String> = BTreeMap::new();
    for (&(own, is_one, place), member) in &sorts {
        if is_one {
            rare.insert(own, format!("{}, if not a full member,", quoted(member)));
        }
        for (&(theirs, is_another, other_place), other) in &sorts {
            let can_meet = place == other_place || place.is_none() || other_place.is_none();
            if can_meet && !(is_one && is_another) && member < other {
                let who = format!("Anyone in both {} and {}", quoted(member), quoted(other));
                rare.entry(both(own, theirs)).or_insert(who);
            }
        }
    }
    rare.retain(|found, _| !usual.contains_key(found));
    let usual = usual
        .iter()
        .map(|(found, who)| (*found, some_of(who, MOST_NAMED)));
    let mut changes: Vec<Change> = usual.flat_map(|(it, who)| judge(pair, it, &who)).collect();
    let rare = rare
        .iter()
        .flat_map(|(found, who)| judge(pair, *found, who));
    changes.extend(rare.filter(|change| change.effect == Effect::Widens));
    let head = &pair.head.snapshot;
    if !head.schedules.is_empty() || head.alerts.is_some() {
        let who = "Each schedule or alert that names no tier";
        changes.extend(judge(pair, (Some(0), Some(0)), who));
    }
    changes
}

fn both(one: Move, other: Move) -> Move {
    (one.0.max(other.0), one.1.max(other.1))
}

/// A login is the same in any case.
fn spelling(member: &Member) -> String {
    let text = member.as_str();
    match text.starts_with("github:") && is_one_person(text) {
        true => text.to_lowercase(),
        false => text.to_owned(),
    }
}

fn is_one_person(member: &str) -> bool {
    member != EVERYONE && !is_group(member) && !is_placeholder(member)
}

fn surface(member: &str) -> Option<&str> {
    member.split(':').next().filter(|_| !is_placeholder(member))
}

fn judge(pair: &Pair<'_>, (from, to): Move, who: &str) -> Option<Change> {
    let old = from.and_then(|at| pair.base.setup().tiers.iter().nth(at));
    let new = to.and_then(|at| pair.head.setup().tiers.iter().nth(at));
    if old.map(|tier| &tier.name) == new.map(|tier| &tier.name) {
        return None;
    }
    let name = |tier: Option<&Tier>| tier.map_or("no tier".to_owned(), |it| quoted(&it.name));
    let text = format!("{who} goes from {} to {}", name(old), name(new));
    let (gained, lost) = gains_and_losses(pair, old, new);
    let is_less_restrained = old.zip(new).is_some_and(|(old, new)| {
        let policy = &pair.head.setup().policy;
        !policy.is_as_strict_for(&new.name, &old.name) || sheds_a_restraint(pair, old, new)
    });
    Some(if !gained.is_empty() {
        access(Effect::Widens, format!("{text}, and gains")).with(gained)
    } else if is_less_restrained {
        access(
            Effect::Widens,
            format!("{text}, which has other rules or grants"),
        )
    } else if lost.is_empty() {
        access(Effect::Neutral, text)
    } else {
        access(Effect::Narrows, format!("{text}, and loses")).with(lost)
    })
}
