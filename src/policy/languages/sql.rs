//! SQL that only queries, in the dialects of PostgreSQL, MySQL, SQLite and ClickHouse.
//!
//! A `SELECT` can call a function that writes, so functions are allowed by name.

/// `listed` says whether a lower-case word is in one of the library's lists.
pub fn sql_only_reads(text: &str, listed: impl Fn(&str, &str) -> bool) -> bool {
    let text = text
        .trim()
        .trim_end_matches(';')
        .trim_end_matches("\\G")
        .to_lowercase();
    // Dialects disagree on comments, escapes and dollar quotes, and so on where a string ends.
    if !text.is_ascii()
        || ["\\", "--", "/*", "#", "$", "[", "&\"", ":="]
            .iter()
            .any(|odd| text.contains(odd))
    {
        return false;
    }
    let Some(tokens) = tokens(&text).filter(|tokens| !tokens.is_empty()) else {
        return false;
    };
    tokens.split(|token| *token == ";").all(|statement| {
        let Some(first) = statement.first() else {
            return true;
        };
        let harmless = |(index, token): (usize, &&str)| {
            let called =
                statement.get(index + 1) == Some(&"(") && token.starts_with(is_word_character);
            let before = |distance| {
                index
                    .checked_sub(distance)
                    .map(|earlier| statement[earlier])
            };
            // Another schema's function of the same name could do anything.
            let foreign = before(1) == Some(".") && before(2) != Some("pg_catalog");
            let describes = *first == "show"
                && index == 1
                && *token == "create"
                && matches!(statement.get(2), Some(&("table" | "view" | "database")));
            (describes || !listed("sql-refused", token))
                && (!called || (!foreign && listed("sql-functions", token)))
        };
        listed("sql-statements", first) && statement.iter().enumerate().all(harmless)
    })
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Words and punctuation. A string becomes `'`, and a quoted name the name itself.
fn tokens(mut rest: &str) -> Option<Vec<&str>> {
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_start();
        let Some(first) = rest.chars().next() else {
            return Some(tokens);
        };
        let length = match first {
            // MySQL reads `1into` and `1e0into` as two words.
            '0'..='9' => rest.find(|c: char| !c.is_ascii_digit() && c != 'e'),
            _ if is_word_character(first) => rest.find(|c| !is_word_character(c)),
            _ => Some(1),
        };
        let (mut token, after) = rest.split_at(length.unwrap_or(rest.len()));
        rest = after;
        if matches!(first, '\'' | '"' | '`') {
            let (inside, after) = rest.split_once(first)?;
            rest = after;
            if first != '\'' {
                let plain = inside
                    .chars()
                    .all(|c| is_word_character(c) || " %-.".contains(c));
                token = plain.then_some(inside)?;
                if rest.trim_start().starts_with('(') {
                    return None;
                }
            }
        }
        tokens.push(token);
    }
}
