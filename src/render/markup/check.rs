//! Holds a tree to the registry. Values are brought to their kinds on the way.

use std::collections::HashSet;

use serde_json::Value;

use super::chart::Chart;
use super::inline;
use super::registry::{self, COMPONENTS, Component, Kind, Rule};
use super::tree::{Element, Fault, figure, is_nothing, number, shown, trimmed};
use crate::render::spans;
use crate::source::did_you_mean;

pub const MOST_COLUMNS: usize = 20;
pub const UNBOUND: &str = "has `from`, but there is no tool result here to take data from";
/// What the buttons of an approval card say.
const VERDICTS: [&str; 2] = ["approve", "deny"];

/// Whether it can be shown as blocks.
pub fn root(element: &mut Element, faults: &mut Vec<Fault>) -> bool {
    let before = faults.len();
    let blocks = COMPONENTS.iter().filter(|it| it.stands_alone);
    let blocks: Vec<&str> = blocks.map(|it| it.name).collect();
    check(element, "the top level", &blocks, faults);
    faults[before..].iter().all(|fault| fault.is_warning)
}

fn check(element: &mut Element, parent: &str, allowed: &[&str], faults: &mut Vec<Fault>) {
    let name = element.name.as_str();
    let Some(component) = registry::find(name).filter(|_| allowed.contains(&name)) else {
        let message = match registry::find(name) {
            Some(_) => format!("`{name}` cannot go in {parent}"),
            None => format!("`{name}` is unknown; {}", did_you_mean(name, allowed)),
        };
        return faults.push(Fault::new(element.at, message));
    };
    let before = faults.len();
    attributes(element, component, faults);
    text(element, component, faults);
    let parent = format!("`{}`", component.name);
    for child in &mut element.children {
        check(child, &parent, component.children, faults);
    }
    if faults[before..].iter().all(|fault| fault.is_warning) {
        faults.extend(whole(element).err());
    }
}

fn attributes(element: &mut Element, component: &Component, faults: &mut Vec<Fault>) {
    let (owner, rules) = (component.name, component.attributes);
    element.attributes.retain(|it| !is_nothing(&it.value));
    for attribute in &mut element.attributes {
        let (name, at) = (&attribute.name, attribute.at);
        let Some(rule) = rules.iter().find(|rule| rule.name == name) else {
            let help = did_you_mean(name, rules.iter().map(|rule| rule.name));
            let message = format!("`{owner}` has no attribute `{name}`; {help}");
            faults.push(Fault::new(at, message));
            continue;
        };
        let subject = format!("`{name}`");
        faults.extend(conform(&mut attribute.value, rule, &subject, at));
    }
    let missing = rules.iter().filter(|it| it.is_required);
    for rule in missing.filter(|rule| !element.has(rule.name)) {
        let message = format!("`{owner}` needs `{}`", rule.name);
        faults.push(Fault::new(element.at, message));
    }
}

fn text(element: &mut Element, component: &Component, faults: &mut Vec<Fault>) {
    let (name, at) = (component.name, element.at);
    match (&component.text, element.text.is_empty()) {
        (None, false) => faults.push(Fault::new(at, format!("`{name}` holds no text"))),
        (Some(rule), true) if rule.is_required => {
            faults.push(Fault::new(at, format!("`{name}` needs text")));
        }
        (Some(rule), false) => {
            let mut text = std::mem::take(&mut element.text).into();
            let subject = format!("the text of `{name}`");
            faults.extend(conform(&mut text, rule, &subject, at));
            element.text = shown(&text);
        }
        _ => {}
    }
}

fn conform(value: &mut Value, rule: &Rule, subject: &str, at: usize) -> Option<Fault> {
    let Some(conformed) = converted(value, rule.kind) else {
        let message = format!("{subject} has to be {}", rule.kind.description());
        return Some(Fault::new(at, message));
    };
    *value = conformed;
    let (Kind::Label(most), Value::String(text)) = (rule.kind, value) else {
        return None;
    };
    text.chars().nth(most)?;
    *text = trimmed(text, most);
    Some(Fault {
        is_warning: true,
        ..Fault::new(at, format!("{subject} is trimmed to {most} characters"))
    })
}

