//! Keeps a value one value in the text that a template builds round it.

use crate::protocol::ToolError;
use crate::render::markdown_text;
use crate::render::markup::{Spelling, encoded};
use crate::tools::http::escaped_url;
use crate::tools::template::Piece;

/// After any of these, counting quotes no longer tells where a shell is.
const SHELL_NESTING: [&str; 7] = ["$(", "${", "$'", "`", "<<", "((", "#"];

/// The text of a step's argument of this name.
pub fn argument(name: &str, pieces: Vec<Piece>) -> Result<String, ToolError> {
    let (mut text, mut written) = (String::new(), String::new());
    for piece in pieces {
        let value = match piece {
            Piece::Value(value) => value,
            Piece::Written(own) => {
                text += &own;
                written += &own;
                continue;
            }
        };
        let quoted = match name {
            "command" => shell_word(&written, value),
            "query" | "sql" => query_literal(&written, value),
            "url" if text.ends_with("://") => is_plain(&value, "-.:").then_some(value),
            // At the start it is the address that the rest goes below.
            "url" if !text.is_empty() => escaped_url(&[Piece::Value(value)]).ok(),
            _ => Some(value),
        };
        let refusal = || {
            ToolError::Failed(format!(
                "A value has characters that could change the meaning of `{name}`."
            ))
        };
        text += &quoted.ok_or_else(refusal)?;
    }
    Ok(text)
}

/// The text of a reply. Whatever could pass for Markdown is shown as code.
pub fn markdown(pieces: Vec<Piece>) -> String {
    let (mut text, mut written) = (String::new(), String::new());
    for piece in pieces {
        let is_in_fence = written.matches("```").count() % 2 == 1;
        let is_in_code = written.matches('`').count() % 2 == 1;
        match piece {
            Piece::Written(own) => {
                text += &own;
                written += &own;
            }
            Piece::Value(value) if is_in_fence && ends_in_markup(&written) => {
                text += &encoded(value.trim_end())
            }
            Piece::Value(value) if is_in_fence => text += &value.trim_end().replace("```", "'''"),
            Piece::Value(value) if is_in_code => {
                text += &value.trim().replace('`', "'").replace('\n', " ")
            }
            Piece::Value(value) => text += &markdown_text(&value),
        }
    }
    text.trim().to_owned()
}

/// The text of `blocks`, which is markup with no fence.
pub fn markup(pieces: Vec<Piece>) -> String {
    let text = |piece| match piece {
        Piece::Written(own) => own,
        Piece::Value(value) => encoded(value.trim_end()),
    };
    pieces.into_iter().map(text).collect()
}

fn ends_in_markup(written: &str) -> bool {
    let fence = written.rsplit("```").next().unwrap_or_default();
    let (language, code) = fence.split_once('\n').unwrap_or_default();
    Spelling::named(language.trim()).is_some_and(|spelling| spelling.is_markup(code))
}

fn is_plain(value: &str, punctuation: &str) -> bool {
    value
        .chars()
        .all(|letter| letter.is_alphanumeric() || punctuation.contains(letter))
}

fn shell_word(before: &str, value: String) -> Option<String> {
    if is_plain(&value, "_-.:/@") && !before.ends_with(['$', '\\']) {
        return Some(value);
    }
    if SHELL_NESTING.iter().any(|opening| before.contains(opening)) || before.ends_with(['$', '\\'])
    {
        return None;
    }
    let inside = value.replace('\'', r"'\''");
    Some(match open_quote(before, "\"'", "'") {
        Some('\'') => inside,
        Some(_) => format!("\"'{inside}'\""),
        None => format!("'{inside}'"),
    })
}

/// Query languages escape in different ways, so a value that would need it is refused.
fn query_literal(before: &str, value: String) -> Option<String> {
    let breaks_out = |inside: &str, quote| inside.contains([quote, '\\', '\n']);
    let is_safe = match open_quote(before, "\"'`", "`") {
        Some(quote) => !breaks_out(&value, quote),
        None => match value.strip_circumfix('"', '"') {
            Some(inside) => !breaks_out(inside, '"'),
            None => is_plain(&value, "_-.:") && !value.contains("--"),
        },
    };
    is_safe.then_some(value)
}

/// The quote that is open at the end of a text. Within `raw` ones, a backslash escapes nothing.
fn open_quote(text: &str, quotes: &str, raw: &str) -> Option<char> {
    let (mut open, mut letters) = (None, text.chars());
    while let Some(letter) = letters.next() {
        match open {
            _ if letter == '\\' && !open.is_some_and(|quote| raw.contains(quote)) => {
                _ = letters.next()
            }
            Some(quote) if letter == quote => open = None,
            None if quotes.contains(letter) => open = Some(letter),
            _ => {}
        }
    }
    open
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(template: &str, value: &str) -> Vec<Piece> {
        let (before, after) = template.split_once("{}").unwrap();
        vec![
            Piece::Written(before.into()),
            Piece::Value(value.into()),
            Piece::Written(after.into()),
        ]
    }

    #[test]
    fn a_real_shell_reads_any_value_as_that_one_word() {
        for value in [
            "a b",
            "it's",
            "\"; echo no; \"",
            "$(echo no) `echo no` $HOME",
            "a\\",
            "*",
            "é\nb",
        ] {
            for template in [
                "printf '[%s]' {}",
                "printf '[%s]' '{}'",
                "printf '[%s]' \"{}\"",
            ] {
                let command = argument("command", pieces(template, value)).unwrap();
                let printed = std::process::Command::new("sh")
                    .args(["-c", &command])
                    .output();
                assert_eq!(
                    printed.unwrap().stdout,
                    format!("[{value}]").as_bytes(),
                    "{command}"
                );
            }
        }
    }

    #[test]
    fn where_quoting_is_unsure_only_a_plain_value_goes_in() {
        let cases = [
            ("command", "echo \"$(id {})\"", "a b"),
            ("command", "cat <<END\n{}\nEND", "$(id)"),
            ("query", "up{job=\"{}\"}", "a\"} or up{b=\""),
            ("query", "rate(up[{}])", "5m]) or (1"),
            ("sql", "select 1 where a = '{}'", "' or ''='"),
        ];
        for (name, template, value) in cases {
            assert!(
                argument(name, pieces(template, value)).is_err(),
                "{template}"
            );
            assert_eq!(
                argument(name, pieces(template, "web-1")).unwrap(),
                template.replace("{}", "web-1")
            );
        }
    }

    #[test]
    fn a_value_is_one_component_of_an_address() {
        let address = argument("url", pieces("https://example.com/{}/x", "a/b?c#d"));
        assert_eq!(address.unwrap(), "https://example.com/a%2Fb%3Fc%23d/x");
    }

    #[test]
    fn a_result_cannot_add_markdown_to_a_reply() {
        assert_eq!(
            markdown(pieces("Errors: {}", "3 in api_v2\n")),
            "Errors: 3 in api_v2"
        );
        assert_eq!(
            markdown(pieces("See {}", "[a](https://b)")),
            "See `[a](https://b)`"
        );
        assert_eq!(
            markdown(pieces("```\n{}\n```", "a\n```\n# b")),
            "```\na\n'''\n# b\n```"
        );
    }
}
