//! The registry in words, for people and for the model.

use super::registry::{self, COMPONENTS, Component, Kind, Rule};

/// Every component in one Markdown table.
pub fn manual() -> String {
    let mut table = "| Component | Is | Attributes | Holds |\n|---|---|---|---|\n".to_owned();
    for component in COMPONENTS {
        let Component { name, summary, .. } = component;
        let (attributes, contents) = (attributes(component), contents(component));
        table += &format!("| `{name}` | {summary} | {attributes} | {contents} |\n");
    }
    table
}

/// The example of each component that stands alone, by name, as a fence.
pub fn examples() -> impl Iterator<Item = (&'static str, String)> {
    let blocks = COMPONENTS.iter().filter(|it| it.stands_alone);
    blocks.map(|it| (it.name, format!("```pug\n{}\n```", it.example)))
}

/// One component and its parts.
pub fn describe(name: &str) -> Option<String> {
    let mut family = vec![registry::find(name)?];
    let mut lines = Vec::new();
    while let Some(component) = family.get(lines.len()).copied() {
        let Component { name, summary, .. } = component;
        let mut line = format!("{name}: {summary}");
        let (attributes, contents) = (attributes(component), contents(component));
        for (heading, list) in [("Attributes", attributes), ("Holds", contents)] {
            if !list.is_empty() {
                line += &format!(" {heading}: {list}.");
            }
        }
        lines.push(line);
        let children = component.children.iter().copied();
        let children = children.filter_map(registry::find);
        family.extend(children.filter(|child| !child.stands_alone));
    }
    let example = examples().find(|(known, _)| *known == name);
    lines.extend(example.map(|(_, example)| example));
    Some(lines.join("\n"))
}

fn attributes(component: &Component) -> String {
    let one = |rule: &Rule| format!("`{}` ({})", rule.name, terms(rule));
    let all: Vec<String> = component.attributes.iter().map(one).collect();
    all.join(", ")
}

fn contents(component: &Component) -> String {
    let text = component.text.iter();
    let text = text.map(|rule| format!("text ({})", terms(rule)));
    let children = component.children.iter().map(|name| format!("`{name}`"));
    text.chain(children).collect::<Vec<_>>().join(", ")
}

fn terms(rule: &Rule) -> String {
    match rule.is_required {
        true => format!("required; {}", rule.kind.description()),
        false => rule.kind.description(),
    }
}

impl Kind {
    pub(super) fn description(self) -> String {
        match self {
            Self::Label(most) | Self::Exact(most) => format!("up to {most} characters"),
            Self::Markdown(most) => format!("up to {most} characters of Markdown"),
            Self::Prose => "Markdown".to_owned(),
            Self::Choice(choices) => format!("one of {}", choices.join(", ")),
            Self::Address => "an https address".to_owned(),
            Self::Number => "a number".to_owned(),
            Self::Flag => "a flag".to_owned(),
            Self::Texts => "a list".to_owned(),
            Self::Numbers => "a list of numbers".to_owned(),
        }
    }
}
