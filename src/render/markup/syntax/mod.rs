//! The two spellings. They share one scanner, and nothing in either is ever evaluated.

mod entities;
mod jsx;
mod print;
mod pug;
mod scanner;

use std::ops::Range;

pub use entities::encoded;
pub use print::print;

use super::registry;
use super::tree::{Element, Fault};
use scanner::Scanner;

pub const MOST_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Jsx,
    Pug,
}

impl Spelling {
    /// Of a fence's label, whose first word counts.
    pub fn named(label: &str) -> Option<Self> {
        let language = label.split_whitespace().next()?;
        [Self::Jsx, Self::Pug]
            .into_iter()
            .find(|spelling| spelling.name().eq_ignore_ascii_case(language))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Jsx => "jsx",
            Self::Pug => "pug",
        }
    }

    /// The spelling of markup that has no label.
    pub fn of(markup: &str) -> Self {
        match markup.trim_start().starts_with(['<', '{']) {
            true => Self::Jsx,
            false => Self::Pug,
        }
    }

    /// Whether its first element is a component that can stand alone.
    pub fn is_markup(self, code: &str) -> bool {
        let mut scanner = Scanner::new(code, 0);
        let root = match self {
            Self::Jsx => jsx::root(&mut scanner),
            Self::Pug => pug::root(&mut scanner),
        };
        registry::find(root).is_some_and(|component| component.stands_alone)
    }

    pub fn parse(self, document: &str, body: Range<usize>) -> Result<Vec<Element>, Fault> {
        if body.len() > MOST_BYTES {
            return Err(Fault::new(body.start, "a fence holds at most 256 KiB"));
        }
        let mut scanner = Scanner::new(document.get(..body.end).unwrap_or_default(), body.start);
        match self {
            Self::Jsx => jsx::parse(&mut scanner),
            Self::Pug => pug::parse(&mut scanner),
        }
    }
}

/// An element's text, from what was written: indentation is dropped, and line breaks are kept.
fn text_of(written: &str) -> String {
    let decoded = entities::decoded(written);
    let lines: Vec<&str> = decoded.trim().lines().map(str::trim).collect();
    lines.join("\n")
}
