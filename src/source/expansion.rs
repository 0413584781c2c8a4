//! Expands `${VAR}` inside parsed values, leaves out optional entries, and notes the secrets.

use std::ops::Range;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::node::{Kind, Spot};
use super::values::PLACEHOLDER;
use super::{Node, Problems, Variables};

/// Below these keys a variable's value is plainly public. Everywhere else it is a secret.
const PUBLIC_KEYS: &[&str] = &[
    "address",
    "aliases",
    "allow",
    "api",
    "app_id",
    "approvers",
    "bucket",
    "catalog",
    "channel",
    "channels",
    "context_tokens",
    "cron",
    "database",
    "domains",
    "effort",
    "every",
    "expires",
    "folder",
    "git",
    "handle",
    "host",
    "host_key",
    "index",
    "jump",
    "limits",
    "max_output_tokens",
    "members",
    "mention",
    "model",
    "poll",
    "port",
    "region",
    "repository",
    "site",
    "tags",
    "teams",
    "tier",
    "timeout",
    "timezone",
    "trigger",
    "user",
    "users",
    "workgroup",
];

/// Below these keys, so is an address with no credential in it.
const URL_KEYS: &[&str] = &["api_url", "base_url", "unless", "url"];

/// A value under a key that ends like this is a secret even when the file spells it out.
const CREDENTIAL_ENDINGS: &[&str] = &[
    "token",
    "api_key",
    "access_key",
    "password",
    "secret",
    "authorization",
];

/// Below these keys of a tool, `optional` is the tool's own word and not the flag.
const DATA_KEYS: &[&str] = &["body", "examples", "form", "params", "query"];

/// An optional entry that was left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Off {
    /// Its path in the config, such as `tools.metrics`.
    pub entry: String,
    /// What would turn it on, which is mostly variables.
    pub needs: Vec<String>,
}

impl std::fmt::Display for Off {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "{}: needs {}",
            self.entry,
            self.needs.join(" and ")
        )
    }
}

#[derive(Default)]
pub struct Expansion {
    /// Names and values.
    pub secrets: Vec<(String, String)>,
    pub off: Vec<Off>,
}

impl Node {
    pub fn expand(&mut self, variables: &Variables, problems: &mut Problems) -> Expansion {
        let mut expander = Expander {
            variables,
            problems,
            path: Vec::new(),
            missing: Vec::new(),
            found: Expansion::default(),
        };
        expander.keeps(self);
        for (name, spot) in expander.missing {
            let help = format!("set {name} or {name}_FILE, or mark the entry `optional: true`");
            let problem = spot.error(format!("the variable `{name}` is not set"));
            expander.problems.push(problem.help(help));
        }
        expander.found
    }
}

struct Expander<'a> {
    variables: &'a Variables,
    problems: &'a mut Problems,
    path: Vec<String>,
    missing: Vec<(String, Spot)>,
    found: Expansion,
}

