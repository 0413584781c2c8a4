//! What a tool's template has beyond minijinja's own filters.

use jiff::Timestamp;
use minijinja::value::{Serde, ValueKind};
use minijinja::{Environment, Error, ErrorKind, Output, State, Value};
use serde_json::Value as Json;

use super::metrics;
use crate::tools::compact::{self, LogLine};
use crate::tools::moment::unix_seconds;

/// An error of this kind is worded for the model, and reaches it as it is.
pub const REFUSAL: ErrorKind = ErrorKind::EvalBlock;

pub fn add_to(environment: &mut Environment<'_>) {
    environment.add_filter("compact", |it: &Value| {
        json(it).map(|it| compact::compact(&it))
    });
    environment.add_filter("table", table);
    environment.add_filter("series", metrics::series);
    environment.add_filter("samples", metrics::samples);
    environment.add_filter("streams", metrics::streams);
    environment.add_filter("pluck", pluck);
    environment.add_filter("containing", containing);
    environment.add_filter("largest_first", largest_first);
    environment.add_filter("fromjson", from_json);
    environment.add_filter("findall", find_all);
    environment.add_filter("fold", fold);
    environment.add_filter("cut", |text: &str, most: usize| compact::cut(text, most));
    environment.add_filter("number", |it: &Value| {
        Ok(compact::number(figure(&json(it)?)?))
    });
    environment.add_filter("quote", |text: &str| Json::from(text).to_string());
    environment.add_filter("any_of", any_of);
    environment.add_filter("seconds", seconds);
    environment.add_filter("unix", unix);
    environment.add_filter("rfc3339", compact::time);
    environment.add_function("fail", |message: String| Err::<Value, _>(refusal(message)));
}

/// Prints `true` and JSON where minijinja would print Python, and nothing for `none`.
pub fn print(output: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    match value.kind() {
        ValueKind::String | ValueKind::Number | ValueKind::Undefined => {
            minijinja::escape_formatter(output, state, value)
        }
        _ => Ok(output.write_str(&compact::plain(&json(value)?))?),
    }
}

pub fn print_something(output: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    match value.is_none() || value.as_str() == Some("") {
        true => Err(refusal(
            "Wrong arguments: a value in the address is empty.".to_owned(),
        )),
        false => print(output, state, value),
    }
}

pub fn refusal(message: String) -> Error {
    Error::new(REFUSAL, message)
}

pub fn json(value: &Value) -> Result<Json, Error> {
    serde_json::to_value(defined(value)?).map_err(|error| invalid(error.to_string()))
}

/// A misspelt field must not pass for an empty result.
pub fn defined(value: &Value) -> Result<&Value, Error> {
    match value.is_undefined() {
        true => Err(ErrorKind::UndefinedError.into()),
        false => Ok(value),
    }
}

pub fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, message)
}

pub fn list(value: &Value) -> Result<Vec<Json>, Error> {
    match json(value)? {
        Json::Array(items) => Ok(items),
        Json::Null => Ok(Vec::new()),
        _ => Err(invalid(format!("expected a list, found {}", value.kind()))),
    }
}

/// `columns` picks fields by their dotted paths: a list of them, or a mapping from headings.
/// Where the rows are lists, it names their places.
fn table(rows: &Value, columns: Option<&Value>) -> Result<String, Error> {
    let rows = list(rows)?;
    let columns: Vec<(String, Json)> = match columns.map(json).transpose()? {
        Some(Json::Object(named)) => named.into_iter().collect(),
        Some(Json::Array(paths)) => paths
            .into_iter()
            .map(|it| (compact::plain(&it), it))
            .collect(),
        Some(_) => {
            return Err(invalid(
                "the columns must be a list or a mapping".to_owned(),
            ));
        }
        None => return Ok(compact::table(&rows)),
    };
    let pick = |row: &Json| -> Json {
        let cells = columns
            .iter()
            .enumerate()
            .filter_map(|(place, (heading, path))| {
                let cell = row.get(place).or_else(|| field(row, path.as_str()?))?;
                Some((heading.clone(), cell.clone()))
            });
        cells.collect()
    };
    let picked: Vec<Json> = rows.iter().map(pick).collect();
    if !rows.is_empty() && picked.iter().all(|row| *row == serde_json::json!({})) {
        return Ok(format!("{} rows, none with these fields", rows.len()));
    }
    Ok(compact::table(&picked))
}

