//! Fills charts and tables from tool results.
//!
//! A bound element keeps its `from` beside its data, so the same text can be shown anywhere and
//! filled again later.

use std::collections::HashSet;
use std::str::FromStr;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use jiff::civil::DateTime;
use serde_json::Value;

use super::chart::{Chart, Series};
use super::fit::{MOST_DATA_ROWS, cut_rows};
use super::tree::{Element, cell, figure, number, trimmed};

const MOST_TABLE_BYTES: usize = 40_000;
const MOST_BOUND_POINTS: usize = 500;
const MOST_READ_SERIES: usize = 500;
/// Series times categories, before any are dropped.
const MOST_READ_CELLS: usize = 500_000;
const LONGEST_CELL: usize = 400;
const LONGEST_BOUND_LABEL: usize = 100;
const GAPS: [&str; 7] = ["", "-", "null", "NaN", "inf", "+Inf", "-Inf"];

/// One table of a tool's result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    pub columns: Vec<String>,
    /// Each has a cell for every column.
    pub rows: Vec<Vec<String>>,
    /// What the tool said of it, such as that it is cut short.
    pub notes: Vec<String>,
    /// The same as `time`, `series` and `value`, where each row sums up a time series.
    pub points: Option<Box<Grid>>,
}

/// Leaves it as it was before it was bound.
pub fn unbind(element: &mut Element) {
    element.set("remark", Value::Null);
    element.children.retain_mut(|child| {
        child.set("categories", Value::Null);
        child.name == "AxisConfig" && !child.attributes.is_empty()
    });
}

