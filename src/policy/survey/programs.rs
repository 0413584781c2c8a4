//! What one program does with its arguments: the files, addresses and commands that they name.

use super::expand::{none_one_or_more, size};
use super::{Access, Act, Frame, Shell, Survey, Walked, unite};
use crate::policy::addresses::{find_host, host_of};
use crate::policy::argument::{Argument, Certainty, UNKNOWN, display};
use crate::policy::paths::Path;
use crate::policy::rules::{Place, Reading, Role, Rule, found_below, library_rules, program_name};
use crate::policy::shell::is_name;

impl<'a> Survey<'a> {
    /// Follows each form that a command may take.
    pub(super) fn run_each(
        &mut self,
        text: Option<&str>,
        candidates: &[Vec<Argument>],
        shell: &mut Shell,
        frame: &Frame<'a>,
    ) -> Walked<Argument> {
        if let [only] = candidates {
            return self.run(text, only, shell, frame);
        }
        let before = self.fork(shell)?;
        let mut printed = Vec::new();
        for command in candidates {
            let mut after = self.fork(&before)?;
            printed.push(self.run(text, command, &mut after, frame)?);
            shell.merge(&after);
        }
        printed.dedup();
        Ok(printed
            .pop()
            .filter(|_| printed.is_empty())
            .unwrap_or_else(Argument::unknown))
    }

    fn run(
        &mut self,
        text: Option<&str>,
        command: &[Argument],
        shell: &mut Shell,
        frame: &Frame<'a>,
    ) -> Walked<Argument> {
        let Some(first) = command.first() else {
            return Ok(Argument::unknown());
        };
        let text = text.map_or_else(|| display(command), str::to_owned);
        self.spend(size(command) + text.len())?;
        let Some(program) = first.literal().filter(|program| !program.contains('=')) else {
            self.doubt(
                &text,
                "the program's name is not known until it runs",
                frame,
            );
            self.guess(command, shell, frame)?;
            return Ok(Argument::unknown());
        };
        let read = |rule: &'a Rule| {
            let mut patterns = rule
                .subjects
                .commands
                .iter()
                .filter(|pattern| pattern.trusts_program(program));
            let reading = patterns
                .find_map(|pattern| rule.shape.read(pattern, command, &frame.setting, self.book))?;
            Some((rule, reading))
        };
        let built_in = library_rules(program_name(program)).find_map(read);
        let in_place = self
            .allows
            .iter()
            .copied()
            .filter(|rule| rule.scope.covers(frame.place));
        let own: Vec<(&Rule, Reading)> = in_place.filter_map(read).collect();

        let granting = built_in
            .iter()
            .filter(|_| self.book.uses_library)
            .chain(&own);
        let grants: Vec<&Rule> = granting.map(|(rule, _)| *rule).collect();
        let is_granted = !grants.is_empty();
        self.note(
            Act::Run {
                text: text.clone(),
                command: command.to_vec(),
                grants: grants.clone(),
            },
            frame,
        );

