//! Charts and tables.

use pulldown_cmark::Alignment;
use serde_json::{Value, json};

use super::{Builder, note, piece, put};
use crate::render::draw::Picture;
use crate::render::markup::chart::{Chart, Series};
use crate::render::markup::tree::{Element, figure, number};
use crate::render::piece::Piece;
use crate::render::spans::Span;
use crate::render::table::Table;

/// More than a picture has room to tell apart.
const MOST_DRAWN_POINTS: usize = 500;

impl Builder<'_> {
    pub(super) fn chart(&mut self, element: &Element) -> Vec<Value> {
        let chart = Chart::of(element).unwrap_or_default();
        if chart.needs_drawing() {
            let dense = chart.clone().reduced(MOST_DRAWN_POINTS);
            let notes = note(&dense.notes.join(" "));
            if let Some(image) = self.drawn(Picture::plot(dense)) {
                return [image].into_iter().chain(notes).collect();
            }
        }
        let chart = chart.native();
        let block =
            json!({"type": "data_visualization", "title": chart.title, "chart": native(&chart)});
        let notes = note(&chart.notes.join(" "));
        [block].into_iter().chain(notes).collect()
    }
}

fn native(chart: &Chart) -> Value {
    let points = |series: &Series| -> Vec<Value> {
        let point = |(label, value): (&String, &Option<f64>)| json!({"label": label, "value": number(value.unwrap_or(0.0))});
        chart
            .categories
            .iter()
            .zip(&series.values)
            .map(point)
            .collect()
    };
    if chart.kind == "pie" {
        return json!({"type": "pie", "segments": points(&chart.series[0])});
    }
    let series = |series: &Series| json!({"name": series.name, "data": points(series)});
    let series: Vec<Value> = chart.series.iter().map(series).collect();
    let mut axes = json!({"categories": chart.categories});
    put(&mut axes, "x_label", &chart.x_label, |text| text.into());
    put(&mut axes, "y_label", &chart.y_label, |text| text.into());
    json!({"type": chart.kind, "series": series, "axis_config": axes})
}

fn rows(element: &Element) -> Vec<Vec<String>> {
    let rows = element.children.iter();
    rows.map(|row| row.strings("cells")).collect()
}

/// Numbers go to the right.
pub fn table(element: &Element) -> Vec<Piece> {
    let rows = rows(element);
    let alignment = |column: usize| {
        let cells = rows.iter().skip(1).map_while(|row| row.get(column));
        let mut cells = cells.filter(|cell| !cell.trim().is_empty()).peekable();
        match cells.peek().is_some() && cells.all(|cell| figure(cell).is_some()) {
            true => Alignment::Right,
            false => Alignment::Left,
        }
    };
    let alignments: Vec<Alignment> = (0..rows[0].len()).map(alignment).collect();
    let mut table = Table::new(&alignments);
    for row in &rows {
        table.start_row();
        for text in row {
            let span = (!text.trim().is_empty()).then(|| Span::new(text));
            table.push_cell(span.into_iter().collect());
        }
    }
    let (mut pieces, remark) = (table.pieces(), element.notes());
    if let Some(block) = note(&remark) {
        let weight = remark.len();
        pieces.push(piece(vec![block], remark.clone(), remark, weight));
    }
    pieces
}

pub fn data_table(element: &Element) -> Value {
    let cell = |text: &String, may_be_number: bool| match figure(text).filter(|_| may_be_number) {
        Some(value) => json!({"type": "raw_number", "value": number(value), "text": text}),
        None if text.trim().is_empty() => json!({"type": "raw_text", "text": " "}),
        None => json!({"type": "raw_text", "text": text}),
    };
    let row = |(position, cells): (usize, &Vec<String>)| -> Value {
        cells.iter().map(|text| cell(text, position > 0)).collect()
    };
    let rows: Vec<Value> = rows(element).iter().enumerate().map(row).collect();
    let caption = element.string("caption");
    let mut table = json!({"type": "data_table", "caption": caption, "rows": rows});
    if let Some(size) = element.get("pageSize").as_f64() {
        table["page_size"] = (size as u64).clamp(1, 100).into();
    }
    table
}
