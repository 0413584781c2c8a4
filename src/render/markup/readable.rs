//! The same tree as Markdown: for a terminal, for GitHub, and for when blocks cannot be had.

use super::chart::{Chart, MOST_POINTS, Series};
use super::registry;
use super::tree::{Element, number, shown};
use crate::render::text::markdown_text;

const SPARKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const SPARKLINE: usize = 30;
const BAR: usize = 20;
/// A longer cell sticks out, and does not widen its whole column.
const WIDEST_COLUMN: usize = 40;

/// Of an element that has been checked and fitted.
pub fn markdown(element: &Element) -> String {
    let text = element.text.clone();
    let string = |name| plain(element.string(name));
    let bold = |name| format!("**{}**", string(name));
    let each = |show: &dyn Fn(&Element) -> String, between: &str| {
        let shown: Vec<String> = element.children.iter().map(show).collect();
        shown.join(between)
    };
    let bullet = |child: &Element| format!("- {}", markdown(child).replace('\n', "\n  "));
    let parts = match element.name.as_str() {
        "Header" => vec![format!("## {}", plain(&text))],
        "Divider" => vec!["---".to_owned()],
        "Field" if element.has("label") => vec![format!("{}: {text}", bold("label"))],
        "List" if element.has("ordered") => {
            let numbers = element.get("start").as_u64().unwrap_or(1)..;
            let items = numbers.zip(&element.children);
            let item = |(number, item): (u64, &Element)| {
                format!("{number}. {}", item.text.replace('\n', "\n    "))
            };
            vec![items.map(item).collect::<Vec<_>>().join("\n")]
        }
        "Image" => vec![
            string("title"),
            link(element.string("alt"), element.string("src")),
        ],
        "Button" if element.has("say") => vec![format!("You can ask: {}", string("say"))],
        "Button" => vec![format!("You can ask: {}", plain(&text))],
        "Option" => vec![plain(&text)],
        "Select" => vec![string("placeholder"), each(&bullet, "\n")],
        "Poll" => vec![bold("question"), each(&bullet, "\n")],
        "Table" => vec![rows(element), plain(&element.notes())],
        "DataTable" => vec![bold("caption"), rows(element), plain(&element.notes())],
        "DataVisualization" => {
            let chart = Chart::of(element).unwrap_or_default();
            let title = match chart.y_label.as_str() {
                "" => bold("title"),
                unit => format!("{} ({})", bold("title"), plain(unit)),
            };
            vec![title, numbers(chart), plain(&element.notes())]
        }
        "Card" => {
            let image = element.get("image").as_str().map(|url| link("Image", url));
            let image = image.unwrap_or_default();
            vec![
                bold("title"),
                string("subtitle"),
                image,
                text,
                each(&bullet, "\n"),
            ]
        }
        "Container" => vec![bold("title"), each(&markdown, "\n\n")],
        "Carousel" => vec![each(&markdown, "\n\n")],
        _ => vec![text, each(&bullet, "\n")],
    };
    paragraphs(parts)
}

/// Every word of an element that could not be checked, as a list.
pub fn salvaged(element: &Element) -> String {
    fn add(element: &Element, margin: &str, lines: &mut Vec<String>) {
        let attributes = element.attributes.iter();
        let mut words: Vec<String> = attributes
            .map(|it| format!("{}: {}", it.name, plain(&shown(&it.value))))
            .collect();
        words.extend(Some(element.text.replace('\n', " ")).filter(|it| !it.is_empty()));
        // An unknown name may be the first word of a sentence.
        if words.is_empty() || registry::find(&element.name).is_none() {
            words.insert(0, element.name.clone());
        }
        lines.push(format!("{margin}- {}", words.join(" · ")));
        for child in &element.children {
            add(child, &format!("{margin}  "), lines);
        }
    }
    let mut lines = Vec::new();
    add(element, "", &mut lines);
    lines.join("\n")
}

pub fn link(label: &str, url: &str) -> String {
    let label = label.replace(['[', ']', '\n'], " ");
    let url = url.replace('(', "%28").replace(')', "%29");
    format!("[{label}]({})", url.replace('|', "%7C"))
}

pub fn paragraphs(mut parts: Vec<String>) -> String {
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn plain(text: &str) -> String {
    markdown_text(&text.replace(['\n', '\r'], " "))
}

fn rows(element: &Element) -> String {
    let rows = element.children.iter().map(|row| row.strings("cells"));
    table(rows.collect())
}

fn numbers(chart: Chart) -> String {
    if chart.categories.len() > MOST_POINTS && chart.needs_drawing() {
        return trends(chart);
    }
    let mut header = vec![chart.x_label.clone()];
    header.extend(chart.series.iter().map(|series| series.name.clone()));
    let mut rows = vec![header];
    for (position, category) in chart.categories.iter().enumerate() {
        let values = chart.series.iter().map(|it| figure(it.values[position]));
        rows.push([category.clone()].into_iter().chain(values).collect());
    }
    if let [only] = chart.series.as_slice() {
        let peak = only.known().fold(f64::MIN_POSITIVE, f64::max);
        let bar = |value: &Option<f64>| {
            "█".repeat((value.unwrap_or(0.0) / peak * BAR as f64).round() as usize)
        };
        let bars = [String::new()]
            .into_iter()
            .chain(only.values.iter().map(bar));
        rows.iter_mut()
            .zip(bars)
            .for_each(|(row, bar)| row.push(bar));
    }
    table(rows)
}

/// One line for each series.
fn trends(chart: Chart) -> String {
    let last = chart.categories.len() - 1;
    let span = format!("{} to {}", chart.categories[0], chart.categories[last]);
    let header = ["", "min", "max", "last", &span];
    let mut rows = vec![header.map(str::to_owned).to_vec()];
    for series in &chart.series {
        let (low, high) = (
            series.known().reduce(f64::min),
            series.known().reduce(f64::max),
        );
        let alone = Chart {
            kind: chart.kind.clone(),
            categories: vec![String::new(); last + 1],
            series: vec![series.clone()],
            ..Chart::default()
        };
        let line = sparkline(&alone.reduced(SPARKLINE).series[0]);
        let figures = [low, high, series.values[last]].map(figure);
        let cells = [series.name.clone()].into_iter().chain(figures);
        rows.push(cells.chain([line]).collect());
    }
    table(rows)
}

fn sparkline(series: &Series) -> String {
    let low = series.known().fold(0.0, f64::min);
    let range = series.known().fold(low, f64::max) - low;
    let spark = |value: &Option<f64>| match value {
        Some(value) => SPARKS[(((value - low) / range * 7.0).round() as usize).min(7)],
        None => '·',
    };
    series.values.iter().map(spark).collect()
}

fn figure(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| number(value).to_string())
}

/// Its columns line up, so that it also reads well unrendered.
fn table(mut rows: Vec<Vec<String>>) -> String {
    let mut widths = vec![3; rows.first().map_or(0, Vec::len)];
    for row in &mut rows {
        for (cell, width) in row.iter_mut().zip(&mut widths) {
            *cell = plain(cell).replace('|', "\\|");
            *width = cell.chars().count().clamp(*width, WIDEST_COLUMN);
        }
    }
    let rule = widths.iter().map(|width| "-".repeat(*width)).collect();
    rows.insert(rows.len().min(1), rule);
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths);
        let cells = cells.map(|(cell, width)| format!(" {cell:width$} |"));
        format!("|{}", cells.collect::<String>())
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
