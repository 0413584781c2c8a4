//! Replaces secrets with a recognisable mask: configured ones in any common encoding, and
//! anything with a well-known credential's shape.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::Regex;
use serde_json::Value;

use crate::protocol::MASK_PREFIX;

/// Masking anything shorter would shred ordinary text.
const SHORTEST_SECRET: usize = 4;

/// From this length a spelling is also found with white space in it, as `base64` and `od` wrap it.
const SHORTEST_WRAPPED: usize = 12;

/// A capture group, where there is one, is the part to mask.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:Proc-Type:[ -~]*|DEK-Info:[ -~]*|[A-Za-z0-9+/=\s\\])*(?:-----END [A-Z ]*-----)?",
        r"\b(?:xox[abeprs]|xapp)-[0-9]-?[A-Za-z0-9-]{10,}",
        r"\bghs_[0-9]+_[A-Za-z0-9._-]{30,}",
        r"\bgh[pousr]_[A-Za-z0-9]{30,}",
        r"\b(?:github_pat_|glpat-|sk-ant-|sk-proj-|sk-or-|sk_live_|rk_live_|hvs\.)[A-Za-z0-9_-]{20,}",
        r"\b(?:sk-|hf_|npm_)[A-Za-z0-9]{30,}",
        r"\bA[KS]IA[A-Z0-9]{16}\b",
        r"\bAIza[A-Za-z0-9_-]{35}",
        r"\beyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]+",
        r"hooks\.slack\.com/(?:services|commands|actions)/([A-Za-z0-9/]{20,})",
        r"://[A-Za-z0-9._%+-]*:([!-.0-?A-Z^-~\\]+)@",
        r"[Aa]uthorization: (?:Bearer|Basic|token) ([A-Za-z0-9._~+/=-]{16,})",
        r#"(?:aws_secret_access_key|AWS_SECRET_ACCESS_KEY|SecretAccessKey)["' =:]+([A-Za-z0-9/+]{40})"#,
    ];
    Regex::new(&format!("(?-u){}", shapes.join("|"))).expect("the shapes are valid")
});

#[derive(Default)]
pub struct Masker {
    exact: Spellings,
    wrapped: Spellings,
    longest_secret: usize,
}

#[derive(Default)]
struct Spellings {
    automaton: Option<AhoCorasick>,
    names: Vec<String>,
}

impl Spellings {
    fn new(named: Vec<(String, String)>) -> Self {
        let (names, spellings): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let automaton = (!spellings.is_empty()).then(|| {
            AhoCorasick::new(spellings)
                .expect("config limits keep secrets far below the automaton's")
        });
        Self { automaton, names }
    }

    fn find<'a>(&'a self, text: &[u8]) -> Vec<(Range<usize>, &'a str)> {
        let found = self
            .automaton
            .iter()
            .flat_map(|all| all.find_overlapping_iter(text));
        found
            .map(|found| (found.range(), self.names[found.pattern()].as_str()))
            .collect()
    }
}

impl Masker {
    /// Takes names and values.
    pub fn new(secrets: &[(String, String)]) -> Self {
        let mut spelt: Vec<(String, String)> = secrets
            .iter()
            .filter(|(_, value)| value.len() >= SHORTEST_SECRET)
            .flat_map(|(name, value)| {
                spellings(value)
                    .into_iter()
                    .map(|spelling| (name.clone(), spelling))
            })
            .collect();
        spelt.sort();
        spelt.dedup();
        let (mut wrapped, exact): (Vec<_>, Vec<_>) = spelt
            .into_iter()
            .partition(|(_, spelling)| unspaced(spelling).count() >= SHORTEST_WRAPPED);
        for (_, spelling) in &mut wrapped {
            spelling.retain(|letter| !letter.is_ascii_whitespace());
        }
        Self {
            exact: Spellings::new(exact),
            wrapped: Spellings::new(wrapped),
            longest_secret: secrets
                .iter()
                .map(|(_, value)| value.len())
                .max()
                .unwrap_or(0),
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.find(text) {
            found if found.is_empty() => Cow::Borrowed(text),
            found => Cow::Owned(replace(text, &found)),
        }
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.mask_json(field));
                if fields.keys().any(|key| !self.find(key).is_empty()) {
                    let masked = |(key, field): (String, Value)| (self.mask(&key).into(), field);
                    *fields = std::mem::take(fields).into_iter().map(masked).collect();
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// For output that nobody is watching: it holds back enough for any encoding.
    pub fn bulk_stream(&self) -> MaskStream<'_> {
        self.stream(16_384 + 4 * self.longest_secret)
    }

    /// For text that a person is reading as it comes: it holds back one secret's length.
    pub fn live_stream(&self) -> MaskStream<'_> {
        self.stream(self.longest_secret)
    }

