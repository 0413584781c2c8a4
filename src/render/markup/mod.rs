//! Slack blocks in a few lines of `jsx` or `pug`, inside a Markdown answer.
//!
//! Markdown with such fences is the only form in which an answer travels. Each function here reads
//! it afresh: parse, check against the registry, fit to Slack's limits, and show. An element that
//! fails its check is shown as text, and a fence that does not parse as code.

mod binding;
pub(super) mod chart;
mod check;
mod fences;
mod fit;
mod inline;
pub(super) mod labels;
mod manual;
mod readable;
mod registry;
mod rewriting;
mod slack;
mod syntax;
pub(super) mod tree;

use serde_json::Value;

pub use binding::Grid;
pub use fences::Preview;
pub use manual::{describe, examples, manual};
pub use rewriting::{
    Source, bound, first_lack, handles, images, only_bindable, unbound, with_each_text,
    with_images_from,
};
pub use slack::{Control, Live};
pub use syntax::{Spelling, encoded};

use super::draw::Picture;
use super::piece::Piece;
use super::{native, spans};
use crate::source::{Diagnostic, Severity};
use fences::{Fence, Part};
use rewriting::{each_bindable, fill};
use tree::{Element, Fault};

const MOST_PROBLEMS: usize = 20;
const FENCE: &str = "```";

enum Shown {
    Blocks(Element),
    Text(String),
}

pub fn is_in(markdown: &str) -> bool {
    fences::fences(markdown).next().is_some()
}

/// Markup with no fence, as a document.
pub fn fenced(markup: &str) -> String {
    let (spelling, markup) = (Spelling::of(markup).name(), markup.trim_end());
    format!("{FENCE}{spelling}\n{markup}\n{FENCE}")
}

/// The document that a message stands for, if it is nothing but markup.
///
/// Chat gives a fence no language and no lines of its own. `Table users is locked` is still talk.
pub fn pasted(message: &str) -> Option<String> {
    let message = message.trim();
    let inside = message.strip_prefix(FENCE);
    let Some(inside) = inside.and_then(|rest| rest.strip_suffix(FENCE)) else {
        let is_tag = message.ends_with('>') && Spelling::Jsx.is_markup(message);
        return is_tag.then(|| fenced(message));
    };
    let (label, rest) = inside.split_once(char::is_whitespace).unwrap_or_default();
    let is_labelled = Spelling::named(label).is_some();
    let code = if is_labelled { rest } else { inside };
    let document = fenced(code.trim_start_matches(['\r', '\n']));
    let is_meant = is_labelled
        || Spelling::of(code) == Spelling::Jsx
        || (code.contains('=') && problems("", &document, None).is_empty());
    (is_meant && is_in(&document)).then_some(document)
}

/// What is wrong, and what has been trimmed. With no `source`, `from` is taken on trust.
pub fn problems(file: &str, markdown: &str, mut source: Option<Source<'_>>) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    for fence in fences::fences(markdown) {
        let roots = fence.parse().map_err(|fault| faults.push(fault));
        for mut root in roots.unwrap_or_default() {
            let mut unbound = Vec::new();
            each_bindable(&mut root, |element| {
                let filled = source.as_mut().map(|source| fill(element, source));
                if let Some(Err(cause)) = &filled {
                    faults.push(Fault::new(element.at, cause));
                }
                unbound.extend((!matches!(filled, Some(Ok(())))).then_some(element.at));
            });
            let mut found = Vec::new();
            check::root(&mut root, &mut found);
            found.retain(|it| !(unbound.contains(&it.at) && it.message.ends_with(check::UNBOUND)));
            faults.extend(found);
        }
    }
    faults.sort_by_key(|fault| (fault.is_warning, fault.at));
    let faults = faults.into_iter().take(MOST_PROBLEMS);
    faults.map(|it| located(it, file, markdown)).collect()
}

/// Each error as `line:column: message`, not counting so many lines at the top.
pub fn errors(markdown: &str, source: Option<Source<'_>>, added_lines: usize) -> Vec<String> {
    let problems = problems("", markdown, source).into_iter();
    let errors = problems.filter(|problem| problem.severity == Severity::Error);
    let placed =
        |it: Diagnostic| format!("{}:{}: {}", it.line - added_lines, it.column, it.message);
    errors.map(placed).collect()
}

