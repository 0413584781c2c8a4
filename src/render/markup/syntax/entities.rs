//! Character references, which stand for any character in text and strings of either spelling.

const NAMED: [(&str, char); 14] = [
    ("amp", '&'),
    ("lt", '<'),
    ("gt", '>'),
    ("quot", '"'),
    ("apos", '\''),
    ("nbsp", '\u{a0}'),
    ("mdash", '—'),
    ("ndash", '–'),
    ("hellip", '…'),
    ("middot", '·'),
    ("bull", '•'),
    ("times", '×'),
    ("larr", '←'),
    ("rarr", '→'),
];
const LONGEST: usize = "#x10ffff;".len();

pub fn decoded(text: &str) -> String {
    with_each(text, |character, _| character.to_string())
}

/// Text that `decoded` gives back unchanged.
pub fn protected(text: &str) -> String {
    with_each(text, |_, name| format!("&amp;{name};"))
}

/// A value that stays one value wherever it is put into markup.
pub fn encoded(value: &str) -> String {
    // The joiner keeps it from being read as a link.
    let value = value.replace("](", "]\u{2060}(");
    let reference = |character: char| match character {
        '.' | '-' | '+' => character.to_string(),
        _ if character.is_alphanumeric() => character.to_string(),
        _ => format!("&#{};", u32::from(character)),
    };
    value.chars().map(reference).collect()
}

fn with_each(text: &str, replace: impl Fn(char, &str) -> String) -> String {
    let mut parts = text.split('&');
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let split = part.split_once(';').filter(|it| it.0.len() < LONGEST);
        match split.and_then(|(name, rest)| Some((character(name)?, name, rest))) {
            Some((character, name, rest)) => result.extend([&replace(character, name), rest]),
            None => result.extend(["&", part]),
        }
    }
    result
}

fn character(name: &str) -> Option<char> {
    let Some(digits) = name.strip_prefix('#') else {
        return NAMED.iter().find(|it| it.0 == name).map(|it| it.1);
    };
    let code = match digits.strip_prefix('x') {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    char::from_u32(code.ok()?)
}
