//! The narrow reading that `allow` gives a command: every word has to be accounted for.

use super::flags::{Flag, Kind, Operands, Role, Slot};
use super::{Grammar, Pattern, Rulebook, Setting, Shape};
use crate::policy::addresses::host_of;
use crate::policy::argument::{Argument, Certainty};
use crate::policy::glob::Fit;
use crate::policy::languages::{awk_only_reads, sed_only_reads, sql_only_reads};
use crate::policy::shell::is_name;

/// A `COUNT` above this is as good as endless.
const MOST_ROUNDS: u32 = 1000;

/// A command that fits, taken apart.
#[derive(Default)]
pub struct Reading {
    pub operands: Vec<Argument>,
    /// The words that are files, addresses or other commands.
    pub uses: Vec<(Role, Vec<Argument>)>,
}

impl Shape {
    pub fn read(
        &self,
        pattern: &Pattern,
        command: &[Argument],
        setting: &Setting,
        book: &Rulebook,
    ) -> Option<Reading> {
        let (program, arguments) = command.split_first()?;
        let never_ends = self.always_endless && !setting.bounded;
        if never_ends || !self.takes_input(setting) {
            return None;
        }
        let grammar = book.grammar(&program.text);
        let mut reader = Reader {
            shape: self,
            pattern,
            grammar,
            book,
            bounded: setting.bounded,
            rest: arguments,
            words_seen: 0,
            flags_seen: Vec::new(),
            reading: Reading::default(),
        };
        reader.read_words()?;
        reader.has_needed_flags().then_some(())?;
        (!self.excepts(arguments)).then_some(())?;
        reader.read_operands()
    }
}

struct Reader<'a> {
    shape: &'a Shape,
    pattern: &'a Pattern,
    grammar: Grammar<'a>,
    book: &'a Rulebook,
    bounded: bool,
    rest: &'a [Argument],
    words_seen: usize,
    flags_seen: Vec<&'a Flag>,
    reading: Reading,
}

impl<'a> Reader<'a> {
    fn read_words(&mut self) -> Option<()> {
        let shape = self.shape;
        let command_at = shape
            .operands
            .first()
            .and_then(|form| form.slots.iter().position(Slot::takes_the_rest));
        let any_flag = shape.takes_any_flag() && !shape.has_exceptions();
        let (mut flags_ended, mut after_dashes) = (false, false);
        while let Some((argument, rest)) = self.rest.split_first() {
            let before = std::mem::replace(&mut self.rest, rest);
            let in_words = self.words_seen < self.pattern.words.len();
            let is_flag = argument.is_flag() && !flags_ended;
            if !is_flag && !in_words && command_at == Some(self.reading.operands.len()) {
                (flags_ended || !argument.unruly).then_some(())?;
                self.reading.operands.push(argument.clone());
                self.rest = before;
                return Some(());
            }
            // Some programs, such as find, go on reading flags after `--`.
            let looks_like_flag =
                argument.is_flag() || argument.may_be_any_flag() || argument.unruly;
            if after_dashes && looks_like_flag && !any_flag && !self.expects_text() {
                return None;
            }
            if argument.may_be_any_flag() && (argument.unruly || !flags_ended) {
                (any_flag
                    && !in_words
                    && shape.operands.is_empty()
                    && self.pattern.flags.is_empty())
                .then_some(())?;
                self.reading.operands.push(argument.clone());
            } else if argument.unruly && !(any_flag || shape.any_names || flags_ended) {
                return None;
            } else if is_flag && argument.text == "--" {
                (flags_ended, after_dashes) = (true, true);
                self.flags_seen.extend(self.find("--"));
            } else if is_flag {
                self.read_flag(argument)?;
            } else if in_words {
                argument.literal()?;
                self.fill(&self.pattern.words[self.words_seen], argument, false)?;
                self.words_seen += 1;
            } else {
                flags_ended |= shape.flags_first;
                self.reading.operands.push(argument.clone());
            }
        }
        (self.words_seen == self.pattern.words.len()).then_some(())
    }

    fn expects_text(&self) -> bool {
        let mut next = self
            .shape
            .operands
            .iter()
            .filter_map(|form| form.slots.get(self.reading.operands.len()));
        next.any(|slot| slot.has(Role::Text))
    }

