//! Tells commands from questions. Slack allows no slash command in a thread, so a message can be one.

use super::{Engine, Setup, TeamCommand};
use crate::protocol::{Intent, Invocation, Request, ThreadId};

impl Engine {
    pub(super) fn resolve_command(&self, setup: &Setup, request: &mut Request) {
        let (line, is_marked) = match &request.intent {
            Intent::Say { text } => match text.trim().strip_prefix('/') {
                Some(line) => (line.to_owned(), true),
                None => (text.trim().to_owned(), false),
            },
            Intent::Command { name, arguments } => (format!("{name} {arguments}"), true),
            _ => return,
        };
        let line = line.trim_prefix("ishu ").trim();
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let (name, arguments) = (name.to_lowercase(), arguments.trim().to_owned());
        let is_bare = arguments.is_empty();
        if is_bare && matches!(name.trim_end_matches(['.', '!']), "stop" | "cancel") {
            request.intent = Intent::Stop;
            return;
        }
        if !is_marked && !request.addressed {
            return;
        }
        if let Some((command, typed)) = setup.routines.command_in(line)
            && (is_marked || reads_as_arguments(command, typed))
        {
            return invoke(command, typed, is_marked, request);
        }
        let is_command = match self.command(&name) {
            Some(command) => is_marked || (is_bare && !command.needs_slash),
            // `/tmp is full` is a question, but `/hlep` is a slip.
            None => is_marked && is_bare && !name.contains('/'),
        };
        if is_command {
            request.intent = Intent::Command { name, arguments };
        }
    }
}

/// Without a slash, `health api` is a command, and `health of the api?` is a question.
fn reads_as_arguments(command: &TeamCommand, typed: &str) -> bool {
    let is_few = typed.split_whitespace().count() <= command.params.names().count();
    typed.is_empty() || (is_few && !typed.ends_with('?') && command.parse(typed).is_ok())
}

fn invoke(command: &TeamCommand, typed: &str, is_marked: bool, request: &mut Request) {
    let is_slash_command = matches!(request.intent, Intent::Command { .. });
    if is_slash_command || command.is_private {
        request.thread = ThreadId(format!("{}#{}", request.thread, request.id));
    }
    if command.is_private {
        request.reply_to.only_for = request.sender.split_once(':').map(|(_, id)| id.to_owned());
    } else if is_slash_command {
        request.reply_to.anchor = Some(request.thread.clone());
    }
    request.intent = Intent::Run(Box::new(Invocation {
        routine: command.routine_id(),
        summary: format!("/{} {typed}", command.name).trim_end().to_owned(),
        arguments: typed.to_owned(),
        is_unmarked: !is_marked,
        ..Invocation::default()
    }));
}
