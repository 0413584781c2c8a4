//! Keeps a piece of text from being read as markup, a ping or a terminal command.

use std::sync::LazyLock;

use regex::Regex;

const BROADCASTS: [&str; 3] = ["here", "channel", "everyone"];
pub(super) const WORD_JOINER: char = '\u{2060}';

/// Text that cannot ping or link in mrkdwn or in a message's top-level `text`.
pub fn escape_mrkdwn(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '@' if names_broadcast(characters.as_str()) => escaped.extend(['@', WORD_JOINER]),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Whether there is an `@name` that Slack might resolve. `deploy@web-1` is not one.
pub(super) fn has_mention(text: &str) -> bool {
    text.match_indices('@').any(|(offset, _)| {
        let (before, mention) = text.split_at(offset);
        let name = mention.trim_prefix('@');
        names_broadcast(name)
            || (!before.ends_with(char::is_alphanumeric) && name.starts_with(char::is_alphabetic))
    })
}

fn names_broadcast(after_at: &str) -> bool {
    let name = after_at.split(|c: char| !c.is_ascii_alphanumeric()).next();
    name.is_some_and(|name| {
        BROADCASTS
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
    })
}

/// Markdown code that `text` cannot break out of: a span, or a fence on lines of its own.
pub fn markdown_code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    if text.contains(['\n', '\r']) {
        let fence = "`".repeat((longest_run + 1).max(3));
        let lines = text.trim_suffix('\n');
        return format!("\n{fence}\n{lines}\n{fence}\n");
    }
    if text.is_empty() {
        return "` `".to_owned();
    }
    let ticks = "`".repeat(longest_run + 1);
    // Markdown takes one space off each end, unless there is nothing but spaces.
    let has_fragile_end = text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let is_padded = has_fragile_end && text.contains(|c| c != ' ');
    let padding = if is_padded { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

/// Text for a Markdown document: as it is, or as code if any of it could pass for markup.
pub fn markdown_text(value: &str) -> String {
    let value = value.trim_end();
    let has_markup = value.contains(['\n', '\r', '*', '[', '<', '`', '~', '|', '\\', '#'])
        || value.starts_with(['>', '_'])
        || value.contains(" _");
    if has_markup {
        markdown_code(value)
    } else {
        value.to_owned()
    }
}

/// Text without anything that could drive a terminal. Newlines and tabs stay.
///
/// A sequence cut in two by a stream loses its escape character, so the rest is only text.
pub fn terminal_text(text: &str) -> String {
    static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
        let control = r"\[[0-?]*[ -/]*[@-~]";
        let string = r"[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)";
        Regex::new(&format!(r"\x1b(?:{control}|{string})")).expect("the pattern is fixed")
    });
    let mut safe = if text.contains('\x1b') {
        SEQUENCE.replace_all(text, "").into_owned()
    } else {
        text.to_owned()
    };
    safe.retain(|character| !is_control(character));
    safe
}

pub fn reveal_invisible(text: &str) -> String {
    let mut revealed = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) || is_invisible(character) {
            revealed.extend(character.escape_unicode());
        } else {
            revealed.push(character);
        }
    }
    revealed
}

/// Moves the cursor or reorders what follows.
fn is_control(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

/// Unicode's default-ignorable characters, and those that pass for a space.
fn is_invisible(character: char) -> bool {
    let is_odd_space = character.is_whitespace() && !character.is_ascii();
    is_odd_space
        || matches!(
            character,
            '\u{ad}'
                | '\u{34f}'
                | '\u{61c}'
                | '\u{115f}'..='\u{1160}'
                | '\u{17b4}'..='\u{17b5}'
                | '\u{180b}'..='\u{180f}'
                | '\u{200b}'..='\u{200f}'
                | '\u{2060}'..='\u{206f}'
                | '\u{2800}'
                | '\u{3164}'
                | '\u{fe00}'..='\u{fe0f}'
                | '\u{feff}'
                | '\u{ffa0}'
                | '\u{fff0}'..='\u{fffc}'
                | '\u{1bca0}'..='\u{1bca3}'
                | '\u{1d173}'..='\u{1d17a}'
                | '\u{e0000}'..='\u{e0fff}'
        )
}
