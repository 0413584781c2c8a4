//! Every sentence that steers the model, as a template that the config repository can replace.

use include_dir::{Dir, include_dir};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Limits;
use super::memory::Recollection;
use crate::protocol::{Quoted, Reach};
use crate::source::{Diagnostic, FileTree, Problems, SourceFile, Templates};
use crate::tools::skills::Skill;

const ALERT_VALUES: [&str; 10] = [
    "alert", "runbook", "earlier", "deploys", "steps", "failed", "tools", "hosts", "domains", "now",
];

/// A template, with the values that it may use.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Wording<'a> {
    /// The same bytes for as long as tier and commit are, so it holds no clock and no sender.
    System {
        tier: &'a str,
        tools: &'a [&'a str],
        skills: &'a [Skill],
        runbooks: &'a [&'a str],
    },
    Question {
        time: &'a str,
        sender: &'a str,
        reach: Reach,
        earlier: &'a [Quoted],
        text: &'a str,
    },
    Alert {
        #[serde(flatten)]
        values: &'a Map<String, Value>,
    },
    Routine {
        text: &'a str,
        steps: &'a IndexMap<String, String>,
        nothing: Option<&'a str>,
    },
    StepNotRun {
        tool: &'a str,
        arguments: &'a str,
    },
    Demo {
        tools: &'a [&'a str],
    },
    Compact {},
    Summary {
        summary: &'a str,
    },
    Recalled {
        memories: &'a [Recollection],
    },
    Excerpt {
        head: &'a str,
        tail: &'a str,
        handle: &'a str,
        total: u64,
        stored: u64,
        omitted: u64,
    },
    Page {
        text: &'a str,
        next: Option<u64>,
        total: u64,
    },
    NoTool {
        tool: &'a str,
    },
    BadArguments {
        error: &'a str,
    },
    Forbidden {
        reason: &'a str,
        rule: Option<&'a str>,
    },
    Denied {
        by: &'a str,
        reason: &'a str,
    },
    LateResult {
        tool: &'a str,
        arguments: &'a str,
        text: &'a str,
    },
    AskAgain {
        sender: &'a str,
    },
    Edit {
        text: &'a str,
        instruction: &'a str,
    },
    MendMarkup {
        problems: &'a [String],
    },
    Regenerate {
        sender: &'a str,
        text: &'a str,
    },
    Beside {
        /// Names and texts.
        files: &'a [(String, String)],
        unread: &'a [String],
        viewing: Option<&'a str>,
    },
    Digested {
        excerpt: &'a str,
        summary: &'a str,
    },
    SmallTalk {},
    Title {},
    Digest {},
    NotKept {},
    Waiting {},
    Expired {},
    Undeliverable {},
    Void {},
    NotRun {},
    UnknownOutcome {},
    NoOutput {},
}

impl Wording<'_> {
    fn file(&self) -> &'static str {
        match self {
            Self::System { .. } => "system.md",
            Self::Question { .. } => "question.md",
            Self::Alert { .. } => "alert.md",
            Self::Demo { .. } => "demo.md",
            Self::Routine { .. } => "notes/routine.md",
            Self::StepNotRun { .. } => "notes/step-not-run.md",
            Self::Compact {} => "compact.md",
            Self::Summary { .. } => "notes/summary.md",
            Self::Recalled { .. } => "notes/recalled.md",
            Self::Excerpt { .. } => "notes/excerpt.md",
            Self::Page { .. } => "notes/page.md",
            Self::NoTool { .. } => "notes/no-tool.md",
            Self::BadArguments { .. } => "notes/bad-arguments.md",
            Self::Forbidden { .. } => "notes/forbidden.md",
            Self::Denied { .. } => "notes/denied.md",
            Self::LateResult { .. } => "notes/late-result.md",
            Self::AskAgain { .. } => "notes/ask-again.md",
            Self::Edit { .. } => "notes/edit.md",
            Self::MendMarkup { .. } => "notes/mend-markup.md",
            Self::Regenerate { .. } => "notes/regenerate.md",
            Self::Beside { .. } => "notes/beside.md",
            Self::Digested { .. } => "notes/digest.md",
            Self::SmallTalk {} => "small-talk.md",
            Self::Title {} => "title.md",
            Self::Digest {} => "digest.md",
            Self::NotKept {} => "notes/not-kept.md",
            Self::Waiting {} => "notes/waiting.md",
            Self::Expired {} => "notes/expired.md",
            Self::Undeliverable {} => "notes/undeliverable.md",
            Self::Void {} => "notes/void.md",
            Self::NotRun {} => "notes/not-run.md",
            Self::UnknownOutcome {} => "notes/unknown-outcome.md",
            Self::NoOutput {} => "notes/no-output.md",
        }
    }
}

