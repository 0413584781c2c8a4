//! The settings of `allow`, `ask` and `deny`.

use serde_json::Value;

use super::{Field, Item, Loader, Spellings};
use crate::policy::glob::{Glob, alternatives};
use crate::policy::rules::flags::{Operands, compile_regex};
use crate::policy::rules::{Example, Rule, Scope, Shape, Subjects};
use crate::policy::{Decision, Quorum};

const OF_EVERY_RULE: &[&str] = &[
    "tool",
    "argument",
    "tier",
    "hosts",
    "channel",
    "reason",
    "matches",
    "not-matches",
    "reads",
    "writes",
    "sets",
    "expands",
    "sends",
];
const OF_ASK: &[&str] = &["approvers", "approvals", "self-approval"];
const OF_ALLOW: &[&str] = &["read-only", "searches"];
const OF_ALLOWED_COMMAND: &[&str] = &[
    "exact",
    "flags",
    "needs",
    "stops-with",
    "endless",
    "except-flags",
    "except-text",
    "operands",
    "input",
    "prints",
    "flags-first",
    "any-names",
    "bounds",
    "elsewhere",
];

impl Loader<'_> {
    pub(super) fn rule(
        &mut self,
        decision: Decision,
        own: &Field,
        fields: &[Field],
        spellings: Spellings,
    ) -> Result<Item, String> {
        let mut rule = Rule {
            decision,
            origin: self.origin(own.offset),
            spot: self.spot(own.offset),
            reason: None,
            scope: Scope::default(),
            subjects: Subjects::default(),
            shape: Shape::default(),
            read_only: self.built_in,
            quorum: Quorum::one_of(Vec::new()),
            examples: Vec::new(),
        };
        if !own.values.is_empty() {
            rule.subjects.commands = own.patterns(spellings)?;
        }
        let known = match decision {
            Decision::Allow if own.values.is_empty() => [OF_EVERY_RULE, OF_ALLOW].concat(),
            Decision::Allow => [OF_EVERY_RULE, OF_ALLOW, OF_ALLOWED_COMMAND].concat(),
            Decision::Ask => [OF_EVERY_RULE, OF_ASK].concat(),
            Decision::Deny => OF_EVERY_RULE.to_vec(),
        };
        let spot = rule.spot.clone();
        self.each(fields, &known, |field| match field.name {
            "matches" | "not-matches" => {
                rule.examples
                    .extend(field.texts()?.into_iter().map(|command| Example {
                        command: command.to_owned(),
                        should_match: field.name == "matches",
                        spot: super::Spot {
                            offset: field.offset,
                            ..spot.clone()
                        },
                    }));
                Ok(())
            }
            name if OF_ALLOWED_COMMAND.contains(&name) => set_shape(&mut rule.shape, field),
            _ => set(&mut rule, field),
        });
        let selects = |field: &Field| {
            !matches!(
                field.name,
                "reason" | "read-only" | "matches" | "not-matches"
            ) && !OF_ASK.contains(&field.name)
        };
        if own.values.is_empty() && !fields.iter().any(selects) {
            return Err(format!(
                "this rule names nothing; to mean every call, write `{decision} tool=\"*\"`"
            ));
        }
        let starts_with_sudo = |text: &&str| {
            text.strip_prefix("sudo ")
                .is_some_and(|rest| !rest.starts_with('-'))
        };
        if let Some(text) = own
            .texts()
            .unwrap_or_default()
            .into_iter()
            .find(starts_with_sudo)
            .filter(|_| decision == Decision::Allow)
        {
            let inner = text.trim_start_matches("sudo ");
            return Err(format!(
                "what `sudo` runs is judged by itself, so write `allow \"{inner}\"`"
            ));
        }
        Ok(Item::Rule(Box::new(rule)))
    }
}

fn set(rule: &mut Rule, field: &Field) -> Result<(), String> {
    let Rule {
        scope,
        subjects,
        quorum,
        ..
    } = rule;
    match field.name {
        "tool" => scope.tools.add(&field.list()?),
        "tier" => scope.tiers.add(&field.list()?),
        "hosts" => scope.hosts.add(&field.list()?.to_lowercase()),
        "channel" => scope.channels.add(&field.list()?),
        "reads" => subjects.reads.add(&field.list()?),
        "searches" => subjects.searches.add(&field.list()?),
        "writes" => subjects.writes.add(&field.list()?),
        "sets" => subjects.sets.add(&field.list()?),
        "expands" => subjects.expands.add(&field.list()?),
        "sends" => subjects.sends.add(&field.list()?.to_lowercase()),
        "approvers" => quorum
            .approvers
            .extend(alternatives(&field.list()?).map(str::to_owned)),
        "approvals" => quorum.approvals = field.count(100)?,
        "self-approval" => quorum.self_approval = field.switch()?,
        "reason" => rule.reason = Some(field.text()?.to_owned()),
        "read-only" => rule.read_only = field.switch()?,
        _ => {
            let (name, values) = field.argument()?;
            let globs = |value: &Value| match value {
                Value::String(text) => text.split('|').map(Glob::new).collect(),
                other => vec![Glob::new(&other.to_string())],
            };
            let pointer = format!("/{}", name.replace('.', "/"));
            scope
                .arguments
                .push((pointer, values.iter().flat_map(globs).collect()));
        }
    }
    Ok(())
}

fn set_shape(shape: &mut Shape, field: &Field) -> Result<(), String> {
    match field.name {
        "exact" if field.switch()? => {
            shape.flags.get_or_insert_default();
            shape.operands.push(Operands::parse("")?);
        }
        "flags" => shape.flags.get_or_insert_default().extend(field.flags()?),
        "needs" => shape.needs.push(field.flags()?),
        "stops-with" => shape.stops_with.extend(field.flags()?),
        "endless" if field.values.is_empty() => shape.always_endless = true,
        "endless" => shape.endless.extend(field.flags()?),
        "except-flags" => shape.except_flags.extend(field.flags()?),
        "except-text" => shape
            .except_text
            .push(compile_regex(&field.texts()?.join("|"))?),
        "operands" => {
            for text in field.texts()? {
                shape.operands.push(Operands::parse(text)?);
            }
        }
        "input" => {
            shape.input = Some(compile_regex(&format!(
                "^(?:{})$",
                field.texts()?.join("|")
            ))?)
        }
        "prints" => shape.prints = Some(field.text()?.to_owned()),
        "flags-first" => shape.flags_first = field.switch()?,
        "any-names" => shape.any_names = field.switch()?,
        "bounds" => shape.bounds = field.switch()?,
        "elsewhere" => shape.elsewhere = field.switch()?,
        _ => {}
    }
    Ok(())
}