fn field<'a>(row: &'a Json, path: &str) -> Option<&'a Json> {
    row.get(path)
        .or_else(|| row.pointer(&format!("/{}", path.replace('.', "/"))))
}

/// Each row's field at a dotted path, or `none`.
fn pluck(rows: &Value, path: &str) -> Result<Value, Error> {
    let rows = list(rows)?;
    Ok(Serde(Vec::from_iter(rows.iter().map(|row| field(row, path)))).into())
}

/// The items that hold a text, in any case.
fn containing(items: &Value, part: Option<&str>) -> Result<Value, Error> {
    let (mut items, part) = (list(items)?, part.unwrap_or_default().to_lowercase());
    items.retain(|item| compact::plain(item).to_lowercase().contains(&part));
    Ok(Serde(items).into())
}

/// Sorts by a figure, though it be written as text.
fn largest_first(rows: &Value, path: &str) -> Result<Value, Error> {
    let size = |row: &Json| {
        field(row, path)
            .and_then(|it| figure(it).ok())
            .unwrap_or(f64::MIN)
    };
    let mut rows = list(rows)?;
    rows.sort_by(|left, right| size(right).total_cmp(&size(left)));
    Ok(Serde(rows).into())
}

fn from_json(text: &str) -> Result<Value, Error> {
    serde_json::from_str(text).map_err(|error| refusal(format!("This is not JSON: {error}.")))
}

/// A quoted regular expression for exactly these names, or for any if there are none.
fn any_of(names: &Value) -> Result<String, Error> {
    let names = list(names)?;
    let each = Vec::from_iter(names.iter().map(|it| regex::escape(&compact::plain(it))));
    let pattern = if each.is_empty() {
        ".+".to_owned()
    } else {
        each.join("|")
    };
    Ok(Json::from(pattern).to_string())
}

pub fn figure(value: &Json) -> Result<f64, Error> {
    let parsed = || value.as_str()?.parse().ok();
    let figure = value.as_f64().or_else(parsed);
    figure.ok_or_else(|| invalid(format!("{value} is not a number")))
}

/// Each match: all of it, its one group, or a list of its groups.
fn find_all(text: &str, pattern: &str) -> Result<Vec<Value>, Error> {
    let pattern = regex::Regex::new(pattern).map_err(|error| invalid(error.to_string()))?;
    let shown = |found: regex::Captures<'_>| {
        let parts = found
            .iter()
            .map(|part| Value::from(part.map_or("", |part| part.as_str())));
        match found.len() {
            1 | 2 => parts.last().unwrap_or_default(),
            _ => parts.skip(1).collect(),
        }
    };
    Ok(pattern.captures_iter(text).map(shown).collect())
}

/// Takes text, a list of lines, or a list of `[time, line]`.
fn fold(lines: &Value) -> Result<String, Error> {
    let items = match lines.as_str() {
        Some(text) => text.lines().map(Json::from).collect(),
        None => list(lines)?,
    };
    let line = |item: &Json| match item.as_array().map(Vec::as_slice) {
        Some([time, text, ..]) => LogLine {
            time: compact::plain(time),
            text: compact::plain(text),
        },
        _ => LogLine {
            time: String::new(),
            text: compact::plain(item),
        },
    };
    Ok(compact::fold(&items.iter().map(line).collect::<Vec<_>>()))
}

fn seconds(length: &str) -> Result<u64, Error> {
    let parsed = humantime::parse_duration(length).map(|it| it.as_secs());
    parsed.ok().filter(|seconds| *seconds > 0).ok_or_else(|| {
        refusal(format!(
            "`{length}` is not a length of time. Write one like 15m, 6h or 2d."
        ))
    })
}

fn unix(state: &State, moment: &str) -> Result<i64, Error> {
    let now = state.lookup("now").and_then(|now| now.as_i64());
    let now = now.unwrap_or_else(|| Timestamp::now().as_second());
    unix_seconds(moment, now).map_err(refusal)
}
