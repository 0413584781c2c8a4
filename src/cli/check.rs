//! `ishu check`

use std::path::{Component, Path, PathBuf};

use serde_json::json;

use super::{Format, Global, Outcome, output};
use crate::config;
use crate::gitops::BootError;
use crate::source::{Diagnostic, Severity};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    format: Format,
    /// Print problems as line annotations for GitHub Actions
    #[arg(long, conflicts_with = "json")]
    github: bool,
}

pub fn run(global: &Global, Arguments { format, github }: Arguments) -> Outcome {
    let problems = match global.read().map_err(anyhow::Error::downcast) {
        Ok((revision, inputs)) => config::check(&revision, &inputs),
        Err(Ok(BootError::Rejected(problems))) => problems,
        Err(Ok(other)) => return Err(other.into()),
        Err(Err(other)) => return Err(other),
    };
    let errors = problems
        .iter()
        .filter(|problem| problem.severity == Severity::Error)
        .count();
    if format.json {
        output::json(&json!({"ok": errors == 0, "problems": problems}))?;
        return Ok(errors == 0);
    }
    for problem in &problems {
        output::line(match github {
            true => annotation(problem, &global.folder().unwrap_or_default()),
            false => problem.to_string(),
        });
    }
    output::line(match problems.len() - errors {
        0 if errors == 0 => "The config is sound.".to_owned(),
        warnings => format!(
            "{}, {}.",
            output::count(errors, "error"),
            output::count(warnings, "warning")
        ),
    });
    Ok(errors == 0)
}

/// A workflow command, on one line. GitHub wants the path from where the job starts.
fn annotation(problem: &Diagnostic, config: &Path) -> String {
    let escape = |text: &str| {
        let text = text.replace('%', "%25");
        text.replace('\r', "%0D").replace('\n', "%0A")
    };
    let path = config.join(&problem.file);
    let path: PathBuf = path
        .components()
        .filter(|it| *it != Component::CurDir)
        .collect();
    let file = escape(&path.to_string_lossy())
        .replace(':', "%3A")
        .replace(',', "%2C");
    let level = match problem.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    };
    let (line, column) = (problem.line, problem.column);
    let text = escape(&problem.to_string());
    format!("::{level} file={file},line={line},col={column}::{text}")
}