        let described = built_in.or_else(|| {
            own.into_iter()
                .find(|(rule, _)| !rule.shape.operands.is_empty())
        });
        let is_followed = described
            .as_ref()
            .is_some_and(|(rule, _)| rule.shape.runs_commands() || rule.read_only);
        if !is_followed && self.book.is_wrapper(command) {
            if is_granted || self.allows.iter().any(|rule| rule.subjects.is_whole_call()) {
                self.doubt(&text, "what it would run cannot be told", frame);
            }
            self.guess(command, shell, frame)?;
        } else if described.is_none() && !self.book.grammar(program).is_blind() {
            self.mention(&command[1..], shell, frame)?;
        }
        let Some((rule, reading)) = described else {
            if matches!(program, "cd" | "pushd" | "popd") {
                unite(&mut shell.folders, &[Path::unknown()], Path::unknown);
            }
            return Ok(Argument::unknown());
        };
        let passed_on = self.follow(rule, &reading, &grants, shell, frame)?;
        // Only the shell's own `cd` moves the shell.
        if let Some((_, [folder])) = reading
            .uses
            .iter()
            .map(|(role, words)| (role, &words[..]))
            .find(|(role, _)| **role == Role::Folder)
        {
            let folders = self.locate(folder, shell)?;
            match program == "cd" {
                true => shell.folders = folders,
                false => shell.folders.extend(folders),
            }
        }
        Ok(passed_on.unwrap_or_else(|| printed_by(rule, &reading, frame)))
    }

    /// Returns what the command that it runs prints, if it only passes that on.
    fn follow(
        &mut self,
        rule: &Rule,
        reading: &Reading,
        grants: &[&'a Rule],
        shell: &mut Shell,
        frame: &Frame<'a>,
    ) -> Walked<Option<Argument>> {
        let mut inner = frame.clone();
        // `timeout` ends only the client of a command that runs elsewhere.
        inner.setting.bounded =
            rule.shape.bounds || (frame.setting.bounded && !rule.shape.elsewhere);
        let mut placeholder = None;
        let mut printed = None;
        for (role, words) in &reading.uses {
            let word = &words.first().cloned().unwrap_or_default();
            match role {
                Role::File | Role::Tree | Role::Path => {
                    self.read_file(*role, word, grants, shell, frame)?
                }
                Role::Host | Role::Url | Role::Remote => {
                    let count = if *role == Role::Host { usize::MAX } else { 1 };
                    for address in word.text.splitn(count, ',').filter_map(host_of) {
                        if *role == Role::Remote {
                            let listed =
                                find_host(self.inventory, &address).map(std::slice::from_ref);
                            inner.place = listed.map_or(Place::Unlisted, Place::Hosts);
                        }
                        let grant = grants.iter().copied().find(|rule| !rule.read_only);
                        self.note(Act::Send { address, grant }, frame);
                    }
                }
                Role::Variable => {
                    self.assign(&word.text, vec![Argument::unknown()], false, shell, frame)
                }
                Role::Assignment => self.assign(
                    word.text.split('=').next().unwrap_or_default(),
                    Vec::new(),
                    true,
                    shell,
                    frame,
                ),
                Role::Placeholder => placeholder = Some(word.text.clone()),
                Role::Script | Role::Line | Role::Command | Role::Each => {
                    let mut child = if rule.shape.elsewhere {
                        Shell::fresh()
                    } else {
                        self.fork(shell)?
                    };
                    let output = self.deeper(|survey| {
                        survey.run_inner(*role, words, placeholder.as_deref(), &mut child, &inner)
                    })?;
                    printed = (rule.shape.prints.as_deref() == Some("OUTPUT")).then_some(output);
                    // `command cd` and `time cd` move the shell itself.
                    if *role == Role::Command && !rule.shape.elsewhere {
                        shell.merge(&child);
                    }
                }
                _ => {}
            }
        }
        Ok(printed)
    }

    fn read_file(
        &mut self,
        role: Role,
        word: &Argument,
        grants: &[&Rule],
        shell: &Shell,
        frame: &Frame<'a>,
    ) -> Walked<()> {
        if word.text == "-" {
            return Ok(());
        }
        // `allow "cat /etc/app.conf"` allows that file too.
        let patterns = grants.iter().flat_map(|rule| &rule.subjects.commands);
        let spelt_out = word.literal().is_some_and(|text| {
            patterns
                .flat_map(|pattern| &pattern.words)
                .any(|slot| slot.spells(text))
        });
        let (access, word) = match role {
            _ if spelt_out => (Access::Mention, word.clone()),
            _ if is_fragment(word) => (Access::Guarded, word.clone()),
            Role::Path => (
                Access::Guarded,
                word.with_text(word.text.rsplit(':').next().unwrap_or_default()),
            ),
            _ => (Access::Content, word.clone()),
        };
        for path in self.files(&word, shell)? {
            let path = if role == Role::Tree {
                path.and_below()
            } else {
                path
            };
            self.note(Act::Read(path, access), frame);
        }
        Ok(())
    }

    fn run_inner(
        &mut self,
        role: Role,
        words: &[Argument],
        placeholder: Option<&str>,
        shell: &mut Shell,
        frame: &Frame<'a>,
    ) -> Walked<Argument> {
        if role == Role::Each {
            let candidates = fed_by_xargs(words, placeholder, frame.setting.input.as_ref());
            let mut frame = frame.clone();
            frame.setting.input = None;
            self.run_each(None, &candidates, shell, &frame)?;
            return Ok(Argument::unknown());
        }
        if role == Role::Command {
            let assigned = |word: &Argument| {
                Some(word.text.split_once('=')?.0.to_owned())
                    .filter(|name| is_name(name) && !word.unruly)
            };
            let names: Vec<String> = words.iter().map_while(assigned).collect();
            names
                .iter()
                .for_each(|name| self.assign(name, Vec::new(), true, shell, frame));
            if names.len() == words.len() {
                self.doubt(&display(words), "it names no command", frame);
            }
            return self.run(None, &words[names.len()..], shell, frame);
        }
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        // File names and other output become code here, however they were quoted.
        if words
            .iter()
            .any(|word| word.certainty != Certainty::Exact || word.unruly || word.matches_files())
        {
            self.doubt(
                &display(words),
                "the script is not known until it runs",
                frame,
            );
        }
        if texts.concat().is_empty() {
            self.doubt(
                &display(words),
                "with no script, a shell may read one from its input",
                frame,
            );
        }
        shell.variables.clear();
        self.source(&texts.join(" "), shell, frame)
    }
}