fn located(fault: Fault, file: &str, markdown: &str) -> Diagnostic {
    let before = markdown.get(..fault.at).unwrap_or_default();
    let column = before.chars().rev().take_while(|it| *it != '\n').count() + 1;
    let line = before.matches('\n').count() + 1;
    let problem = Diagnostic::in_file(file, tree::trimmed(&fault.message, 700)).at(line, column);
    match fault.is_warning {
        true => problem.warning(),
        false => problem,
    }
}

/// Plain Markdown, for a place that has no blocks.
pub fn readable(markdown: &str) -> String {
    let text = |shown| match shown {
        Shown::Blocks(element) => readable::markdown(&element),
        Shown::Text(text) => text,
    };
    let part = |part| match part {
        Part::Markdown(text) => text.to_owned(),
        Part::Markup(fence) => readable::paragraphs(shown(&fence).into_iter().map(text).collect()),
    };
    let parts: Vec<String> = fences::parts(markdown).into_iter().map(part).collect();
    match parts.as_slice() {
        [_] => parts.concat(),
        _ => {
            let trimmed = parts.iter().map(|part| part.trim_matches('\n').to_owned());
            readable::paragraphs(trimmed.collect())
        }
    }
}

/// The pictures that it would show if they were in `Live::files`.
pub fn pictures(markdown: &str) -> Vec<Picture> {
    let live = Live::default();
    let mut builder = slack::Builder::new(&live);
    for shown in fences::fences(markdown).flat_map(|fence| shown(&fence)) {
        if let Shown::Blocks(element) = shown {
            builder.pieces(&element);
        }
    }
    builder.pictures
}

/// Block Kit as a document. `markdown` blocks stay outside its fences.
pub fn from_blocks(blocks: &[Value], spelling: Spelling) -> Result<String, String> {
    let is_markdown = |block: &Value| block["type"] == "markdown";
    let part = |run: &[Value]| match is_markdown(&run[0]) {
        true => Ok(tree::shown(&run[0]["text"])),
        false => slack::elements(run).map(|elements| syntax::print(&elements, spelling)),
    };
    let runs = blocks.chunk_by(|a, b| !is_markdown(a) && !is_markdown(b));
    runs.map(part)
        .collect::<Result<_, _>>()
        .map(readable::paragraphs)
}

/// The same document, with every fence in this spelling.
pub fn respelt(markdown: &str, spelling: Spelling) -> String {
    let part = |part| match part {
        Part::Markdown(text) => text.to_owned(),
        Part::Markup(fence) => match fence.parse() {
            Ok(roots) => syntax::print(&roots, spelling),
            Err(_) => fence.written.to_owned(),
        },
    };
    fences::parts(markdown).into_iter().map(part).collect()
}

pub(super) fn pieces(markdown: &str, live: &Live) -> Vec<Piece> {
    let (mut builder, mut pieces) = (slack::Builder::new(live), Vec::new());
    for part in fences::parts(markdown) {
        let all = match part {
            Part::Markdown(text) => {
                pieces.extend(native::pieces(text));
                continue;
            }
            Part::Markup(fence) => shown(&fence),
        };
        for shown in all {
            pieces.extend(match shown {
                Shown::Blocks(element) => builder.pieces(&element),
                Shown::Text(text) => native::pieces(&text),
            });
        }
    }
    if pieces.is_empty() {
        // Nothing but an empty fence, say. Silence would look like a lost answer.
        pieces = spans::literal(markdown.trim());
    }
    pieces
}

fn shown(fence: &Fence<'_>) -> Vec<Shown> {
    let Ok(roots) = fence.parse() else {
        return vec![Shown::Text(fence.written.to_owned())];
    };
    let (mut all, mut valid) = (Vec::new(), Vec::new());
    let blocks = |valid: Vec<Element>| fit::fitted(valid).into_iter().map(Shown::Blocks);
    for mut root in roots {
        if check::root(&mut root, &mut Vec::new()) {
            valid.push(root);
        } else {
            all.extend(blocks(std::mem::take(&mut valid)));
            all.push(Shown::Text(readable::salvaged(&root)));
        }
    }
    all.extend(blocks(valid));
    // React has a `Button` and a `Card` too, so this may be somebody's code.
    if fence.spelling == Spelling::Jsx && all.iter().all(|it| matches!(it, Shown::Text(_))) {
        return vec![Shown::Text(fence.written.to_owned())];
    }
    all
}
