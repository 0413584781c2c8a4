//! Finds the markup in a Markdown document.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::syntax::{Spelling, print};
use super::tree::{Element, Fault};

pub enum Part<'a> {
    Markdown(&'a str),
    Markup(Fence<'a>),
}

pub struct Fence<'a> {
    /// With its backticks.
    pub written: &'a str,
    pub spelling: Spelling,
    document: &'a str,
    body: Range<usize>,
}

impl Fence<'_> {
    pub fn parse(&self) -> Result<Vec<Element>, Fault> {
        self.spelling.parse(self.document, self.body.clone())
    }
}

/// The parts join back into the document. A fence inside a list or a quote is ordinary code.
pub fn parts(document: &str) -> Vec<Part<'_>> {
    if !document.contains("```") && !document.contains("~~~") {
        return vec![Part::Markdown(document)];
    }
    let slice = |range: Range<usize>| document.get(range).unwrap_or_default();
    let (mut parts, mut done, mut depth) = (Vec::new(), 0, 0);
    let (mut spelling, mut body) = (None, None::<Range<usize>>);
    for (event, range) in Parser::new(document).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                spelling = match tag {
                    Tag::CodeBlock(CodeBlockKind::Fenced(info)) if depth == 0 => {
                        Spelling::named(&info)
                    }
                    _ => None,
                };
                // From the end of the opening line, so that the first line keeps its indentation.
                let opening = spelling.and_then(|_| slice(range.clone()).find('\n'));
                body = opening.map(|length| range.start + length..range.start + length);
                depth += 1;
            }
            Event::Text(_) => body.iter_mut().for_each(|body| body.end = range.end),
            Event::End(_) => {
                depth -= 1;
                if let Some((spelling, body)) = spelling.take().zip(body.take())
                    && spelling.is_markup(slice(body.clone()))
                {
                    parts.push(Part::Markdown(slice(done..range.start)));
                    done = range.end;
                    parts.push(Part::Markup(Fence {
                        written: slice(range),
                        spelling,
                        document,
                        body,
                    }));
                }
            }
            _ => {}
        }
    }
    parts.push(Part::Markdown(slice(done..document.len())));
    parts
}

pub fn fences(document: &str) -> impl Iterator<Item = Fence<'_>> {
    parts(document).into_iter().filter_map(|part| match part {
        Part::Markup(fence) => Some(fence),
        Part::Markdown(_) => None,
    })
}

/// The document with each fence's elements changed. `change` says whether it changed anything.
pub fn rewritten(document: &str, mut change: impl FnMut(&mut Vec<Element>) -> bool) -> String {
    let mut rewrite = |fence: Fence<'_>| {
        let Ok(mut roots) = fence.parse() else {
            return fence.written.to_owned();
        };
        match (change(&mut roots), roots.is_empty()) {
            (false, _) => fence.written.to_owned(),
            (true, true) => String::new(),
            (true, false) => print(&roots, fence.spelling),
        }
    };
    let text = |part| match part {
        Part::Markdown(text) => text.to_owned(),
        Part::Markup(fence) => rewrite(fence),
    };
    parts(document).into_iter().map(text).collect()
}

/// Passes on an answer as it streams, up to the first fence that may hold markup.
#[derive(Default)]
pub struct Preview {
    /// The start of a line that may yet open such a fence.
    held: String,
    is_mid_line: bool,
    has_ended: bool,
}

impl Preview {
    pub fn push(&mut self, piece: &str) -> String {
        let labels = [Spelling::Jsx.name(), Spelling::Pug.name()];
        let mut shown = String::new();
        for line in piece.split_inclusive('\n') {
            if self.has_ended {
                break;
            }
            self.held += line;
            let start = self.held.trim_start_matches(' ');
            let is_at_start = !self.is_mid_line && self.held.len() - start.len() < 4;
            let after_marks = start.trim_start_matches(['`', '~']);
            let is_fence = is_at_start && start.len() - after_marks.len() >= 3;
            let label = after_marks.trim_start_matches(' ').to_ascii_lowercase();
            self.has_ended = is_fence && labels.iter().any(|it| label.starts_with(it));
            let may_open = (is_at_start && after_marks.is_empty())
                || (is_fence && labels.iter().any(|it| it.starts_with(&label)));
            if !self.has_ended && !may_open {
                self.is_mid_line = !line.ends_with('\n');
                shown += &std::mem::take(&mut self.held);
            }
        }
        shown
    }
}
