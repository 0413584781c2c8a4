//! When a rule applies: to which tools, arguments, tiers, hosts and channels.

use serde_json::Value;

use crate::policy::glob::{Fit, Glob, Globs};
use crate::protocol::Circumstances;
use crate::protocol::{Action, Target};

/// An empty list restricts nothing.
#[derive(Debug, Default)]
pub struct Scope {
    pub tools: Globs,
    pub tiers: Globs,
    pub hosts: Globs,
    pub channels: Globs,
    /// A JSON pointer, and the values that it may have.
    pub arguments: Vec<(String, Vec<Glob>)>,
}

/// Where a part of a command runs.
#[derive(Clone, Copy, Debug)]
pub enum Place<'a> {
    /// With no hosts, on Ishu's own machine.
    Hosts(&'a [Target]),
    /// Reached by `ssh`, and not in the inventory under that name.
    Unlisted,
    /// In a `matches` line, which is about the command alone.
    Example,
}

impl Scope {
    /// With `every`, as for `allow`, a list argument fits only if all its items do.
    pub fn admits(&self, action: &Action, context: &Circumstances, every: bool) -> bool {
        let among = |globs: &Globs, name: &str| globs.is_empty() || globs.matches(name);
        let bare_channel = context
            .channel
            .split_once(':')
            .map_or("", |(_, channel)| channel);
        let has_value = |(pointer, wanted): &(String, Vec<Glob>)| {
            action
                .arguments
                .pointer(pointer)
                .is_some_and(|value| value_fits(value, wanted, every))
        };
        among(&self.tools, &action.tool)
            && among(&self.tiers, &context.tier)
            && (among(&self.channels, &context.channel) || among(&self.channels, bare_channel))
            && self.arguments.iter().all(has_value)
    }

    /// For `allow`.
    pub fn covers(&self, place: Place) -> bool {
        self.hosts.is_empty()
            || matches!(place, Place::Example)
            || matches!(place, Place::Hosts(hosts) if !hosts.is_empty() && hosts.iter().all(|host| self.names(host)))
    }

    /// For `ask` and `deny`.
    pub fn touches(&self, place: Place) -> Fit {
        match place {
            _ if self.hosts.is_empty() => Fit::Yes,
            Place::Hosts(hosts) => hosts.iter().any(|host| self.names(host)).into(),
            Place::Unlisted | Place::Example => Fit::Maybe,
        }
    }

    fn names(&self, host: &Target) -> bool {
        self.hosts.iter().any(|glob| selects(glob, host))
    }
}

/// In any case, as a call finds its hosts. The glob is in lower case.
pub fn selects(glob: &Glob, host: &Target) -> bool {
    let matches = |name: &String| glob.matches(&name.to_lowercase());
    let is_of_tags = glob.as_str().starts_with("tag:");
    matches(&host.id)
        || host.aliases.iter().any(matches)
        || (is_of_tags && host.tags.iter().any(|tag| matches(&format!("tag:{tag}"))))
}

fn value_fits(value: &Value, wanted: &[Glob], every: bool) -> bool {
    match value {
        Value::Array(items) if every => {
            !items.is_empty() && items.iter().all(|item| value_fits(item, wanted, every))
        }
        Value::Array(items) => items.iter().any(|item| value_fits(item, wanted, every)),
        // `/srv/docs/*` must not allow `/srv/docs/../../etc`.
        Value::String(text) if every && text.split('/').any(|part| part == "..") => false,
        Value::String(text) => wanted.iter().any(|glob| glob.matches(text)),
        other => wanted.iter().any(|glob| glob.matches(&other.to_string())),
    }
}
