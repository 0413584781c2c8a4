//! `<Name attribute="value">text<Child /></Name>`

use super::scanner::Scanner;
use super::{entities, text_of};
use crate::render::markup::tree::{Element, Fault, shown};

/// HTML that people write in text, and the Markdown for it.
const HTML: [(&[&str], &str); 4] = [
    (&["<br>", "<br/>", "<br />"], "\n"),
    (&["<b>", "</b>", "<strong>", "</strong>"], "**"),
    (&["<i>", "</i>", "<em>", "</em>"], "_"),
    (&["<code>", "</code>"], "`"),
];
const COMMENTS: [(&str, &str); 2] = [("{/*", "*/}"), ("<!--", "-->")];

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

/// One that is never closed runs to the end.
fn comment(scanner: &mut Scanner<'_>) -> bool {
    let Some((_, end)) = COMMENTS.iter().find(|(start, _)| scanner.eat(start)) else {
        return false;
    };
    while !scanner.eat(end) && scanner.next().is_some() {}
    true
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
        } else if let Some(mark) = html(scanner).or_else(|| code(scanner, &element.name)) {
            written += mark;
        } else if let Some(text) = literal(scanner) {
            written += &entities::protected(&text);
        } else if !comment(scanner) {
            let unclosed = || Fault::new(element.at, format!("`{}` is not closed", element.name));
            written.push(scanner.next().ok_or_else(unclosed)?);
        }
    }
}

fn html(scanner: &mut Scanner<'_>) -> Option<&'static str> {
    let mut all = HTML.iter();
    let found = all.find(|(tags, _)| tags.iter().any(|tag| scanner.eat(tag)));
    found.map(|(_, mark)| *mark)
}

/// Tags in inline code are text, as in `Vec<String>`. A stray backtick does not hide the end.
fn code<'a>(scanner: &mut Scanner<'a>, inside: &str) -> Option<&'a str> {
    let rest = scanner.rest();
    let length = rest.strip_prefix('`')?.find(['`', '\n'])?;
    let span = rest.get(..length + 2).filter(|it| it.ends_with('`'))?;
    (!span.contains(&format!("</{inside}")) && scanner.eat(span)).then_some(span)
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
