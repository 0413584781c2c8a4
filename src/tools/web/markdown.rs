//! HTML as Markdown for a model to read.
//!
//! It builds no tree, so a stranger's page cannot overflow the stack, and time grows with length.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use url::Url;

const LEFT_OUT: &[&str] = &[
    "iframe", "nav", "noscript", "script", "select", "style", "svg", "template",
];
const PARAGRAPHS: &[&str] = &[
    "article",
    "blockquote",
    "figure",
    "footer",
    "header",
    "hr",
    "main",
    "p",
    "section",
    "table",
    "title",
];
const LINES: &[&str] = &["br", "caption", "dd", "div", "dt", "li", "summary", "tr"];
const DEEPEST_INDENT: usize = 6;

/// A longer address is a tracker or embedded data. Each link would also repeat a long base.
const LONGEST_LINK: usize = 500;

pub fn markdown(html: &str, base: &Url) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut page = Page::default();
    let base = Some(base).filter(|base| base.as_str().len() <= 4 * LONGEST_LINK);
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            Token::StartTag(tag) => page.open(&tag, base),
            Token::EndTag(tag) => page.close(&String::from_utf8_lossy(&tag.name)),
            Token::String(text) if page.skipping.is_none() => {
                page.text(&String::from_utf8_lossy(&text));
            }
            _ => {}
        }
    }
    page.written.trim().to_owned()
}

#[derive(Default)]
struct Page {
    written: String,
    /// Line breaks, a space and marks that wait for text, so that empty elements leave nothing.
    breaks: usize,
    space: bool,
    marks: String,
    /// An element that is left out, and how many of its name are open.
    skipping: Option<(String, usize)>,
    /// For each open list, its last number if it has numbers.
    lists: Vec<Option<usize>>,
    link: Option<Link>,
    in_code_block: bool,
    /// The cells so far in this row of a table.
    cells: usize,
}

struct Link {
    address: String,
    has_text: bool,
}

impl Page {
    fn open(&mut self, tag: &StartTag<()>, base: Option<&Url>) {
        let name = &*String::from_utf8_lossy(&tag.name);
        let attribute = |key: &str| {
            let value = tag.attributes.get(key.as_bytes());
            value.map(|value| String::from_utf8_lossy(value))
        };
        if let Some((skipped, depth)) = &mut self.skipping {
            *depth += usize::from(skipped == name && !tag.self_closing);
            return;
        }
        if name == "tr" {
            self.cells = 0;
        }
        self.separate(name);
        match name {
            _ if LEFT_OUT.contains(&name) && !tag.self_closing => {
                self.skipping = Some((name.to_owned(), 1));
            }
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                let level = name.trim_start_matches('h').parse().unwrap_or(1);
                self.marks = "#".repeat(level) + " ";
            }
            "ul" | "ol" => self.lists.push((name == "ol").then_some(0)),
            "li" => self.begin_item(),
            "td" | "th" => {
                if self.cells > 0 {
                    self.put(" | ");
                }
                (self.cells, self.space) = (self.cells + 1, false);
            }
            "pre" if !self.in_code_block => {
                self.put("```\n");
                self.in_code_block = true;
            }
            "code" if !self.in_code_block => self.put("`"),
            // Or `10<sup>3</sup>` would read as 103.
            "sup" => self.put("^"),
            "del" | "s" | "strike" => self.put("~~"),
            "img" => self.text(&attribute("alt").unwrap_or_default()),
            "a" if !self.in_code_block => {
                self.end_link();
                let written = attribute("href").filter(|href| !href.starts_with('#'));
                self.link = written.and_then(|href| Link::to(&href, base));
            }
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        if let Some((skipped, depth)) = &mut self.skipping {
            *depth -= usize::from(skipped == name);
            self.skipping.take_if(|(_, depth)| *depth == 0);
            return;
        }
        match name {
            "a" => self.end_link(),
            "del" | "s" | "strike" => self.written += "~~",
            "code" if !self.in_code_block => self.written.push('`'),
            "pre" if self.in_code_block => {
                self.written.truncate(self.written.trim_end().len());
                self.written += "\n```";
                self.in_code_block = false;
            }
            "ul" | "ol" => drop(self.lists.pop()),
            "tr" | "table" => self.cells = 0,
            "li" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.marks.clear(),
            _ => {}
        }
        self.separate(name);
    }