fn converted(value: &Value, kind: Kind) -> Option<Value> {
    let text = || (!value.is_array()).then(|| shown(value));
    let within = |most: usize| text().filter(|text| text.chars().nth(most).is_none());
    let items = || match value {
        Value::Array(items) => items.iter(),
        single => std::slice::from_ref(single).iter(),
    };
    let as_number = |value: &Value| figure(&shown(value)).map(number);
    match kind {
        Kind::Label(_) | Kind::Prose => text().map(Value::from),
        Kind::Exact(most) => within(most).map(Value::from),
        // What is sent counts, and links shrink a little on the way.
        Kind::Markdown(most) => within(2 * most)
            .filter(|text| inline::mrkdwn(text).chars().count() <= most)
            .map(Value::from),
        Kind::Choice(choices) => {
            let choice = text()?.to_lowercase();
            choices.contains(&choice.as_str()).then(|| choice.into())
        }
        Kind::Address => text()
            .filter(|url| url.starts_with("https://") && spans::is_link(url))
            .map(Value::from),
        Kind::Number => as_number(value),
        Kind::Flag => (*value == true || *value == "true").then_some(true.into()),
        Kind::Texts => items()
            .map(|item| (!item.is_array()).then(|| item.clone()))
            .collect(),
        Kind::Numbers => items()
            .map(|item| as_number(item).or(item.is_null().then_some(Value::Null)))
            .collect(),
    }
}

/// What the registry cannot say: how many children, and how the parts agree.
fn whole(element: &Element) -> Result<(), Fault> {
    let (name, count) = (element.name.as_str(), element.children.len());
    let ensure = |holds: bool, rule: &str| match holds {
        true => Ok(()),
        false => Err(Fault::new(element.at, format!("`{name}` {rule}"))),
    };
    let are_distinct = || {
        let texts: HashSet<&String> = element.children.iter().map(|it| &it.text).collect();
        ensure(texts.len() == count, "has the same option twice")
    };
    match name {
        "Table" | "DataTable" | "DataVisualization" if is_unbound(element) => {
            ensure(false, UNBOUND)
        }
        "DataVisualization" => Chart::of(element).map(drop),
        "Table" => ensure(width(element) > 0, "needs a row with cells"),
        "DataTable" => ensure(count > 1, "needs a header and a row").and(ensure(
            (1..=MOST_COLUMNS).contains(&width(element)),
            "needs 1 to 20 columns",
        )),
        "Row" => ensure(
            count == 0 || !element.has("cells"),
            "has both `cells` and children",
        ),
        "Section" => {
            let has_words = element.all("Field").count() > 0 || !element.text.is_empty();
            ensure(has_words, "needs text or a field")
        }
        "Button" => ensure(
            !is_verdict(&element.text),
            "cannot approve or deny; calling a tool is what asks for approval",
        ),
        "Select" => {
            ensure((1..=100).contains(&count), "needs 1 to 100 options").and(are_distinct())
        }
        "Poll" => ensure((2..=10).contains(&count), "needs 2 to 10 options").and(are_distinct()),
        "Card" => ensure(count <= 3, "has room for three buttons"),
        "List" | "Actions" | "Carousel" | "Container" => ensure(count > 0, "is empty"),
        _ => Ok(()),
    }
}

/// Whether a button with this label could be taken for an approval's.
pub fn is_verdict(label: &str) -> bool {
    let mut words = label.split(|it: char| !it.is_alphabetic());
    let first = words.find(|word| !word.is_empty()).unwrap_or_default();
    VERDICTS.iter().any(|it| first.eq_ignore_ascii_case(it))
}

fn is_unbound(element: &Element) -> bool {
    element.has("from") && element.children.iter().all(|it| it.name == "AxisConfig")
}

fn width(table: &Element) -> usize {
    let width = |row: &Element| row.list("cells").len() + row.children.len();
    table.children.iter().map(width).max().unwrap_or(0)
}
