//! The Markdown that a component's text may hold: code, links, bold, italics and strikes.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::readable::link;
use crate::render::spans::{self, Span, Style};
use crate::render::text::{WORD_JOINER, escape_mrkdwn, markdown_code};

static MARKDOWN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\[(?<label>[^\]\[\n]+)\]\((?<url>(?:[^ \n()]|\((?:[^ \n()]|\([^ \n()]*\))*\))+)\)",
        r"\*\*(?<bold>[^*\n]+)\*\*|~~(?<strike>[^~\n]+)~~",
    )
});
static MRKDWN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"<(?<url>[^ \n<>|]+)(?:\|(?<label>[^<>\n]+))?>",
        r"\*(?<bold>[^* \n](?:[^*\n]*[^* \n])?)\*|~(?<strike>[^~ \n](?:[^~\n]*[^~ \n])?)~",
    )
});

fn pattern(link: &str, styles: &str) -> Regex {
    let italic = r"(?-u:\b)_(?<italic>[^_\n]+)_(?-u:\b)";
    Regex::new(&format!("`(?<code>[^`\n]+)`|{link}|{styles}|{italic}")).expect("it is fixed")
}

enum Token<'a> {
    Text(&'a str),
    Code(&'a str),
    Link { url: &'a str, label: &'a str },
    Bold(&'a str),
    Italic(&'a str),
    Strike(&'a str),
}

fn tokens<'a>(text: &'a str, syntax: &LazyLock<Regex>) -> Vec<Token<'a>> {
    if !text.contains(['`', '[', '<', '*', '~', '_']) {
        return vec![Token::Text(text)];
    }
    let (mut tokens, mut done) = (Vec::new(), 0);
    for found in syntax.captures_iter(text) {
        if let (Some(whole), Some(token)) = (found.get(0), token(&found)) {
            let before = text.get(done..whole.start()).unwrap_or_default();
            tokens.extend([Token::Text(before), token]);
            done = whole.end();
        }
    }
    tokens.push(Token::Text(text.get(done..).unwrap_or_default()));
    tokens
}

fn token<'a>(found: &Captures<'a>) -> Option<Token<'a>> {
    let group = |name| found.name(name).map(|it| it.as_str());
    if let Some(url) = group("url") {
        let label = group("label").unwrap_or(url);
        return spans::is_link(url).then_some(Token::Link { url, label });
    }
    (group("code").map(Token::Code))
        .or(group("bold").map(Token::Bold))
        .or(group("italic").map(Token::Italic))
        .or(group("strike").map(Token::Strike))
}

/// Slack's own markup. It cannot ping.
pub fn mrkdwn(markdown: &str) -> String {
    let convert = |token| match token {
        Token::Text(text) => escape_mrkdwn(text),
        Token::Code(code) => format!("`{}`", escape_mrkdwn(code)),
        Token::Link { url, label } => {
            let url = url.replace('&', "&amp;").replace('|', "%7C");
            format!("<{url}|{}>", escape_mrkdwn(label))
        }
        Token::Bold(inner) => format!("*{}*", mrkdwn(inner)),
        Token::Italic(inner) => format!("_{}_", mrkdwn(inner)),
        Token::Strike(inner) => format!("~{}~", mrkdwn(inner)),
    };
    let tokens = tokens(markdown, &MARKDOWN);
    tokens.into_iter().map(convert).collect()
}

pub fn from_mrkdwn(text: &str) -> String {
    let convert = |token| match token {
        Token::Text(text) => unescaped(text),
        Token::Code(code) => format!("`{}`", unescaped(code)),
        Token::Link { url, label } => link(&unescaped(label), &unescaped(url)),
        Token::Bold(inner) => format!("**{}**", from_mrkdwn(inner)),
        Token::Italic(inner) => format!("_{}_", from_mrkdwn(inner)),
        Token::Strike(inner) => format!("~~{}~~", from_mrkdwn(inner)),
    };
    tokens(text, &MRKDWN).into_iter().map(convert).collect()
}

pub fn unescaped(text: &str) -> String {
    text.replace(&format!("@{WORD_JOINER}"), "@")
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}

pub fn spans(markdown: &str, style: Style) -> Vec<Span> {
    let span = |text: &str, style, url: Option<&str>| {
        let (text, url) = (text.to_owned(), url.map(str::to_owned));
        vec![Span { text, style, url }]
    };
    let with = |turn_on: fn(&mut Style)| {
        let mut changed = style;
        turn_on(&mut changed);
        changed
    };
    let convert = |token| match token {
        Token::Text("") => Vec::new(),
        Token::Text(text) => span(text, style, None),
        Token::Code(code) => span(code, with(|it| it.code = true), None),
        Token::Link { url, label } => span(label, style, Some(url)),
        Token::Bold(inner) => spans(inner, with(|it| it.bold = true)),
        Token::Italic(inner) => spans(inner, with(|it| it.italic = true)),
        Token::Strike(inner) => spans(inner, with(|it| it.strike = true)),
    };
    let tokens = tokens(markdown, &MARKDOWN);
    tokens.into_iter().flat_map(convert).collect()
}

pub fn from_span(Span { text, style, url }: Span) -> String {
    let mut markdown = match url {
        Some(url) => link(&text, &url),
        None if style.code => markdown_code(&text),
        None => text,
    };
    for (is_on, mark) in [
        (style.italic, "_"),
        (style.strike, "~~"),
        (style.bold, "**"),
    ] {
        if is_on {
            markdown = format!("{mark}{markdown}{mark}");
        }
    }
    markdown
}