    /// The rule's own flags come after the subcommand, and the program's leading ones before it.
    fn known(&self) -> impl Iterator<Item = &'a Flag> + use<'a, '_> {
        let leading = self.words_seen == 0 && !self.pattern.words.is_empty();
        let endless = self.shape.endless.iter().filter(|_| self.bounded);
        let own = self
            .shape
            .all_flags()
            .chain(endless)
            .filter(move |_| !leading);
        self.pattern
            .flags
            .iter()
            .chain(own)
            .chain(self.grammar.flags(leading))
    }

    fn find(&self, name: &str) -> Option<&'a Flag> {
        self.known().find(|flag| flag.is_named(name))
    }

    fn read_flag(&mut self, argument: &Argument) -> Option<()> {
        let text = argument.text.as_str();
        (!argument.matches_files()).then_some(())?;
        let (name, value) = text
            .split_once('=')
            .map_or((text, None), |(name, value)| (name, Some(value)));
        let is_number = text.bytes().skip(1).all(|byte| byte.is_ascii_digit());
        let whole = self
            .find(name)
            .filter(|_| name.len() > 2 || value.is_none());
        if let Some(flag) = whole.or_else(|| self.find("-NUMBER").filter(|_| is_number)) {
            return self.read_value(flag, value.map(|value| argument.with_text(value)));
        }
        if text.starts_with("--") || self.known().any(Flag::is_long_with_one_dash) {
            return self.pass_over(argument);
        }
        let mut letters = text.strip_prefix('-')?.chars();
        while let Some(letter) = letters.next() {
            match self.find(&format!("-{letter}")) {
                Some(flag) if flag.value.is_some() => {
                    // The parsers of kubectl and its like drop the `=` of `-o=x`. Others keep it.
                    let dropped = if self.grammar.has_subcommands() {
                        "="
                    } else {
                        ""
                    };
                    let value = Some(letters.as_str()).filter(|value| !value.is_empty());
                    let value = value.map(|value| value.trim_prefix(dropped));
                    return self.read_value(flag, value.map(|value| argument.with_text(value)));
                }
                Some(flag) => self.flags_seen.push(flag),
                None => self.pass_over(&Argument::exact(&format!("-{letter}")))?,
            }
        }
        Some(())
    }

    /// An unknown flag before the subcommand could take it as a value, and so hide the real one.
    fn pass_over(&self, flag: &Argument) -> Option<()> {
        let placed = self.words_seen == self.pattern.words.len() || flag.text.contains('=');
        let endless = self
            .shape
            .endless
            .iter()
            .any(|endless| endless.appears_in(std::slice::from_ref(flag)) != Fit::No);
        (placed && !endless && self.shape.takes_any_flag()).then_some(())
    }

    fn read_value(&mut self, flag: &'a Flag, attached: Option<Argument>) -> Option<()> {
        // `--dry-run=false` is not the flag that a rule needs.
        if flag.value.is_some() || attached.as_ref().is_none_or(|value| value.text == "true") {
            self.flags_seen.push(flag);
        } else {
            self.flags_seen.retain(|seen| seen.names != flag.names);
        }
        match (&flag.value, attached) {
            (None, value) => value
                .is_none_or(|value| matches!(&*value.text, "true" | "false"))
                .then_some(()),
            (Some(slot), Some(value)) => self.fill(slot, &value, false),
            (Some(_), None) if flag.attached => Some(()),
            (Some(slot), None) if slot.has(Role::Command) => self.read_find_command(),
            (Some(slot), None) => {
                // With no value left, the program only complains.
                let Some((value, rest)) = self.rest.split_first() else {
                    return self.pattern.flags.is_empty().then_some(());
                };
                self.rest = rest;
                // Were the rule wrong that this flag takes a value, the next flag would go unseen.
                let is_negative = value
                    .text
                    .chars()
                    .nth(1)
                    .is_some_and(|c| c.is_ascii_digit());
                let like_flag = value.may_be_any_flag() || (value.is_flag() && !is_negative);
                (!value.unruly && (!like_flag || slot.has(Role::Text))).then_some(())?;
                self.fill(slot, value, false)
            }
        }
    }

    /// `-exec COMMAND ;`, where `{}` is anything below the folders searched.
    fn read_find_command(&mut self) -> Option<()> {
        let ends = |index: usize| match self.rest[index].text.as_str() {
            "+" => index > 0 && self.rest[index - 1].text == "{}",
            text => text == ";",
        };
        let (command, rest) = self
            .rest
            .split_at((0..self.rest.len()).find(|index| ends(*index))?);
        self.rest = &rest[1..];
        // Such a word could be `;`, and what follows it another action.
        command
            .iter()
            .all(|word| !word.is_unknown() && !word.unruly)
            .then_some(())?;
        for found in found_below(&self.reading.operands) {
            let place = |word: &Argument| match word.text.as_str() {
                "{}" => found.clone(),
                text if text.contains("{}") => Argument::unknown(),
                _ => word.clone(),
            };
            self.reading
                .uses
                .push((Role::Command, command.iter().map(place).collect()));
        }
        Some(())
    }

    fn has_needed_flags(&self) -> bool {
        let seen = |flag: &Flag| self.flags_seen.iter().any(|seen| seen.names == flag.names);
        let stops = self.bounded
            || self.shape.stops_with.is_empty()
            || self.shape.stops_with.iter().any(seen);
        stops
            && self.pattern.flags.iter().all(seen)
            && self
                .shape
                .needs
                .iter()
                .all(|choice| choice.iter().any(seen))
    }

    fn read_operands(mut self) -> Option<Reading> {
        let operands = std::mem::take(&mut self.reading.operands);
        let flag_uses = self.reading.uses.len();
        let shape = self.shape;
        let fits = |form: &Operands| {
            self.reading.uses.truncate(flag_uses);
            let mut slots = form.assign(operands.len())?.zip(&operands);
            slots.try_for_each(|((slot, repeats), operand)| self.fill(slot, operand, repeats))
        };
        match shape.operands.is_empty() {
            true => (shape.except_text.is_empty() || !operands.iter().any(Argument::matches_files))
                .then_some(())?,
            false => shape.operands.iter().find_map(fits)?,
        }
        Some(Reading {
            operands,
            ..self.reading
        })
    }

    fn fill(&mut self, slot: &Slot, argument: &Argument, repeats: bool) -> Option<()> {
        let text = argument.text.as_str();
        let kind = slot.0.iter().find(|kind| match kind {
            Kind::Literal(glob) if glob.as_str() == "*" => !argument.unruly,
            Kind::Literal(glob) => {
                argument.literal().is_some() && glob.matches(text) && !text.contains("/..")
            }
            Kind::Regex(regex) => {
                !argument.is_unknown()
                    && !argument.matches_files()
                    && regex.is_match(text.as_bytes())
            }
            Kind::Role(role) => self.plays(*role, argument, repeats),
        })?;
        match kind {
            Kind::Role(role) if slot.takes_the_rest() => {
                self.reading.uses.push((*role, self.rest.to_vec()))
            }
            Kind::Role(role) => self.reading.uses.push((*role, vec![argument.clone()])),
            _ => {}
        }
        Some(())
    }

    fn plays(&self, role: Role, argument: &Argument, repeats: bool) -> bool {
        let text = argument.text.as_str();
        // Where one word is expected, a wildcard would spill into the next operand.
        let stays_put = repeats || !argument.matches_files();
        let code = argument.literal().filter(|_| !argument.glob);
        match role {
            Role::Command | Role::Each | Role::Line => true,
            Role::Word | Role::Text => {
                !argument.matches_files() || (repeats && self.shape.except_text.is_empty())
            }
            _ if argument.is_unknown() => false,
            Role::File | Role::Tree | Role::Path | Role::Folder => stays_put,
            Role::Number => {
                !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '.')
            }
            Role::Count => {
                let count = argument.literal().and_then(|text| text.parse().ok());
                count.is_some_and(|count: u32| (1..=MOST_ROUNDS).contains(&count))
            }
            Role::Name => {
                text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
                    && text
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "_-./@".contains(c))
            }
            Role::Host => {
                !text.contains('?')
                    && !text.starts_with('-')
                    && text.split(',').all(|part| host_of(part).is_some())
            }
            Role::Remote => {
                argument.certainty == Certainty::Exact && !argument.glob && host_of(text).is_some()
            }
            Role::Url => {
                let scheme = text.split_once("://").map_or("http", |(scheme, _)| scheme);
                matches!(scheme, "http" | "https")
                    && host_of(text)
                        .is_some_and(|host| !self.book.lists("credential-addresses", &host))
            }
            Role::Variable => code.is_some_and(is_name),
            Role::Assignment => text.split_once('=').is_some_and(|(name, _)| is_name(name)),
            Role::Script => code.is_some(),
            Role::Placeholder => code.is_some_and(|text| !text.is_empty()),
            Role::Awk => code.is_some_and(awk_only_reads),
            Role::Sed => code.is_some_and(sed_only_reads),
            Role::Sql => code
                .is_some_and(|text| sql_only_reads(text, |list, word| self.book.lists(list, word))),
        }
    }
}

/// What `find` would find, given its operands.
pub fn found_below(operands: &[Argument]) -> Vec<Argument> {
    let here = [Argument::exact(".")];
    let folders = operands
        .split(|operand| matches!(&*operand.text, "(" | ")" | "!" | ","))
        .next();
    let below = |folder: &Argument| Argument {
        glob: true,
        ..folder.with_text(&format!("{}/**", folder.text))
    };
    folders
        .filter(|folders| !folders.is_empty())
        .unwrap_or(&here)
        .iter()
        .map(below)
        .collect()
}