/// With no process or several, `/proc/$(pgrep x)/limits` falls apart into `/proc//limits`, or
/// `/proc/1` and `1/limits`. The whole path is judged as well, so such fragments are let pass.
fn is_fragment(word: &Argument) -> bool {
    let tail = ["/proc//", "/proc/", "1/"]
        .iter()
        .find_map(|start| word.text.strip_prefix(start));
    let is_one_name = |tail: &str| is_name(tail.trim_start_matches("net/")) || tail == "1";
    let is_number = word.text.chars().all(|c| c.is_ascii_digit() || c == '.');
    word.certainty == Certainty::Sample && (is_number || tail.is_some_and(is_one_name))
}

fn printed_by(rule: &Rule, reading: &Reading, frame: &Frame) -> Argument {
    let printed = match rule.shape.prints.as_deref() {
        None | Some("OUTPUT") => None,
        Some("INPUT") => frame
            .setting
            .input
            .clone()
            .filter(|input| input.literal().is_none()),
        Some("OPERANDS") => {
            let texts: Option<Vec<&str>> = reading.operands.iter().map(Argument::literal).collect();
            texts.map(|texts| Argument::exact(texts.join(" ").trim_end_matches('\n')))
        }
        Some("FOUND") => match &found_below(&reading.operands)[..] {
            [found] => Some(Argument {
                unruly: true,
                ..found.clone()
            }),
            _ => None,
        },
        Some(sample) => Some(Argument::sample(sample)),
    };
    printed.unwrap_or_else(Argument::unknown)
}

/// The commands that `xargs` would run.
fn fed_by_xargs(
    words: &[Argument],
    placeholder: Option<&str>,
    input: Option<&Argument>,
) -> Vec<Vec<Argument>> {
    // Known text is no help, as xargs has its own quoting and may take the words one at a time.
    let item = input
        .filter(|input| input.literal().is_none())
        .cloned()
        .unwrap_or_else(Argument::unknown);
    let Some(placeholder) = placeholder else {
        let with = |items: Argument| {
            let items = items
                .text
                .split_whitespace()
                .map(|text| items.with_text(text));
            words.iter().cloned().chain(items).collect()
        };
        return none_one_or_more(item).into_iter().map(with).collect();
    };
    let place = |word: &Argument| match item.certainty {
        _ if !word.text.contains(placeholder) => word.clone(),
        _ if word.text == placeholder => item.clone(),
        Certainty::Sample => Argument {
            certainty: word.certainty.max(Certainty::Sample),
            ..word.with_text(&word.text.replace(placeholder, &item.text))
        },
        _ => Argument {
            certainty: Certainty::Unknown,
            ..word.with_text(&word.text.replace(placeholder, UNKNOWN))
        },
    };
    vec![words.iter().map(place).collect()]
}