impl Expander<'_> {
    /// Expands a node, and says whether it stays in the config.
    fn keeps(&mut self, node: &mut Node) -> bool {
        let optional = self.take_optional(node) || self.is_a_disabled_server(node);
        let missing_before = self.missing.len();
        match &mut node.kind {
            Kind::Text(text) => *text = self.text(text, &node.spot, &mut node.inserted),
            Kind::List(items) => {
                let mut positions = 0..;
                items.retain_mut(|item| self.keeps_at(positions.next().unwrap_or(0), item));
            }
            Kind::Map(fields) => fields.retain(|key, field| self.keeps_at(key, &mut field.value)),
            Kind::Null | Kind::Bool(_) | Kind::Number(_) => {}
        }
        if !optional || self.missing.len() == missing_before {
            return true;
        }
        let missing = self.missing.drain(missing_before..);
        let names: IndexSet<String> = missing.map(|(name, _)| name).collect();
        let needs = names.into_iter().collect();
        let entry = self.path.join(".");
        self.found.off.push(Off { entry, needs });
        false
    }

    fn keeps_at(&mut self, key: impl ToString, node: &mut Node) -> bool {
        self.path.push(key.to_string());
        let kept = self.keeps(node);
        self.path.pop();
        kept
    }

    fn take_optional(&mut self, node: &mut Node) -> bool {
        // A mapping under that key is somebody's name for something, not the flag.
        let is_flag = node.get("optional").is_some_and(|flag| !flag.is_mapping());
        if !is_flag
            || self.path.is_empty()
            || self.is_in_a_tools(DATA_KEYS)
            || self.is_in_a_routines_data()
        {
            return false;
        }
        let flag = node.remove("optional");
        flag.and_then(|flag| flag.decode(self.problems))
            .unwrap_or(false)
    }

    /// List positions do not count.
    fn nearest_key(&self) -> &str {
        let mut keys = self.path.iter().rev();
        keys.find(|key| key.parse::<usize>().is_err())
            .map_or("", String::as_str)
    }

    fn is_in_a_step(&self) -> bool {
        let is_routine =
            |section: &String| ["alerts", "commands", "schedules"].contains(&section.as_str());
        self.path.first().is_some_and(is_routine) && self.path.iter().any(|key| key == "steps")
    }

    fn is_in_a_routines_data(&self) -> bool {
        let is_routine = ["commands", "schedules"].contains(&self.path[0].as_str());
        is_routine
            && self
                .path
                .iter()
                .skip(2)
                .any(|key| key == "args" || key == "with")
    }

    fn is_a_disabled_server(&self, node: &Node) -> bool {
        let says = |key, flag| matches!(node.at(key).kind, Kind::Bool(written) if written == flag);
        matches!(self.path.as_slice(), [section, _] if section == "mcp")
            && (says("enabled", false) || says("disabled", true))
    }

    fn is_in_a_tools(&self, keys: &[&str]) -> bool {
        matches!(self.path.as_slice(), [tools, _, key, ..] if tools == "tools" && keys.contains(&key.as_str()))
    }

    fn text(&mut self, written: &str, spot: &Spot, inserted: &mut Vec<Range<usize>>) -> String {
        if !written.contains("${") {
            self.note_spelt_out_credential(written, spot);
            return written.to_owned();
        }
        let mut expanded = String::new();
        let mut rest = written;
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                expanded.extend([before, "${"]);
                rest = after;
                continue;
            }
            let (reference, after) = after.split_once('}').unwrap_or_default();
            let start = expanded.len() + before.len();
            expanded.extend([before, &self.value(reference, spot)]);
            inserted.push(start..expanded.len());
            rest = after;
        }
        expanded + rest
    }

    fn value(&mut self, reference: &str, spot: &Spot) -> String {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        let placeholder = format!("{PLACEHOLDER}{name}>");
        let well_formed = name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if name.is_empty() || !well_formed || reference.contains("${") {
            let help = "write `${NAME}` or `${NAME:-default}`; `$${` stands for a plain `${`";
            self.problems
                .push(spot.error("this is not a variable").help(help));
            return placeholder;
        }
        let key = self.nearest_key();
        if self.is_in_a_step() && !PUBLIC_KEYS.contains(&key) && !URL_KEYS.contains(&key) {
            let problem = spot.error(format!(
                "`{name}` counts as a secret, and a step's arguments are shown and stored"
            ));
            self.problems.push(problem.help(
                "write the value itself, or give the secret to the tool, as in its `headers`",
            ));
        }
        match (self.variables.resolve(name), default) {
            (Ok(Some(value)), _) => {
                self.note_secret(name, &value);
                return value;
            }
            (Ok(None), Some(default)) => return default.to_owned(),
            (Ok(None), None) if self.variables.offline => {}
            (Ok(None), None) => self.missing.push((name.to_owned(), spot.clone())),
            (Err(cause), _) => self
                .problems
                .push(spot.error(cause).help("mend the path or the file")),
        }
        placeholder
    }

    fn note_secret(&mut self, name: &str, value: &str) {
        let url = url::Url::parse(value).ok().filter(url::Url::has_host);
        let is_bare_url = url.as_ref().is_some_and(|url| {
            url.username().is_empty() && url.password().is_none() && url.query().is_none()
        });
        let key = self.nearest_key();
        let public = PUBLIC_KEYS.contains(&key)
            || (self.path.len() == 2
                && PUBLIC_KEYS.contains(&self.path[0].as_str())
                && !self.is_credential())
            || (URL_KEYS.contains(&key) && is_bare_url);
        // Masking these would break every JSON text.
        if public || matches!(value, "true" | "false") {
            return;
        }
        self.found.secrets.push((name.to_owned(), value.to_owned()));
        // Programs print a connection string's password on its own too.
        if let Some(password) = url.as_ref().and_then(url::Url::password) {
            let password = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
            self.found
                .secrets
                .push((name.to_owned(), password.into_owned()));
        }
    }

    fn is_credential(&self) -> bool {
        let key = self
            .path
            .last()
            .map(|key| key.to_lowercase().replace('-', "_"))
            .unwrap_or_default();
        CREDENTIAL_ENDINGS
            .iter()
            .any(|ending| key.ends_with(ending))
    }

    fn note_spelt_out_credential(&mut self, value: &str, spot: &Spot) {
        // Shorter ones are stand-ins, such as `ollama` for a server that checks no key.
        let is_real = value.len() >= 8 && !value.contains("{{");
        if self.is_credential() && is_real && !self.is_in_a_tools(&["examples"]) {
            let key = self.path.last().cloned().unwrap_or_default();
            let problem =
                spot.error("everyone who can read the repository can read this credential");
            self.problems.push(
                problem
                    .help("write `${NAME}`, and set that variable")
                    .warning(),
            );
            let credential = value.trim_prefix("Bearer ");
            self.found.secrets.push((key, credential.to_owned()));
        }
    }
}
