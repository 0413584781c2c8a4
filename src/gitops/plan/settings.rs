//! Walks both sides' settings as they are written.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::change::quoted;
use super::deployment::variables_in;
use super::senses::{self, Sense};
use super::{Change, Effect, Pair, Side, Topic};
use crate::tools::mcp;

/// The mappings whose order means something.
const ORDERED: [&str; 3] = ["steps", "args", "mappings"];

pub fn compare(pair: &Pair<'_>) -> Vec<Change> {
    let mut walk = Walk {
        pair,
        path: Vec::new(),
        changes: Vec::new(),
    };
    let (old, new) = (with_approvers(&pair.base), with_approvers(&pair.head));
    walk.value(Some(&old), Some(&new));
    walk.changes
}

/// The default approvers depend on the tiers.
fn with_approvers(side: &Side<'_>) -> Value {
    let mut settings = side.settings.clone();
    if settings["approvals"]["approvers"].is_null() {
        settings["approvals"]["approvers"] = json!(side.setup().approvals.approvers());
    }
    settings
}

struct Walk<'a> {
    pair: &'a Pair<'a>,
    path: Vec<String>,
    changes: Vec<Change>,
}

impl Walk<'_> {
    fn value(&mut self, old: Option<&Value>, new: Option<&Value>) {
        // Equality takes no notice of order, and the text does.
        let text = |value: Option<&Value>| value.map(Value::to_string);
        if text(old) == text(new) {
            return;
        }
        let sense = senses::of(&self.path);
        let is_given = |value: &&Value| sense == Sense::Unknown || !value.is_null();
        let (old, new) = (old.filter(is_given), new.filter(is_given));
        let empty = Value::Object(Map::new());
        let blank = (sense == Sense::Group).then_some(&empty);
        match (sense, old.or(blank), new.or(blank)) {
            (Sense::Apart, ..) | (_, None, None) => {}
            // A block of text at the end of a file has a last newline only if the file has.
            (_, Some(Value::String(old)), Some(Value::String(new)))
                if old.trim_end_matches('\n') == new.trim_end_matches('\n') => {}
            // A variable may be a secret, wherever it stands.
            (Sense::Harmless, ..) if text(new).is_some_and(|it| it.contains("${")) => {
                let variables = |value: Option<&Value>| value.map(variables_in);
                match variables(old) == variables(new) {
                    true => self.note(Effect::Neutral, old, new),
                    false => self.note(Effect::Widens, old, new),
                }
            }
            (Sense::Harmless, ..) => self.note(Effect::Neutral, old, new),
            (_, Some(Value::Object(old)), Some(Value::Object(new))) => self.mapping(old, new),
            (Sense::Entry, Some(_), None) => self.removal(),
            (Sense::Filter, None, Some(_)) => self.note(Effect::Narrows, old, new),
            (Sense::Filter, Some(_), None) => self.note(Effect::Widens, old, new),
            (Sense::Grants | Sense::Filter | Sense::Refusals, ..) => self.list(sense, old, new),
            (Sense::Switch { default, widens }, ..) => {
                let flag = |value: Option<&Value>| value.map_or(Some(default), Value::as_bool);
                match (flag(old), flag(new)) {
                    (Some(before), Some(after)) if before == after => {}
                    (_, Some(after)) if after != widens => self.note(Effect::Narrows, old, new),
                    _ => self.note(Effect::Widens, old, new),
                }
            }
            (Sense::Ceiling, ..) => match old.and_then(amount).zip(new.and_then(amount)) {
                Some((before, after)) if before == after => {}
                Some((before, after)) if after < before => self.note(Effect::Narrows, old, new),
                _ => self.note(Effect::Widens, old, new),
            },
            (_, Some(Value::Array(old)), Some(Value::Array(new))) if are_aligned(old, new) => {
                self.each_item(old, new);
            }
            _ => self.note(Effect::Widens, old, new),
        }
    }

    fn at(&mut self, key: String, old: Option<&Value>, new: Option<&Value>) {
        self.path.push(key);
        self.value(old, new);
        self.path.pop();
    }

    fn mapping(&mut self, old: &Map<String, Value>, new: &Map<String, Value>) {
        for key in new.keys().chain(old.keys()).collect::<IndexSet<_>>() {
            self.at(key.clone(), old.get(key), new.get(key));
        }
        let kept_before = old.keys().filter(|key| new.contains_key(*key));
        let kept_after = new.keys().filter(|key| old.contains_key(*key));
        let is_ordered = self
            .path
            .last()
            .is_some_and(|key| ORDERED.contains(&key.as_str()));
        if is_ordered && !kept_before.eq(kept_after) {
            self.push(Effect::Widens, format!("Reorders {}", self.name()));
        }
    }

    fn each_item(&mut self, old: &[Value], new: &[Value]) {
        for (position, (old, new)) in old.iter().zip(new).enumerate() {
            self.at(position.to_string(), Some(old), Some(new));
        }
    }

    fn list(&mut self, sense: Sense, old: Option<&Value>, new: Option<&Value>) {
        let items = |value: Option<&Value>| match value {
            Some(Value::Array(items)) => items.clone(),
            other => other.into_iter().cloned().collect(),
        };
        let (before, after) = (items(old), items(new));
        if are_aligned(&before, &after) {
            return self.each_item(&before, &after);
        }
        let [before, after] =
            [before, after].map(|it| it.iter().map(plain).collect::<IndexSet<_>>());
        let (more, fewer) = match sense {
            Sense::Refusals => (Effect::Narrows, Effect::Widens),
            _ => (Effect::Widens, Effect::Narrows),
        };
        for (effect, verb, items) in [
            (more, "Adds to", after.difference(&before)),
            (fewer, "Removes from", before.difference(&after)),
        ] {
            let text = format!("{verb} {}", self.name());
            self.changes
                .extend(Change::listing(effect, Topic::Settings, text, items));
        }
    }

    fn removal(&mut self) {
        let head = &self.pair.head;
        let is_taken_over = |server: &str| {
            let mut others = head.entries("mcp");
            others.any(|(other, _)| mcp::prefix_of(server).starts_with(&mcp::prefix_of(other)))
        };
        let doubt = match self.path.as_slice() {
            [section, _] if section == "hosts" && head.setup().policy.depends_on_inventory() => {
                Some("rules for named hosts only ask when `ssh` reaches an unlisted one")
            }
            [section, server] if section == "mcp" && is_taken_over(server) => {
                Some("another server's tools can take its names")
            }
            _ => None,
        };
        match doubt {
            Some(why) => self.push(Effect::Widens, format!("Removes {} ({why})", self.name())),
            None => self.push(Effect::Narrows, format!("Removes {}", self.name())),
        }
    }

    fn note(&mut self, effect: Effect, old: Option<&Value>, new: Option<&Value>) {
        let name = self.name();
        let show = |value: &Value| self.pair.show(&plain(value));
        let change = |text: String| Change::new(effect, Topic::Settings, text);
        let change = match (old, new) {
            (None, Some(Value::Object(fields))) => {
                let fields = fields
                    .iter()
                    .map(|(key, it)| format!("{key}: {}", plain(it)));
                change(format!("Adds {name}")).with(fields)
            }
            (None, Some(new)) => change(format!("Sets {name} to {}", show(new))),
            (Some(old), Some(new)) => change(format!(
                "Changes {name} from {} to {}",
                show(old),
                show(new)
            )),
            (old, None) => change(format!(
                "Unsets {name}, which was {}",
                show(old.unwrap_or(&Value::Null))
            )),
        };
        self.changes.push(change);
    }

    fn push(&mut self, effect: Effect, text: String) {
        self.changes
            .push(Change::new(effect, Topic::Settings, text));
    }

    fn name(&self) -> String {
        quoted(&self.path.join("."))
    }
}

/// Whether two lists of mappings can be compared item by item.
fn are_aligned(old: &[Value], new: &[Value]) -> bool {
    old.len() == new.len() && old.iter().chain(new).all(Value::is_object)
}

fn amount(value: &Value) -> Option<u128> {
    let length = || humantime::parse_duration(value.as_str()?).ok();
    let number = value.as_u64().map(u128::from);
    number.or_else(|| Some(length()?.as_nanos()))
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
