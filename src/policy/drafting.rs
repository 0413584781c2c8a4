//! Writes the narrowest rule that would have let an action run unasked.

use crate::protocol::Action;

/// A whole policy file, with a test that shows that the rule does its job. Nothing for a command
/// line that is more than plain words, since a rule's pattern could mean more than it does.
pub fn rule_allowing(action: &Action, tier: &str) -> Option<String> {
    let is_plain = |text: &str| {
        text.chars()
            .all(|it| it.is_alphanumeric() || " _-./:=@,+".contains(it))
    };
    let hosts: Vec<&str> = action.hosts.iter().map(|host| host.id.as_str()).collect();
    let mut scope = format!("tool=\"{}\" tier=\"{tier}\"", action.tool);
    if !hosts.is_empty() {
        scope += &format!(" hosts=\"{}\"", hosts.join(" "));
    }
    let Some(line) = action.command.as_deref().map(str::trim) else {
        return is_plain(tier).then(|| format!("allow {scope}\n"));
    };
    // A wrapper is judged apart from what it runs. With options, it is no longer so plain what that is.
    let command = line.trim_prefix("sudo ");
    (is_plain(line) && is_plain(tier) && !command.starts_with('-')).then(|| {
        format!("allow \"{command}\" {scope} {{ exact; }}\n\ntest \"it runs unasked\" {scope} command=\"{line}\" expect=\"allow\"\n")
    })
}