/// Takes the first of `grids` that has the columns which it names.
pub fn bind(element: &mut Element, grids: &[Grid]) -> Result<(), String> {
    let mut first_error = None;
    for grid in grids.iter().filter(|grid| !grid.rows.is_empty()) {
        let filled = match element.name.as_str() {
            "DataVisualization" => chart(element, grid),
            _ => table(element, grid),
        };
        match filled {
            Ok(notes) => {
                element.set("remark", [&grid.notes[..], &notes].concat().join(" "));
                return Ok(());
            }
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or("it holds no table".to_owned()))
}

fn table(element: &mut Element, grid: &Grid) -> Result<Vec<String>, String> {
    let mut columns = grid.named(element, "columns")?;
    if columns.is_empty() {
        columns.extend(0..grid.columns.len());
    }
    let mut used = 0;
    let rows = [&grid.columns].into_iter().chain(&grid.rows);
    let rows = rows.take(MOST_DATA_ROWS + 1).map_while(|row| {
        let texts = columns.iter().map(|at| trimmed(&row[*at], LONGEST_CELL));
        let cells: Value = texts.map(|text| cell(&text)).collect();
        used += cells.to_string().len();
        (used <= MOST_TABLE_BYTES).then(|| Element::new("Row").with("cells", cells))
    });
    element.children = rows.collect();
    let (kept, all) = (element.children.len().saturating_sub(1), grid.rows.len());
    Ok(Vec::from_iter((kept < all).then(|| cut_rows(kept, all))))
}

fn chart(element: &mut Element, grid: &Grid) -> Result<Vec<String>, String> {
    let mut chart = match &grid.points {
        Some(points) if !element.has("y") => Chart {
            notes: points.notes.clone(),
            ..points.pivoted(&[0], 1, 2)?
        },
        _ => grid.plotted(element)?,
    };
    chart.kind = element.string("type").to_owned();
    in_order_of_time(&mut chart);
    let mut chart = chart.reduced(MOST_BOUND_POINTS);
    for label in &mut chart.categories {
        *label = trimmed(label, LONGEST_BOUND_LABEL);
    }
    let axes = element.all("AxisConfig").last().cloned();
    let axes = axes.unwrap_or_else(|| Element::new("AxisConfig"));
    let mut axes = axes.with("categories", chart.categories);
    if !axes.has("xLabel") {
        axes.set("xLabel", chart.x_label);
    }
    let series = |Series { name, values }: Series| {
        let values = values.into_iter().map(|it| it.map_or(Value::Null, number));
        let name = if name.trim().is_empty() { "-" } else { &name };
        let named = Element::new("Series").with("name", trimmed(name, LONGEST_BOUND_LABEL));
        named.with("values", values.collect::<Value>())
    };
    let children: Vec<Element> = chart.series.into_iter().map(series).chain([axes]).collect();
    Chart::of(&element.shell().with_children(children.clone())).map_err(|it| it.message)?;
    element.children = children;
    Ok(chart.notes)
}

/// If the categories are all times, sorts and shortens them.
fn in_order_of_time(chart: &mut Chart) {
    let Some(times) = sort_as::<Timestamp>(chart) else {
        // A date, or a time with no zone, is shown as it was written.
        sort_as::<DateTime>(chart);
        return;
    };
    let (first, last) = (times[0], times[times.len() - 1]);
    let is_one_day = first.duration_until(last).as_hours() < 24;
    let formats = ["%H:%M", "%H:%M:%S", "%b %d", "%b %d %H:%M", "%F %T"];
    for format in formats.iter().skip(if is_one_day { 0 } else { 2 }) {
        let label = |time: &Timestamp| time.strftime(format).to_string();
        chart.categories = times.iter().map(label).collect();
        if are_distinct(&chart.categories) {
            break;
        }
    }
    chart.x_label = "Time (UTC)".to_owned();
}

/// Nothing, and no change, unless every category can be read as one.
fn sort_as<Key: FromStr + Ord + Copy>(chart: &mut Chart) -> Option<Vec<Key>> {
    let keys = chart.categories.iter().map(|label| label.parse().ok());
    let keys: Vec<Key> = keys.collect::<Option<_>>()?;
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by_key(|at| keys[*at]);
    for series in &mut chart.series {
        series.values = order.iter().map(|at| series.values[*at]).collect();
    }
    chart.categories = Vec::from_iter(order.iter().map(|at| chart.categories[*at].clone()));
    Some(order.iter().map(|at| keys[*at]).collect())
}

fn are_distinct(labels: &[String]) -> bool {
    labels.iter().collect::<HashSet<_>>().len() == labels.len()
}

impl Grid {
    /// The columns that an attribute names.
    fn named(&self, element: &Element, attribute: &str) -> Result<Vec<usize>, String> {
        let mut names = element.strings(attribute);
        names.extend(element.get(attribute).as_str().map(str::to_owned));
        let position = |name: &String| {
            let mut columns = self.columns.iter();
            let position = columns.position(|known| known.eq_ignore_ascii_case(name));
            let known = || trimmed(&self.columns.join(", "), 500);
            position.ok_or_else(|| format!("it has no column `{name}`, only {}", known()))
        };
        names.iter().map(position).collect()
    }

    fn plotted(&self, element: &Element) -> Result<Chart, String> {
        let (mut x, mut y) = (self.named(element, "x")?, self.named(element, "y")?);
        let by = self.named(element, "by")?;
        if y.is_empty() {
            y.extend((1..self.columns.len()).filter(|at| self.is_numeric(*at)));
            y.retain(|at| !x.contains(at) && !by.contains(at));
        }
        let first = *y.first().ok_or("it has no column of numbers")?;
        if x.is_empty() {
            x = self.labelling(&[&y[..], &by].concat(), by.is_empty());
        }
        match (by.first(), y.len()) {
            (Some(by), 1) => return self.pivoted(&x, *by, first),
            (Some(_), _) => return Err("with `by`, `y` has to name one column".to_owned()),
            (None, _) => {}
        }
        let series = |column: &usize| {
            let values = self.rows.iter().map(|row| self.value(row, *column));
            Ok(Series {
                name: self.columns[*column].clone(),
                values: values.collect::<Result<_, String>>()?,
            })
        };
        Ok(Chart {
            categories: self.labels(&x),
            series: y.iter().map(series).collect::<Result<_, String>>()?,
            ..Chart::default()
        })
    }

    /// The words before the first of the `taken` columns, and as many numbers as tell the rows apart.
    fn labelling(&self, taken: &[usize], has_one_row_each: bool) -> Vec<usize> {
        let before = (0..taken[0].max(1)).filter(|at| !taken.contains(at));
        let varies = |at: &usize| self.rows.iter().any(|row| row[*at] != self.rows[0][*at]);
        let is_any_varied = before.clone().any(|at| varies(&at) && !self.is_numeric(at));
        let useful = before.filter(|at| !is_any_varied || varies(at));
        let (numbers, mut chosen): (Vec<_>, Vec<_>) = useful.partition(|at| self.is_numeric(*at));
        for column in numbers.into_iter().take(4) {
            if chosen.is_empty() || (has_one_row_each && !are_distinct(&self.labels(&chosen))) {
                chosen.push(column);
            }
        }
        chosen
    }

    /// One series for each value of the column `by`.
    fn pivoted(&self, x: &[usize], by: usize, y: usize) -> Result<Chart, String> {
        let labels = self.labels(x);
        let categories: IndexSet<&String> = labels.iter().collect();
        let mut all: IndexMap<&String, Vec<Option<f64>>> = IndexMap::new();
        for (row, label) in self.rows.iter().zip(&labels) {
            if all.len() > MOST_READ_SERIES {
                return Err(format!("it has over {MOST_READ_SERIES} series"));
            }
            if all.len() * categories.len() > MOST_READ_CELLS {
                return Err(format!(
                    "it has over {MOST_READ_CELLS} points, gaps included"
                ));
            }
            let values = all.entry(&row[by]);
            let values = values.or_insert_with(|| vec![None; categories.len()]);
            let value = &mut values[categories.get_index_of(label).unwrap_or_default()];
            if std::mem::replace(value, self.value(row, y)?).is_some() {
                return Err(format!("`{}` has two rows for `{label}`", row[by]));
            }
        }
        let series = |(name, values): (&String, _)| Series {
            name: name.clone(),
            values,
        };
        Ok(Chart {
            categories: categories.into_iter().cloned().collect(),
            series: all.into_iter().map(series).collect(),
            ..Chart::default()
        })
    }

    fn labels(&self, columns: &[usize]) -> Vec<String> {
        let label = |row: &Vec<String>| {
            let cells: Vec<&str> = columns.iter().map(|at| row[*at].as_str()).collect();
            cells.join(" ").trim().to_owned()
        };
        self.rows.iter().map(label).collect()
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().all(|row| self.value(row, column).is_ok())
            && self.rows.iter().any(|row| figure(&row[column]).is_some())
    }

    fn value(&self, row: &[String], column: usize) -> Result<Option<f64>, String> {
        let (text, name) = (row[column].as_str(), &self.columns[column]);
        match figure(text) {
            None if !GAPS.contains(&text) => Err(format!(
                "`{}` in the column `{name}` is not a number",
                trimmed(text, 40)
            )),
            value => Ok(value),
        }
    }
}
