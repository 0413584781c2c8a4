//! Splits and cuts checked elements until each is within Slack's limits.

use serde_json::Value;

use super::tree::{Element, shown, trimmed};
use crate::render::piece::{self, MAX_WEIGHT};
use crate::render::spans::LEAF_WEIGHT;

const LONGEST_TEXT: usize = 3000;
const MOST_FIELDS: usize = 10;
const MOST_CONTROLS: usize = 25;
const MOST_CARDS: usize = 10;
const MOST_CONTAINED: usize = 10;
pub const MOST_DATA_ROWS: usize = 200;
const LONGEST_DATA_CELL: usize = 400;
const MOST_DATA_CHARACTERS: usize = 19_000;

/// Buttons and selects that stand alone are gathered into rows.
pub fn fitted(elements: Vec<Element>) -> Vec<Element> {
    let is_control = |element: &Element| matches!(element.name.as_str(), "Button" | "Select");
    let runs = elements.chunk_by(|a, b| is_control(a) && is_control(b));
    let gathered = runs.map(|run| match is_control(&run[0]) {
        true => Element::new("Actions").with_children(run.to_vec()),
        false => run[0].clone(),
    });
    gathered.flat_map(fit).collect()
}

fn fit(mut element: Element) -> Vec<Element> {
    match element.name.as_str() {
        "Section" | "Context" => prose(element),
        "Actions" => divided(element, MOST_CONTROLS),
        "Carousel" => divided(element, MOST_CARDS),
        "List" => list(element),
        "Table" => vec![rectangular(element)],
        "DataTable" => vec![data_table(rectangular(element))],
        "Container" => {
            element.children = fitted(element.children);
            vec![element]
        }
        _ => vec![element],
    }
}

/// The fields follow the last of the text. What has no room beside it goes below.
fn prose(element: Element) -> Vec<Element> {
    let texts = piece::split(&element.text, LONGEST_TEXT).map(str::trim);
    let texts = texts.filter(|text| !text.is_empty());
    let mut parts: Vec<Element> = texts.map(|it| element.shell().with_text(it)).collect();
    let shell = element.shell();
    let children = element.children.into_iter();
    let (fields, beside): (Vec<_>, Vec<_>) = children.partition(|it| it.name == "Field");
    let last = parts.pop().unwrap_or(shell).with_children(fields);
    parts.extend(divided(last, MOST_FIELDS));
    match beside.len() {
        0 | 1 => parts[0].children.extend(beside),
        _ => parts.extend(fitted(beside)),
    }
    parts
}

fn list(element: Element) -> Vec<Element> {
    let mut next = element.get("start").as_u64().unwrap_or(1).clamp(1, 100_000);
    let mut parts = divided(element, usize::MAX);
    for part in &mut parts {
        part.set("start", Some(next).filter(|start| *start > 1));
        next += part.children.len() as u64;
    }
    parts
}

/// Copies of it that share its children. The first keeps the text.
fn divided(mut element: Element, most: usize) -> Vec<Element> {
    let children = std::mem::take(&mut element.children);
    let (shell, mut used) = (element.shell(), weight(&element));
    let mut parts = Vec::new();
    for child in children {
        let is_heavy = !element.children.is_empty() && used + weight(&child) > MAX_WEIGHT;
        if is_heavy || element.children.len() == most {
            parts.push(std::mem::replace(&mut element, shell.clone()));
            used = 0;
        }
        used += weight(&child);
        element.children.push(child);
    }
    parts.push(element);
    parts
}

/// Whether a container that holds so many blocks, of this weight, is too full.
pub fn overfills(blocks: usize, weight: usize) -> bool {
    blocks > MOST_CONTAINED || weight > MAX_WEIGHT
}

/// About its share of a message's size.
pub fn weight(element: &Element) -> usize {
    let values = element.attributes.iter();
    let values = values.map(|attribute| piece::weight(&shown(&attribute.value)));
    let children = element.children.iter().map(weight);
    LEAF_WEIGHT + piece::weight(&element.text) + values.chain(children).sum::<usize>()
}

/// Each row as `cells`. Short rows are filled, unless the table is too wide to be shown as one.
fn rectangular(table: Element) -> Element {
    let cells = |row: &Element| match row.has("cells") {
        true => row.strings("cells"),
        false => row.children.iter().map(|it| it.text.clone()).collect(),
    };
    let mut rows: Vec<Vec<String>> = table.children.iter().map(cells).collect();
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let filled = match width > super::check::MOST_COLUMNS {
        true => 1,
        false => rows.len(),
    };
    for row in rows.iter_mut().take(filled) {
        row.resize(width, String::new());
    }
    let row = |cells: Vec<String>| Element::new("Row").with("cells", cells);
    table.with_children(rows.into_iter().map(row))
}

fn data_table(mut table: Element) -> Element {
    let (all, mut used) = (table.children.len() - 1, 0);
    for row in &mut table.children {
        let cells = row.strings("cells").into_iter();
        let cells: Value = cells.map(|it| trimmed(&it, LONGEST_DATA_CELL)).collect();
        row.set("cells", cells);
    }
    let fits = |row: &&Element| {
        let cells = row.strings("cells").into_iter();
        used += cells.map(|it| it.chars().count().max(1)).sum::<usize>();
        used <= MOST_DATA_CHARACTERS
    };
    let rows = table.children.iter().take(MOST_DATA_ROWS + 1);
    let kept = rows.take_while(fits).count() - 1;
    table.children.truncate(kept + 1);
    if kept < all {
        let note = format!("{} {}", table.string("remark"), cut_rows(kept, all));
        table.set("remark", note.trim());
    }
    table
}

pub fn cut_rows(kept: usize, all: usize) -> String {
    format!("Only the first {kept} of {all} rows are shown.")
}