pub struct Prompts {
    team: Templates,
    built_in: Templates,
}

impl Prompts {
    pub const BUILT_IN: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/prompts");

    pub fn compile(tree: &FileTree, limits: &Limits, problems: &mut Problems) -> Self {
        let mut prompts = Self {
            team: Templates::new(limits.template_fuel, limits.template_bytes),
            built_in: Templates::new(u64::MAX, usize::MAX),
        };
        let notes = Self::BUILT_IN.dirs().flat_map(Dir::files);
        for file in Self::BUILT_IN.files().chain(notes) {
            let name = file.path().to_string_lossy();
            let source = SourceFile::new(&name, file.contents_utf8().unwrap_or_default());
            prompts.built_in.add(&name, source, problems);
        }
        for path in tree.paths_in("prompts", &["md"]) {
            if let Some(file) = tree.text(path, problems) {
                prompts
                    .team
                    .add(path.trim_start_matches("prompts/"), file, problems);
            }
        }
        prompts.try_with_samples(problems);
        prompts
            .team
            .check_names("alert.md", &ALERT_VALUES, problems);
        prompts
    }

    /// Never fails: a team's template that breaks on real values gives way to the built-in one.
    pub(super) fn render(&self, wording: &Wording<'_>) -> String {
        self.try_render(wording).unwrap_or_else(|problem| {
            tracing::error!("{}", problem.headline());
            self.built_in
                .render(wording.file(), wording)
                .unwrap_or_default()
        })
    }

    pub(super) fn try_render(&self, wording: &Wording<'_>) -> Result<String, Diagnostic> {
        let file = wording.file();
        let templates = if self.team.contains(file) {
            &self.team
        } else {
            &self.built_in
        };
        templates.render(file, wording)
    }

    /// Questions to try with these tools.
    pub fn demo(&self, tools: &[&str]) -> String {
        self.render(&Wording::Demo { tools })
    }

    /// The team's own description of a tool, from `prompts/tools/NAME.md`.
    pub(super) fn tool_description(&self, tool: &str) -> Option<Result<String, Diagnostic>> {
        let file = format!("tools/{tool}.md");
        self.team
            .contains(&file)
            .then(|| self.team.render(&file, &Wording::Compact {}))
    }

    /// Finds misspelt names now, rather than in the middle of an incident.
    fn try_with_samples(&self, problems: &mut Problems) {
        let text = "sample";
        let earlier = [Quoted {
            author: text.to_owned(),
            text: text.to_owned(),
            files: Vec::new(),
        }];
        let samples = [
            Wording::Question {
                time: text,
                sender: text,
                reach: Reach::Outside,
                earlier: &earlier,
                text,
            },
            Wording::Routine {
                text,
                steps: &IndexMap::from([(text.to_owned(), text.to_owned())]),
                nothing: Some(text),
            },
            Wording::StepNotRun {
                tool: text,
                arguments: text,
            },
            Wording::Demo { tools: &[text] },
            Wording::Compact {},
            Wording::Summary { summary: text },
            Wording::Recalled {
                memories: &[Recollection::default()],
            },
            Wording::Excerpt {
                head: text,
                tail: text,
                handle: text,
                total: 3,
                stored: 2,
                omitted: 1,
            },
            Wording::Page {
                text,
                next: Some(1),
                total: 2,
            },
            Wording::NoTool { tool: text },
            Wording::BadArguments { error: text },
            Wording::Forbidden {
                reason: text,
                rule: Some(text),
            },
            Wording::Denied {
                by: text,
                reason: text,
            },
            Wording::LateResult {
                tool: text,
                arguments: text,
                text,
            },
            Wording::AskAgain { sender: text },
            Wording::Edit {
                text,
                instruction: text,
            },
            Wording::MendMarkup {
                problems: &[text.to_owned()],
            },
            Wording::Regenerate { sender: text, text },
            Wording::Beside {
                files: &[(text.to_owned(), text.to_owned())],
                unread: &[text.to_owned()],
                viewing: Some(text),
            },
            Wording::Digested {
                excerpt: text,
                summary: text,
            },
            Wording::SmallTalk {},
            Wording::Title {},
            Wording::Digest {},
            Wording::NotKept {},
            Wording::Waiting {},
            Wording::Expired {},
            Wording::Undeliverable {},
            Wording::Void {},
            Wording::NotRun {},
            Wording::UnknownOutcome {},
            Wording::NoOutput {},
        ];
        problems.extend(
            samples
                .iter()
                .filter_map(|sample| self.try_render(sample).err()),
        );
    }
}
