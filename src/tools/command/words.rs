//! Turns `run` and a call's values into a command line in which each value stays one word.

use minijinja::value::Serde;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::CommandSettings;
use crate::exec::ssh::quote;
use crate::protocol::ToolError;
use crate::source::{Node, Problems};
use crate::tools::compact::{cut, plain};
use crate::tools::template::{Piece, Scope, Template};

/// They take a program's text after an option such as `-c` or `-e`.
const INTERPRETERS: &[&str] = &[
    "ash", "bash", "dash", "fish", "ksh", "node", "perl", "python", "ruby", "runuser", "sh", "su",
    "zsh",
];

/// They join their arguments and hand them to a shell.
const JOINERS: &[&str] = &["eval", "ssh", "watch"];

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Word(#[schemars(extend("type" = ["string", "number", "boolean", "array"]))] Value);

pub struct Words {
    pub program: String,
    /// Each is kept or left out whole.
    groups: Vec<Vec<Template>>,
    /// The values that the config itself offers, which may be options.
    choices: Vec<String>,
}

impl Words {
    /// `node` is `run`.
    pub fn compile(
        settings: &CommandSettings,
        node: &Node,
        fuel: u64,
        problems: &mut Problems,
    ) -> Option<Self> {
        let names = settings.params.keys().cloned().collect();
        let scope = Scope { names, fuel };
        let (mut groups, mut earlier) = (Vec::new(), Vec::new());
        for (item, Word(written)) in node.items().iter().zip(&settings.run) {
            let words = if written.is_array() {
                item.items()
            } else {
                std::slice::from_ref(item)
            };
            let compile = |word| compile_word(word, &scope, &mut earlier, problems);
            groups.push(words.iter().map(compile).collect::<Vec<_>>());
        }
        let groups = groups.into_iter().map(|group| group.into_iter().collect());
        let groups: Vec<Vec<Template>> = groups.collect::<Option<_>>()?;
        let program = match groups.first().map(Vec::as_slice) {
            Some([first]) => Some(first.fixed_start()),
            _ => None,
        };
        let is_name = |name: &str| {
            !name.is_empty()
                && !name.starts_with('-')
                && (name.starts_with('/') || !name.contains([' ', '/']))
        };
        let Some((program, true)) = program.filter(|(name, _)| is_name(name)) else {
            let problem = node.error("`run` must begin with a program's name or full path");
            problems.push(problem.help("give each argument an item of its own, as in `[df, -h]`"));
            return None;
        };
        let params = settings.params.values();
        let choices = params.flat_map(|param| param.choices.iter().chain(&param.default));
        let choices = choices.flat_map(|it| {
            it.as_array()
                .map_or(std::slice::from_ref(it), Vec::as_slice)
        });
        Some(Self {
            program,
            groups,
            choices: choices.map(plain).collect(),
        })
    }

    pub fn line(&self, values: &Map<String, Value>) -> Result<String, ToolError> {
        let values = Serde(values).into();
        let mut line: Vec<String> = Vec::new();
        let mut takes_options = true;
        for group in &self.groups {
            let mut rendered = Vec::new();
            for template in group {
                rendered.push(self.render(template, &values, takes_options)?);
            }
            if !rendered.iter().any(Vec::is_empty) {
                takes_options &= !group
                    .iter()
                    .any(|it| it.fixed_start() == ("--".to_owned(), true));
                line.extend(rendered.concat().iter().map(|word| shell_word(word)));
            }
        }
        Ok(line.join(" "))
    }

    /// One word, one for each item of a list, or none if it is empty.
    fn render(
        &self,
        template: &Template,
        values: &minijinja::Value,
        takes_options: bool,
    ) -> Result<Vec<String>, ToolError> {
        if let (word, true) = template.fixed_start() {
            return Ok(vec![word]);
        }
        let whole = template.evaluate(values).transpose()?;
        let words = match whole.and_then(|value| serde_json::to_value(value).ok()) {
            Some(Value::Array(items)) => items
                .iter()
                .map(|it| vec![Piece::Value(plain(it))])
                .collect(),
            _ => Vec::from_iter(
                Some(template.pieces(values)?).filter(|pieces| !text(pieces).is_empty()),
            ),
        };
        for pieces in &words {
            let first = pieces.iter().find(|piece| !piece.text().is_empty());
            if let Some(Piece::Value(value)) = first
                && takes_options
                && value.starts_with('-')
                && !self.choices.contains(value)
            {
                let value = cut(value, 64);
                let refusal = format!(
                    "Wrong arguments: `{value}` begins with `-`, so it would be an option."
                );
                return Err(ToolError::Failed(refusal));
            }
        }
        Ok(words.iter().map(|pieces| text(pieces)).collect())
    }
}

/// `earlier` has the fixed text of the words before it.
fn compile_word(
    node: &Node,
    scope: &Scope,
    earlier: &mut Vec<String>,
    problems: &mut Problems,
) -> Option<Template> {
    let variables = node.without_variables(|_| String::new());
    let (message, help) = if node.is_mapping() || node.is_null() || !node.items().is_empty() {
        (
            "an argument must be text",
            "put quotes round it, as in `\"{{ name }}\"`",
        )
    } else if variables.is_some_and(|(_, values)| !values.is_empty()) {
        (
            "a command line is shown and logged, so it cannot hold a variable",
            "give it to the program under `grant.programs`; `$${` stands for a plain `${`",
        )
    } else {
        let template = Template::compile(node, scope, problems)?;
        let (start, is_fixed) = template.fixed_start();
        let would_run = !is_fixed && is_code(earlier);
        earlier.push(start);
        if !would_run {
            return Some(template);
        }
        (
            "a value here would be run as code",
            r#"pass it as an argument, as in `[sh, -c, 'du -s -- "$1"', sh, "{{ path }}"]`"#,
        )
    };
    problems.push(node.error(message).help(help));
    None
}

/// Whether the word after these is read as a program.
fn is_code(earlier: &[String]) -> bool {
    let is_one_of = |names: &[&str], word: &String| {
        let name = word.rsplit('/').next().unwrap_or_default();
        names.contains(&name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'))
    };
    // Past a script's name, `-p` is more likely a port.
    let interpreter = earlier
        .iter()
        .rposition(|word| is_one_of(INTERPRETERS, word));
    let takes_value =
        |word: &String| word.starts_with('-') && word.ends_with(['I', 'r', 'o', 'O', 'W', 'X']);
    let has_script = earlier[interpreter.unwrap_or_default()..]
        .windows(2)
        .any(|pair| !pair[1].starts_with('-') && !takes_value(&pair[0]));
    let takes_code = |option: &String| match option.strip_prefix("--") {
        Some(name) => ["command", "eval", "print"].contains(&name),
        None if has_script => option.ends_with(['c', 'e']),
        None => option.contains(['c', 'e', 'E', 'p']),
    };
    let mut options = earlier
        .iter()
        .rev()
        .take_while(|word| word.starts_with('-'));
    let mut programs = earlier
        .iter()
        .filter(|word| !matches!(word.as_str(), "sudo" | "env"));
    (interpreter.is_some() && options.any(takes_code))
        || programs.next().is_some_and(|it| is_one_of(JOINERS, it))
}

fn text(pieces: &[Piece]) -> String {
    pieces.iter().map(Piece::text).collect()
}

/// Quoted only where it has to be, since approvers read it.
fn shell_word(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-./:=,@%+".contains(letter);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => quote(word),
    }
}
