//! Decides, for each top-level block, whether Slack may be given its Markdown as written.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::piece::{self, Body, Piece};
use super::{rebuild, spans, text};

pub type Located<'a> = (Event<'a>, Range<usize>);

const FENCE: &str = "```";
/// Slack makes a `header` block of a heading, and this is that block's limit.
const MAX_HEADING: usize = 150;
const MAX_EXTRA_BLOCKS: usize = 40;
const MAX_NESTING: usize = 16;

pub fn pieces(source: &str) -> Vec<Piece> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut pieces = Vec::new();
    let mut block = Vec::new();
    let mut depth = 0;
    let mut done = 0;
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        block.push((event, range.clone()));
        if depth > 0 {
            continue;
        }
        // The parser passes over link definitions, which may be all that a footnote says.
        let skipped = between(source, done..range.start);
        pieces.extend(spans::literal(skipped.trim()));

        let indent = skipped.len() - skipped.trim_end_matches(' ').len();
        let written = between(source, range.start - indent..range.end).trim_end();
        pieces
            .extend(as_written(written, &block).unwrap_or_else(|| rebuild::pieces(source, &block)));
        block.clear();
        done = range.end;
    }
    pieces.extend(spans::literal(between(source, done..source.len()).trim()));
    pieces
}

pub fn between(source: &str, range: Range<usize>) -> &str {
    source.get(range).unwrap_or_default()
}

fn as_written(written: &str, block: &[Located]) -> Option<Vec<Piece>> {
    let (words, extra_blocks) = read(block)?;
    // Markup can hide a token from either view: `<\!here>` in the source, `[a](<!here>)` in the words.
    if is_risky(written) || is_risky(&words) {
        return None;
    }
    let (first, _) = block.first()?;
    if let Event::Start(Tag::CodeBlock(kind)) = first {
        return fenced(kind, &words);
    }
    let weight = piece::weight(written);
    let fits = weight <= piece::MAX_WEIGHT && extra_blocks <= MAX_EXTRA_BLOCKS;
    let is_balanced = written.matches(FENCE).count().is_multiple_of(2) && !written.contains("~~~");
    let is_visible = *first == Event::Rule || !words.trim().is_empty();
    let is_heading = matches!(first, Event::Start(Tag::Heading { .. }));
    (fits && is_balanced && is_visible).then(|| {
        vec![markdown(
            written.to_owned(),
            words,
            extra_blocks,
            is_heading,
        )]
    })
}

/// A block's words and the blocks that it expands into, unless it has something to rebuild.
fn read(block: &[Located]) -> Option<(String, usize)> {
    let mut words = String::new();
    let mut extra_blocks = 0;
    let mut depth = 0;
    let mut heading_start = 0;
    for (event, _) in block {
        match event {
            Event::Start(tag) => {
                depth += 1;
                if depth > MAX_NESTING || !is_harmless(tag) {
                    return None;
                }
                if matches!(tag, Tag::Heading { .. }) {
                    heading_start = words.len();
                }
            }
            Event::End(tag) => {
                depth -= 1;
                if matches!(tag, TagEnd::Heading(_)) {
                    if !(1..=MAX_HEADING).contains(&(words.len() - heading_start)) {
                        return None;
                    }
                    // One for itself, and one for the text that resumes after it.
                    extra_blocks += 2;
                }
                if matches!(tag, TagEnd::Heading(_) | TagEnd::Paragraph | TagEnd::Item) {
                    words.push('\n');
                }
            }
            Event::Rule => extra_blocks += 2,
            Event::Text(text) | Event::Code(text) => words.push_str(text),
            Event::SoftBreak | Event::HardBreak => words.push('\n'),
            Event::TaskListMarker(_) => {}
            // HTML is usually a placeholder such as `<hostname>`, which has to stay readable.
            _ => return None,
        }
    }
    Some((words, extra_blocks))
}

fn is_harmless(tag: &Tag) -> bool {
    match tag {
        Tag::Image { .. } | Tag::Table(_) | Tag::HtmlBlock => false,
        // A reference may land in another message than its definition.
        Tag::Link {
            link_type,
            dest_url,
            ..
        } => matches!(link_type, LinkType::Inline | LinkType::Autolink) && spans::is_link(dest_url),
        _ => true,
    }
}

/// Whether Slack might find a ping, an image or an entity here, even inside code.
fn is_risky(source: &str) -> bool {
    let has_entity = source.split('&').skip(1).any(|after| {
        let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#');
        rest.len() < after.len() && rest.starts_with(';')
    });
    has_entity
        || text::has_mention(source)
        || ["<!", "<@", "!["].iter().any(|mark| source.contains(mark))
}

/// Writes the fences afresh, so that each part has both, even if the model left one out.
fn fenced(kind: &CodeBlockKind, code: &str) -> Option<Vec<Piece>> {
    let language = match kind {
        CodeBlockKind::Fenced(info) => info,
        CodeBlockKind::Indented => "",
    };
    if !rebuild::is_language(language) || code.contains(FENCE) {
        return None;
    }
    let parts = piece::split(code, piece::MAX_WEIGHT).filter(|part| !part.trim().is_empty());
    let pieces = parts.map(|part| {
        let lines = part.trim_suffix('\n');
        let source = format!("{FENCE}{language}\n{lines}\n{FENCE}");
        markdown(source, part.to_owned(), 0, false)
    });
    Some(pieces.collect())
}

fn markdown(source: String, words: String, extra_blocks: usize, is_heading: bool) -> Piece {
    Piece {
        body: Body::Markdown {
            words,
            extra_blocks,
            is_heading,
        },
        weight: piece::weight(&source),
        plain: source,
    }
}