    fn separate(&mut self, name: &str) {
        let breaks = match name {
            "ul" | "ol" => 1 + usize::from(self.lists.is_empty()),
            "pre" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => 2,
            _ if PARAGRAPHS.contains(&name) => 2,
            _ if LINES.contains(&name) => 1,
            _ => return,
        };
        // A row stays on one line, and so does a link's text.
        match self.cells > 0 || self.link.as_ref().is_some_and(|link| link.has_text) {
            true => self.space = true,
            false => self.breaks = self.breaks.max(breaks),
        }
    }

    fn begin_item(&mut self) {
        let depth = self.lists.len().saturating_sub(1).min(DEEPEST_INDENT);
        self.marks = "  ".repeat(depth);
        match self.lists.last_mut() {
            Some(Some(number)) => {
                *number += 1;
                self.marks += &format!("{number}. ");
            }
            _ => self.marks += "- ",
        }
    }

    fn end_link(&mut self) {
        if let Some(link) = self.link.take().filter(|link| link.has_text) {
            self.written += &format!("]({})", link.address);
        }
    }

    fn text(&mut self, text: &str) {
        if self.in_code_block {
            return self.put(text);
        }
        self.space |= text.starts_with(char::is_whitespace);
        for word in text.split_whitespace() {
            self.put(word);
            self.space = true;
        }
        self.space &= text.is_empty() || text.ends_with(char::is_whitespace);
    }

    fn put(&mut self, text: &str) {
        let is_spaced = self.written.ends_with(' ') || text.starts_with(' ');
        match std::mem::take(&mut self.breaks) {
            0 if self.space && !is_spaced => self.written.push(' '),
            breaks => self.written += &"\n".repeat(breaks),
        }
        self.written += &std::mem::take(&mut self.marks);
        if let Some(link) = self.link.as_mut().filter(|link| !link.has_text) {
            link.has_text = true;
            self.written.push('[');
        }
        self.written += text;
        self.space = false;
    }
}

impl Link {
    fn to(href: &str, base: Option<&Url>) -> Option<Self> {
        let url = Url::options().base_url(base).parse(href).ok()?;
        let is_useful = matches!(url.scheme(), "http" | "https" | "mailto");
        // A full address may not be much longer than what the page wrote.
        let fits = url.as_str().len() <= LONGEST_LINK.min(href.len() + 150);
        (is_useful && fits).then(|| Self {
            address: url.as_str().replace('(', "%28").replace(')', "%29"),
            has_text: false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(html: &str) -> String {
        markdown(html, &Url::parse("https://site.example/docs/").unwrap())
    }

    #[test]
    fn a_page_keeps_its_structure_and_loses_its_machinery() {
        let html = "<title>Guide</title><style>p{}</style><script>if (a<b) x('<p>')</script>\
            <nav><nav>Menu</nav>Home</nav><h2><a href=#top></a>Set\n up</h2>\
            <p>Run <code>go</code> &amp; see <a href=next>th<b>is</b> page</a>.<p>Caf&eacute;\
            <ol><li>One<ul><li>Inner</ul><li><p>Two</ol><pre><code>a\n  b\n</code></pre>\
            <table><tr><th>A<th>B<tr><td><p>1</p><td>2</table><svg/><a href='javascript:x'>End</a>";
        let expected = "Guide\n\n## Set up\n\n\
            Run `go` & see [this page](https://site.example/docs/next).\n\nCafé\n\n\
            1. One\n  - Inner\n\n2. Two\n\n```\na\n  b\n```\n\nA | B\n1 | 2\n\nEnd";
        assert_eq!(convert(html), expected);
    }

    #[test]
    fn figures_do_not_run_together() {
        let html = "10<sup>3</sup> at <del>5</del><ins>6</ins>";
        assert_eq!(convert(html), "10^3 at ~~5~~6");
    }

    #[test]
    fn deep_nesting_costs_no_stack_and_little_output() {
        let html = "<ul><li><div>x".repeat(50_000);
        assert!(convert(&html).len() < 2 * html.len());
    }
}
