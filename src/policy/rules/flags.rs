//! The notation for a program's flags and operands, as in `-n|--lines=NUMBER` and `WORD FILE...`.

use regex::bytes::{Regex, RegexBuilder};

use crate::policy::argument::{Argument, Certainty};
use crate::policy::glob::{Fit, Glob};

#[derive(Clone, Debug)]
pub struct Flag {
    /// Its spellings.
    pub names: Vec<Box<str>>,
    pub value: Option<Slot>,
    /// The value is optional, and so has to be attached.
    pub attached: bool,
}

impl Flag {
    /// `-[ab]` is short for `-a -b`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        let mut flags = Vec::new();
        for word in text.split_whitespace() {
            let (names, value) = word
                .split_once('=')
                .map_or((word, None), |(names, value)| (names, Some(value)));
            let attached = value.is_some_and(|value| value.starts_with('?'));
            let value = value
                .map(|value| Slot::parse(value.trim_start_matches('?')))
                .transpose()?;
            let spellings: Vec<Vec<Box<str>>> = match names.strip_circumfix("-[", ']') {
                Some(letters) => letters
                    .chars()
                    .map(|letter| vec![format!("-{letter}").into()])
                    .collect(),
                None => vec![names.split('|').map(Into::into).collect()],
            };
            if spellings
                .iter()
                .flatten()
                .any(|name| !name.starts_with('-') && **name != *"*")
            {
                return Err(format!(
                    "`{word}` is not a flag; write one like `-v` or `-n|--lines=`"
                ));
            }
            flags.extend(spellings.into_iter().map(|names| Self {
                names,
                value: value.clone(),
                attached,
            }));
        }
        Ok(flags)
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| **own == *name)
    }

    /// Whether it is like find's `-name`. Such programs do not take `-ab` for `-a -b`.
    pub fn is_long_with_one_dash(&self) -> bool {
        self.names
            .iter()
            .any(|name| name.len() > 2 && !name.starts_with("--") && **name != *"-NUMBER")
    }

    /// Looks for it in every way that a program might accept it: bundled, abbreviated, anywhere.
    pub fn appears_in(&self, arguments: &[Argument]) -> Fit {
        Fit::any(arguments.iter().enumerate().map(|(index, argument)| {
            if argument.is_unknown() {
                return Fit::Maybe;
            }
            let tails = self
                .names
                .iter()
                .filter_map(|name| after_name(name, &argument.text));
            Fit::any(
                tails.map(|tail| match (&self.value, arguments.get(index + 1)) {
                    (None, _) => Fit::Yes,
                    (Some(slot), Some(next)) if tail.is_empty() => slot.may_be(next),
                    (Some(slot), _) => {
                        slot.may_be(&argument.with_text(tail.trim_start_matches('=')))
                    }
                }),
            )
        }))
    }
}

fn after_name<'a>(name: &str, typed: &'a str) -> Option<&'a str> {
    let letters = typed.strip_prefix('-')?;
    let (typed_name, tail) = typed.split_at(typed.find('=').unwrap_or(typed.len()));
    match name.strip_prefix('-')? {
        letter if letter.len() == 1 && letters.starts_with('-') => None,
        letter if letter.len() == 1 => letters.split_once(letter).map(|(_, tail)| tail),
        long if long.starts_with('-') => {
            (typed_name.len() > 2 && name.starts_with(typed_name)).then_some(tail)
        }
        long => (typed_name.trim_start_matches('-') == long).then_some(tail),
    }
}

/// What a value or an operand may be. The first choice that fits says what it is.
#[derive(Clone, Debug)]
pub struct Slot(pub Vec<Kind>);

#[derive(Clone, Debug)]
pub enum Kind {
    Literal(Glob),
    Regex(Regex),
    Role(Role),
}

/// `docs/policies.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Word,
    Text,
    Name,
    Number,
    Count,
    File,
    Tree,
    Path,
    Folder,
    Host,
    Url,
    Remote,
    Variable,
    Assignment,
    Awk,
    Sed,
    Sql,
    Script,
    Command,
    Line,
    Each,
    Placeholder,
}

impl Role {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "WORD" | "" => Self::Word,
            "TEXT" => Self::Text,
            "NAME" => Self::Name,
            "NUMBER" => Self::Number,
            "COUNT" => Self::Count,
            "FILE" => Self::File,
            "TREE" => Self::Tree,
            "PATH" => Self::Path,
            "FOLDER" => Self::Folder,
            "HOST" => Self::Host,
            "URL" => Self::Url,
            "REMOTE" => Self::Remote,
            "VARIABLE" => Self::Variable,
            "ASSIGNMENT" => Self::Assignment,
            "AWK" => Self::Awk,
            "SED" => Self::Sed,
            "SQL" => Self::Sql,
            "SCRIPT" => Self::Script,
            "COMMAND" => Self::Command,
            "LINE" => Self::Line,
            "EACH" => Self::Each,
            "PLACEHOLDER" => Self::Placeholder,
            _ => return None,
        })
    }
}

