//! Reads YAML into nodes: duplicate keys are errors, and `<<` merges.
//!
//! serde_yaml tells a position only with an error, or by lending text from the file. So any other
//! node keeps its ordinal, and `locate` reads the file again and fails on purpose at that node.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, Visitor};

use super::node::{Field, Kind, Spot};
use super::{Diagnostic, Node, Problems, SourceFile};

/// What aliases may add to a file, counted in values and bytes of text.
const MAX_ALIAS_GROWTH: usize = 1_000_000;
const DEEPEST: usize = 1000;

/// Each problem costs a pass over its file, so a file of nothing but problems is cut short.
pub(super) const MAX_PROBLEMS: usize = 100;

pub fn parse_yaml(file: &Arc<SourceFile>, problems: &mut Problems) -> Option<Node> {
    if let Err(cause) = check_nesting(&file.text).and(super::check_density(&file.text, b",[{\n")) {
        problems.push(Diagnostic::in_file(&file.path, cause).help("split it, or nest less"));
        return None;
    }
    let reader = Reader::new(file, None);
    let result = reader.read();
    for (spot, message, help) in reader.faults.take().into_iter().take(MAX_PROBLEMS) {
        problems.push(spot.error(message).help(help));
    }
    result
        .map_err(|error| problems.push(syntax_error(file, &error)))
        .ok()
}

/// The parser's time grows with the square of the depth, before it applies a limit of its own.
fn check_nesting(text: &str) -> Result<(), String> {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' if depth == DEEPEST => {
                return Err(format!("it is past the limit of {DEEPEST} open brackets"));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn locate(spot: &Spot) -> (usize, usize) {
    if let Some(offset) = spot.offset {
        let before = spot.file.text.get(..offset).unwrap_or_default();
        let before = before.trim_suffix(['"', '\'']);
        return spot.file.position(before.len());
    }
    let error = Reader::new(&spot.file, Some(spot.ordinal)).read().err();
    let location = error.and_then(|error| error.location());
    location.map_or((1, 1), |found| (found.line(), found.column()))
}

fn syntax_error(file: &SourceFile, error: &serde_yaml::Error) -> Diagnostic {
    let (line, column) = error
        .location()
        .map_or((1, 1), |found| (found.line(), found.column()));
    let message = error.to_string();
    let message = message.replacen(&format!(" at line {line} column {column}"), "", 1);
    let text = file
        .text
        .lines()
        .nth(line.saturating_sub(1))
        .unwrap_or_default();
    let help = if message.contains("limit") {
        "use fewer aliases, or less nesting"
    } else if message.contains("more than one document") {
        "remove the second `---` line"
    } else if text.contains('\t') {
        "indent with spaces: YAML allows no tabs"
    } else if text.contains(['“', '”', '‘', '’', '\u{a0}']) {
        "this line has a curly quote or a no-break space; type it again"
    } else if text.contains("${") || text.contains("{{") || text.contains('*') {
        "put quotes round a value that holds `${`, `{{` or `*`"
    } else {
        "check the indentation, quotes and brackets here and on the line above"
    };
    Diagnostic::in_file(&file.path, message)
        .at(line, column)
        .help(help)
}

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    fail_at: Option<usize>,
    visited: Cell<usize>,
    room: Cell<usize>,
    faults: RefCell<Vec<(Spot, String, &'static str)>>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a Arc<SourceFile>, fail_at: Option<usize>) -> Self {
        Self {
            file,
            fail_at,
            visited: Cell::new(0),
            room: Cell::new(2 * file.text.len() + MAX_ALIAS_GROWTH),
            faults: RefCell::default(),
        }
    }

    fn read(&self) -> Result<Node, serde_yaml::Error> {
        self.deserialize(serde_yaml::Deserializer::from_str(&self.file.text))
    }

    fn enter<E: de::Error>(&self, text_bytes: usize) -> Result<Spot, E> {
        let ordinal = self.visited.replace(self.visited.get() + 1);
        if self.fail_at == Some(ordinal) {
            return Err(E::custom("found"));
        }
        // A node takes far more memory than a byte, so past the file's own size it counts for more.
        let cost = text_bytes
            + if ordinal > self.file.text.len() {
                10
            } else {
                1
            };
        let room = self.room.get().checked_sub(cost);
        self.room
            .set(room.ok_or_else(|| E::custom("aliases expand past the limit of 1 MB"))?);
        Ok(Spot {
            file: self.file.clone(),
            ordinal,
            offset: None,
        })
    }

    fn scalar<E: de::Error>(&self, kind: Kind) -> Result<Node, E> {
        let bytes = if let Kind::Text(text) = &kind {
            text.len()
        } else {
            0
        };
        let spot = self.enter(bytes)?;
        Ok(Node::new(spot, kind))
    }

    fn fault(&self, spot: &Spot, message: impl Into<String>, help: &'static str) {
        self.faults
            .borrow_mut()
            .push((spot.clone(), message.into(), help));
    }

    /// Adds the fields of a `<<` value that the mapping does not have already.
    fn merge(&self, fields: &mut IndexMap<String, Field>, merged: Node) {
        match merged.kind {
            Kind::List(sources) => sources
                .into_iter()
                .for_each(|source| self.merge(fields, source)),
            Kind::Map(inherited) => {
                for (key, field) in inherited {
                    fields.entry(key).or_insert(field);
                }
            }
            _ => self.fault(&merged.spot, "`<<` takes a mapping", "write `<<: *anchor`"),
        }
    }
}

impl<'de> DeserializeSeed<'de> for &Reader<'_> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &Reader<'_> {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a plain value (put quotes round one that starts with `!`)")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.scalar(Kind::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.scalar(Kind::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        self.scalar(Kind::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        self.scalar(Kind::Number(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        self.scalar(Kind::Number(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        let number = serde_json::Number::from_f64(value);
        self.scalar(number.map_or_else(|| Kind::Text(value.to_string()), Kind::Number))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Node, E> {
        self.scalar(Kind::Text(value.to_owned()))
    }

    fn visit_borrowed_str<E: de::Error>(self, value: &'de str) -> Result<Node, E> {
        let mut node = self.visit_str(value)?;
        let lent = self.file.text.substr_range(value);
        node.spot.offset = lent.filter(|it| !it.is_empty()).map(|it| it.start);
        Ok(node)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let spot = self.enter(0)?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self)? {
            items.push(item);
        }
        let kind = Kind::List(items);
        Ok(Node::new(spot, kind))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let spot = self.enter(0)?;
        let mut fields = IndexMap::new();
        while let Some((key, value)) = access.next_entry_seed(self, self)? {
            let name = match key.kind {
                Kind::Text(text) => text,
                Kind::Number(number) => number.to_string(),
                Kind::Bool(flag) => flag.to_string(),
                _ => {
                    self.fault(
                        &key.spot,
                        "a key must be text",
                        "put quotes round the value",
                    );
                    continue;
                }
            };
            if fields.contains_key(&name) {
                let help = "keep one of the two, or join their contents";
                self.fault(&key.spot, format!("duplicate key `{name}`"), help);
                continue;
            }
            fields.insert(
                name,
                Field {
                    key: key.spot,
                    value,
                },
            );
        }
        if let Some(merged) = fields.shift_remove("<<") {
            self.merge(&mut fields, merged.value);
        }
        let kind = Kind::Map(fields);
        Ok(Node::new(spot, kind))
    }
}
