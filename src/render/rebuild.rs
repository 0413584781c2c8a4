//! Rebuilds one top-level Markdown block as rich text and tables.

use std::mem::take;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Tag, TagEnd};

use super::native::{Located, between};
use super::piece::Piece;
use super::spans::{self, Span, Style};
use super::table::Table;

const MAX_INDENT: usize = 6;

pub fn pieces(source: &str, block: &[Located]) -> Vec<Piece> {
    let mut builder = Builder::default();
    let mut cell_end = 0;
    for (event, range) in block {
        match event {
            Event::Start(tag) => builder.start(tag),
            Event::End(TagEnd::TableCell) => {
                builder.table.push_cell(take(&mut builder.line));
                cell_end = range.end;
            }
            // Markdown drops the cells past the header's last. A pipe in a command makes one.
            Event::End(TagEnd::TableRow) => {
                let surplus = between(source, cell_end..range.end);
                builder
                    .table
                    .extend_cell(surplus.trim().trim_matches('|').trim());
            }
            Event::End(tag) => builder.end(*tag),
            Event::Code(code) => builder.push(code, true),
            Event::InlineHtml(html) if matches!(&**html, "<br>" | "<br/>" | "<br />") => {
                builder.push("\n", false);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                builder.push(text, false);
            }
            Event::SoftBreak | Event::HardBreak => builder.push("\n", false),
            Event::TaskListMarker(is_done) => {
                builder.push(if *is_done { "☑ " } else { "☐ " }, false)
            }
            Event::Rule => {
                builder.end_line();
                builder.pieces.extend(spans::literal("———"));
            }
            _ => {}
        }
    }
    builder.end_line();
    builder.pieces
}

/// Whether what follows an opening fence names a language, or is text that belongs below it.
pub fn is_language(info: &str) -> bool {
    info.len() <= 24
        && info
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c))
}

#[derive(Default)]
struct Builder {
    pieces: Vec<Piece>,
    line: Vec<Span>,
    table: Table,
    /// For each open list, its next number, or nothing for bullets.
    lists: Vec<Option<u64>>,
    /// The line holds only a list marker, so the item's first paragraph continues it.
    is_after_marker: bool,
    /// The target and label of the outermost open link or image.
    link: Option<(String, String)>,
    open_links: usize,
    open_quotes: usize,
    open_bold: usize,
    open_italic: usize,
    open_strike: usize,
}

impl Builder {
    fn start(&mut self, tag: &Tag) {
        match tag {
            Tag::Strong => self.open_bold += 1,
            Tag::Emphasis => self.open_italic += 1,
            Tag::Strikethrough => self.open_strike += 1,
            Tag::Link {
                link_type: LinkType::Email,
                ..
            } => self.start_link(""),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.start_link(dest_url),
            Tag::Paragraph | Tag::HtmlBlock => self.start_paragraph(),
            Tag::Heading { .. } => {
                self.start_paragraph();
                self.open_bold += 1;
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.open_quotes += 1;
            }
            Tag::CodeBlock(kind) => {
                self.end_line();
                if let CodeBlockKind::Fenced(info) = kind
                    && !is_language(info)
                {
                    self.push(&format!("{info}\n"), false);
                }
            }
            Tag::List(first_number) => {
                self.end_line();
                self.lists.push(*first_number);
            }
            Tag::Item => self.start_item(),
            Tag::Table(alignments) => {
                self.end_line();
                self.table = Table::new(alignments);
            }
            Tag::TableHead | Tag::TableRow => self.table.start_row(),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong => self.open_bold -= 1,
            TagEnd::Emphasis => self.open_italic -= 1,
            TagEnd::Strikethrough => self.open_strike -= 1,
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::Paragraph | TagEnd::HtmlBlock | TagEnd::Item => self.end_line(),
            TagEnd::Heading(_) => {
                self.end_line();
                self.open_bold -= 1;
            }
            TagEnd::BlockQuote(_) => self.open_quotes -= 1,
            TagEnd::CodeBlock => {
                let code = spans::plain(&take(&mut self.line));
                self.pieces.extend(spans::code(code.trim_suffix('\n')));
            }
            TagEnd::List(_) => {
                self.lists.pop();
            }
            TagEnd::Table => self.pieces.extend(take(&mut self.table).pieces()),
            _ => {}
        }
    }

    fn start_paragraph(&mut self) {
        if !self.is_after_marker {
            self.end_line();
        }
    }

    fn start_item(&mut self) {
        let indent = "    ".repeat(self.lists.len().saturating_sub(1).min(MAX_INDENT));
        let marker = match self.lists.last_mut() {
            Some(Some(next)) => {
                let number = std::mem::replace(next, *next + 1);
                format!("{indent}{number}. ")
            }
            _ => format!("{indent}• "),
        };
        self.push(&marker, false);
        self.is_after_marker = true;
    }

    fn start_link(&mut self, url: &str) {
        self.open_links += 1;
        self.link
            .get_or_insert_with(|| (url.to_owned(), String::new()));
    }

    fn end_link(&mut self) {
        self.open_links -= 1;
        let Some((url, mut label)) = self.link.take_if(|_| self.open_links == 0) else {
            return;
        };
        if label.trim().is_empty() {
            label.clone_from(&url);
        }
        if spans::is_link(&url) {
            self.line.push(Span {
                text: label,
                style: self.style(false),
                url: Some(url),
            });
        } else if url.is_empty() || url == label {
            self.push(&label, false);
        } else {
            self.push(&format!("{label} ({url})"), false);
        }
    }

    fn style(&self, code: bool) -> Style {
        Style {
            bold: self.open_bold > 0,
            italic: self.open_italic > 0,
            strike: self.open_strike > 0,
            code,
        }
    }

    fn push(&mut self, text: &str, is_code: bool) {
        self.is_after_marker = false;
        let style = self.style(is_code);
        if let Some((_, label)) = &mut self.link {
            label.push_str(text);
        } else if let Some(last) = self.line.last_mut()
            && last.style == style
            && last.url.is_none()
        {
            last.text.push_str(text);
        } else if !text.is_empty() {
            self.line.push(Span {
                style,
                ..Span::new(text)
            });
        }
    }

    fn end_line(&mut self) {
        let line = take(&mut self.line);
        self.pieces.extend(if self.open_quotes > 0 {
            spans::quote(&line)
        } else {
            spans::paragraph(&line)
        });
    }
}