impl Slot {
    pub fn parse(text: &str) -> Result<Self, String> {
        if let Some(regex) = text.strip_prefix('~') {
            return Ok(Self(vec![Kind::Regex(compile_regex(&format!(
                "^(?:{regex})$"
            ))?)]));
        }
        let kind = |choice| {
            Role::named(choice).map_or_else(|| Kind::Literal(Glob::new(choice)), Kind::Role)
        };
        Ok(Self(text.split('|').map(kind).collect()))
    }

    pub fn literals(text: &str) -> Self {
        Self(
            text.split('|')
                .map(|choice| Kind::Literal(Glob::new(choice)))
                .collect(),
        )
    }

    pub fn has(&self, role: Role) -> bool {
        self.0
            .iter()
            .any(|kind| matches!(kind, Kind::Role(own) if *own == role))
    }

    /// Whether it names just this text, with no wildcard.
    pub fn spells(&self, text: &str) -> bool {
        self.0
            .iter()
            .any(|kind| matches!(kind, Kind::Literal(glob) if glob.as_str() == text))
    }

    /// Whether it is a command, which takes all the words that are left.
    pub fn takes_the_rest(&self) -> bool {
        self.has(Role::Command) || self.has(Role::Line) || self.has(Role::Each)
    }

    /// For `ask` and `deny`, which ignore case and see through `//` and `/./`.
    pub fn may_be(&self, argument: &Argument) -> Fit {
        let text = &argument.text;
        let tidy = text.starts_with('/').then(|| {
            crate::policy::paths::Path::default()
                .join(argument)
                .to_string()
        });
        let spellings = [
            Some(text.clone()),
            Some(text.to_lowercase()),
            Some(text.to_uppercase()),
            tidy,
        ];
        Fit::any(self.0.iter().map(|kind| match kind {
            Kind::Literal(glob) if glob.as_str() == "*" => Fit::Yes,
            _ if argument.certainty != Certainty::Exact => Fit::Maybe,
            Kind::Literal(glob) if spellings.iter().flatten().any(|text| glob.matches(text)) => {
                Fit::Yes
            }
            Kind::Literal(glob) => Fit::maybe_if(argument.glob && glob.overlap(text).is_some()),
            Kind::Regex(regex) => regex.is_match(text.as_bytes()).into(),
            Kind::Role(_) => Fit::Yes,
        }))
    }
}

pub fn compile_regex(text: &str) -> Result<Regex, String> {
    let mut builder = RegexBuilder::new(text);
    builder
        .unicode(false)
        .case_insensitive(true)
        .dot_matches_new_line(true)
        .size_limit(1 << 20);
    builder.build().map_err(|error| {
        let cause = error.to_string();
        format!(
            "this regular expression is not valid ({})",
            cause.lines().last().unwrap_or_default()
        )
    })
}

/// One way to give a command its operands.
#[derive(Debug)]
pub struct Operands {
    pub slots: Vec<Slot>,
    required: usize,
    /// The slot marked `...`, which takes any number.
    repeated: Option<usize>,
}

impl Operands {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut operands = Self {
            slots: Vec::new(),
            required: 0,
            repeated: None,
        };
        for (index, word) in text.split_whitespace().enumerate() {
            let optional = word.strip_circumfix('[', ']');
            let repeated = word.strip_suffix("...");
            if repeated.is_some() && operands.repeated.replace(index).is_some() {
                return Err("only one operand can repeat".to_owned());
            }
            operands.required += usize::from(optional.or(repeated).is_none());
            operands
                .slots
                .push(Slot::parse(optional.or(repeated).unwrap_or(word))?);
        }
        Ok(operands)
    }

    /// The slot for each of `count` operands, and whether it repeats.
    pub fn assign(&self, count: usize) -> Option<impl Iterator<Item = (&Slot, bool)>> {
        let repeats = (count + 1).saturating_sub(self.slots.len());
        let fits = count >= self.required && (self.repeated.is_some() || count <= self.slots.len());
        fits.then(|| {
            self.slots
                .iter()
                .enumerate()
                .flat_map(move |(index, slot)| {
                    let repeated = self.repeated == Some(index);
                    std::iter::repeat_n((slot, repeated), if repeated { repeats } else { 1 })
                })
        })
    }
}