    fn stream(&self, hold_back: usize) -> MaskStream<'_> {
        MaskStream {
            masker: self,
            held: String::new(),
            hold_back,
        }
    }

    /// Every secret's place and name, in order, with overlapping ones joined.
    fn find(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        let mut found = self.exact.find(text.as_bytes());
        if self.wrapped.automaton.is_some() {
            let mut squeezed = text.as_bytes().to_vec();
            squeezed.retain(|byte| !byte.is_ascii_whitespace());
            let wrapped = self.wrapped.find(&squeezed);
            if !wrapped.is_empty() {
                let offsets: Vec<usize> = unspaced(text).collect();
                let in_text =
                    |range: Range<usize>| offsets[range.start]..offsets[range.end - 1] + 1;
                found.extend(
                    wrapped
                        .into_iter()
                        .map(|(range, name)| (in_text(range), name)),
                );
            }
        }
        for shape in SHAPES.captures_iter(text) {
            let secret = shape.iter().flatten().last();
            found.extend(secret.map(|secret| (secret.range(), "credential")));
        }
        found.sort_by_key(|(range, _)| range.start);
        found.dedup_by(|(later, _), (earlier, _)| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        found
    }
}

/// The offsets of the bytes that are not white space.
fn unspaced(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.bytes().enumerate();
    bytes
        .filter(|(_, byte)| !byte.is_ascii_whitespace())
        .map(|(offset, _)| offset)
}

fn spellings(secret: &str) -> Vec<String> {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    let json = Value::from(secret).to_string();
    let json = json.strip_circumfix('"', '"').unwrap_or(secret);
    let mut spellings = vec![
        secret.to_owned(),
        json.to_owned(),
        json.replace('/', "\\/"),
        // As the JSON of Python, Go and Gson has it.
        escaped(json, |letter| !letter.is_ascii()),
        escaped(json, |letter| "<>&".contains(letter)),
        escaped(json, |letter| "<>&='".contains(letter)),
        secret
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;"),
        utf8_percent_encode(secret, RESERVED).to_string(),
        utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string(),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        hex::encode(secret),
        hex::encode_upper(secret),
    ];
    // Inside longer base64, a secret starts at any of three alignments. Keep the characters
    // that depend on the secret alone.
    for shift in 0..3_usize {
        let encoded = STANDARD_NO_PAD.encode([&[0, 0][..shift], secret.as_bytes()].concat());
        let own = (shift * 8).div_ceil(6)..(shift + secret.len()) * 8 / 6;
        let own = encoded.get(own).filter(|own| own.len() >= 8);
        spellings.extend(own.map(|own| own.replace('+', "-").replace('/', "_")));
        spellings.extend(own.map(str::to_owned));
    }
    // `grep` shows a key file one line at a time.
    let long_lines = secret
        .lines()
        .map(str::trim)
        .filter(|line| line.len() >= 32 && !line.starts_with("-----"));
    spellings.extend(long_lines.map(str::to_owned));
    spellings
}

fn escaped(text: &str, is_escaped: fn(char) -> bool) -> String {
    let spell = |letter: char| match is_escaped(letter) {
        true => {
            let mut units = [0; 2];
            let units = letter.encode_utf16(&mut units).iter();
            units.map(|unit| format!("\\u{unit:04x}")).collect()
        }
        false => letter.to_string(),
    };
    text.chars().map(spell).collect()
}

fn replace(text: &str, found: &[(Range<usize>, &str)]) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, name) in found {
        masked.extend([
            text.get(copied..range.start).unwrap_or_default(),
            MASK_PREFIX,
            name,
            "]",
        ]);
        copied = range.end;
    }
    masked + text.get(copied..).unwrap_or_default()
}

/// Masks text that arrives in pieces, wherever the pieces are cut.
pub struct MaskStream<'a> {
    masker: &'a Masker,
    held: String,
    hold_back: usize,
}

impl MaskStream<'_> {
    /// Takes a piece, and returns whatever can no longer be part of a secret.
    pub fn push(&mut self, piece: &str) -> String {
        // No credential is this long, and memory has to stay bounded.
        const MOST_HELD: usize = 65_536;
        self.held.push_str(piece);
        // Waiting for twice the amount keeps the work linear when pieces are tiny.
        if self.held.len() <= 2 * self.hold_back {
            return String::new();
        }
        let limit = self
            .held
            .floor_char_boundary(self.held.len() - self.hold_back);
        let word_start = self
            .held
            .split_at(limit)
            .0
            .rfind([' ', '\n'])
            .map_or(0, |space| space + 1);
        let mut cut = if limit - word_start > MOST_HELD {
            limit
        } else {
            word_start
        };
        let mut found = self.masker.find(&self.held);
        let open = found
            .iter()
            .find(|(range, _)| range.start < cut && range.end >= cut);
        if let Some((range, _)) = open {
            cut = if range.len() > MOST_HELD + self.hold_back {
                range.end
            } else {
                range.start
            };
        }
        found.retain(|(range, _)| range.end <= cut);
        let ready = replace(self.held.split_at(cut).0, &found);
        self.held.drain(..cut);
        ready
    }

    /// Returns the rest.
    pub fn finish(&mut self) -> String {
        self.masker
            .mask(&std::mem::take(&mut self.held))
            .into_owned()
    }
}
