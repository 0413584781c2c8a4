//! `<Name attribute="value">text<Child /></Name>`

use super::scanner::Scanner;
use super::{entities, text_of};
use crate::render::markup::registry::{self, Kind};
use crate::render::markup::tree::{Element, Fault, shown};

const LINE_BREAKS: [&str; 3] = ["<br>", "<br/>", "<br />"];
/// HTML that people write in text, and the Markdown for it.
const STYLES: [(&str, &str, &str); 5] = [
    ("<b>", "</b>", "**"),
    ("<strong>", "</strong>", "**"),
    ("<i>", "</i>", "_"),
    ("<em>", "</em>", "_"),
    ("<code>", "</code>", "`"),
];

pub fn root<'a>(scanner: &mut Scanner<'a>) -> &'a str {
    skip_between_roots(scanner);
    if scanner.eat("<") { scanner.name() } else { "" }
}

pub fn parse(scanner: &mut Scanner<'_>) -> Result<Vec<Element>, Fault> {
    let mut roots = Vec::new();
    loop {
        skip_between_roots(scanner);
        if scanner.rest().is_empty() {
            return Ok(roots);
        }
        if !scanner.eat("<") {
            return Err(scanner.expected("a component; text goes in a `Section`"));
        }
        roots.push(element(scanner, 0)?);
    }
}

fn skip_between_roots(scanner: &mut Scanner<'_>) {
    scanner.skip_space();
    let line_comment = |scanner: &mut Scanner<'_>| {
        scanner.rest().starts_with("//") && !scanner.take_while(|it| it != '\n').is_empty()
    };
    while scanner.eat("<>") || scanner.eat("</>") || comment(scanner) || line_comment(scanner) {
        scanner.skip_space();
    }
}

/// One of JSX's that is never closed runs to the end. One of HTML's has to end on its line.
fn comment(scanner: &mut Scanner<'_>) -> bool {
    let is_html = scanner.rest().starts_with("<!--") && line_ahead(scanner).contains("-->");
    let end = if is_html { "-->" } else { "*/}" };
    let is_comment = is_html || scanner.eat("{/*");
    while is_comment && !scanner.eat(end) && scanner.next().is_some() {}
    is_comment
}

fn element(scanner: &mut Scanner<'_>, depth: usize) -> Result<Element, Fault> {
    let mut element = scanner.element(depth)?;
    element.attributes = scanner.attributes()?;
    if scanner.eat("/>") {
        return Ok(element);
    }
    if !scanner.eat(">") {
        return Err(scanner.expected("an attribute, `>` or `/>`"));
    }
    let mut written = String::new();
    loop {
        written += scanner.take_while(|it| !matches!(it, '<' | '{' | '`'));
        if opens(scanner, "</") {
            close(scanner, &element.name)?;
            element.text = text_of(&written);
            return Ok(element);
        } else if opens(scanner, "<") {
            element.children.push(self::element(scanner, depth + 1)?);
        } else if LINE_BREAKS.iter().any(|tag| scanner.eat(tag)) {
            written.push('\n');
        } else if let Some(text) = styled(scanner, &element.name) {
            written += &text;
        } else if let Some(span) = code(scanner, &element.name) {
            written += span;
        } else if let Some(text) = literal(scanner) {
            written += &entities::protected(&text);
        } else if !comment(scanner) {
            let unclosed = || Fault::new(element.at, format!("`{}` is not closed", element.name));
            written.push(scanner.next().ok_or_else(unclosed)?);
        }
    }
}

/// Nothing further is looked at, so that an opening with no end costs little.
fn line_ahead<'a>(scanner: &Scanner<'a>) -> &'a str {
    let (near, _) = scanner
        .rest()
        .split_at(scanner.rest().floor_char_boundary(500));
    near.lines().next().unwrap_or_default()
}

/// As Markdown where the component takes that, and else as its bare words.
fn styled(scanner: &mut Scanner<'_>, inside: &str) -> Option<String> {
    let ahead = line_ahead(scanner);
    let (start, end, mark) = STYLES.iter().find(|(start, ..)| ahead.starts_with(start))?;
    let (text, _) = ahead.strip_prefix(start)?.split_once(end)?;
    scanner.at += start.len() + text.len() + end.len();
    let kind = registry::find(inside)
        .and_then(|it| it.text)
        .map(|it| it.kind);
    Some(match kind {
        Some(Kind::Markdown(_) | Kind::Prose) if !text.trim().is_empty() => {
            text.replacen(text.trim(), &format!("{mark}{}{mark}", text.trim()), 1)
        }
        _ => text.to_owned(),
    })
}

/// Tags in inline code are text, as in `Vec<String>`. A stray backtick hides no child, nor the end.
fn code<'a>(scanner: &mut Scanner<'a>, inside: &str) -> Option<&'a str> {
    let ahead = line_ahead(scanner);
    let span = ahead.get(..ahead.strip_prefix('`')?.find('`')? + 2)?;
    let mut children = registry::find(inside)?.children.iter();
    let hides_a_tag = span.contains(&format!("</{inside}"))
        || children.any(|child| span.contains(&format!("<{child}")));
    (!hides_a_tag && scanner.eat(span)).then_some(span)
}

/// Only a capital begins a tag, so `p99 < 1s` and `<hostname>` are text.
fn opens(scanner: &mut Scanner<'_>, mark: &str) -> bool {
    let after = scanner.rest().strip_prefix(mark).unwrap_or_default();
    after.starts_with(|it: char| it.is_ascii_uppercase()) && scanner.eat(mark)
}

fn close(scanner: &mut Scanner<'_>, name: &str) -> Result<(), Fault> {
    let (at, found) = (scanner.at, scanner.name());
    if found != name {
        let message = format!("expected `</{name}>`, but found `</{found}>`");
        return Err(Fault::new(at, message));
    }
    scanner.skip_space();
    match scanner.eat(">") {
        true => Ok(()),
        false => Err(scanner.expected("`>`")),
    }
}

/// `{"text"}` or `{12}`. Any other brace is text, as in `up{job="api"}`.
fn literal(scanner: &mut Scanner<'_>) -> Option<String> {
    let start = scanner.at;
    let inside = scanner.rest().strip_prefix('{')?;
    if !inside.starts_with(|it: char| it.is_ascii_digit() || "\"'-".contains(it)) {
        return None;
    }
    let value = scanner.value(0).inspect_err(|_| scanner.at = start);
    value.ok().map(|value| shown(&value))
}
