//! `ishu render`

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Format, Outcome, output};
use crate::render::markup::{self, Spelling};
use crate::render::slack_messages;
use crate::source::{Diagnostic, Severity, SourceFile};

const BUILDER: &str = "https://app.slack.com/block-kit-builder#";
const MOST_BYTES: u64 = 4 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Markdown with `jsx` or `pug` fences, a .jsx or .pug file, or Block Kit JSON. `-` is standard input
    file: PathBuf,
    /// Print it as markup in this spelling
    #[arg(long, value_name = "SPELLING", value_parser = ["jsx", "pug"], conflicts_with = "json")]
    to: Option<String>,
    /// Write the pictures that it draws into this folder
    #[arg(long, value_name = "DIR")]
    pictures: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Outcome {
    let name = arguments.file.display().to_string();
    let text = read(&arguments.file).with_context(|| format!("cannot read {name}"))?;
    let spelling = arguments.to.as_deref().and_then(Spelling::named);
    let (document, added_lines) = document(&arguments.file, text, spelling)?;
    // A position is one in the markup, which for JSON is not the file.
    let name = if added_lines.is_some() {
        name
    } else {
        format!("{name} as markup")
    };
    let no_results = &mut |_: &str| Err("no tool runs here".to_owned());
    let mut problems = markup::problems(&name, &document, None);
    for problem in &mut problems {
        problem.line = problem.line.saturating_sub(added_lines.unwrap_or(0)).max(1);
        output::aside(problem.to_string());
    }
    let is_valid = problems.iter().all(|it| it.severity == Severity::Warning);
    if let Some(spelling) = spelling {
        output::line(markup::respelt(&document, spelling).trim_end());
        return Ok(is_valid);
    }
    let document = markup::bound(&document, no_results);
    if let Some(folder) = &arguments.pictures {
        write_pictures(&document, folder)?;
    }
    let messages = slack_messages(&document);
    if arguments.format.json {
        let messages = messages.iter();
        let payloads = messages.map(|it| json!({"text": it.text, "blocks": it.blocks}));
        return output::json(&payloads.collect::<Value>()).map(|()| is_valid);
    }
    output::line(markup::readable(&document).trim_end());
    for message in messages {
        let payload = json!({"blocks": message.blocks}).to_string();
        let encoded = utf8_percent_encode(&payload, NON_ALPHANUMERIC);
        output::line(format!("\n{BUILDER}{encoded}"));
    }
    Ok(is_valid)
}

/// Decoded as a config file would be.
fn read(path: &Path) -> anyhow::Result<String> {
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path)?),
    };
    let mut bytes = Vec::new();
    source.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MOST_BYTES, "it is over 4 MiB");
    let file = SourceFile::decode("", &bytes).map_err(|problem| anyhow!(problem.message))?;
    Ok(file.text.clone())
}

/// The Markdown that a file stands for and, unless it was converted, how many lines were put above
/// its first.
fn document(
    path: &Path,
    text: String,
    to: Option<Spelling>,
) -> anyhow::Result<(String, Option<usize>)> {
    let extension = path
        .extension()
        .map(|it| it.to_string_lossy().to_lowercase());
    let extension = extension.as_deref();
    if let Some(spelling) = extension.and_then(Spelling::named) {
        let document = format!("```{}\n{}\n```", spelling.name(), text.trim_end());
        let cause = "it does not begin with one of Ishu's components";
        ensure!(markup::is_in(&document), "{}: {cause}", path.display());
        return Ok((document, Some(1)));
    }
    match serde_json::from_str(&text) {
        Ok(json @ (Value::Array(_) | Value::Object(_))) => {
            let converted = markup::from_blocks(&blocks(json), to.unwrap_or(Spelling::Pug));
            Ok((converted.map_err(|cause| anyhow!(cause))?, None))
        }
        Err(error) if extension == Some("json") => {
            let problem = Diagnostic::in_file(&path.display().to_string(), "this is not JSON");
            Err(anyhow!(problem.at(error.line(), error.column()).headline()))
        }
        _ => Ok((text, Some(0))),
    }
}

/// Of a block, a message, or a list of either.
fn blocks(mut json: Value) -> Vec<Value> {
    match json {
        Value::Array(items) => items.into_iter().flat_map(blocks).collect(),
        _ if json.get("blocks").is_some() && json.get("attachments").is_none() => {
            blocks(json["blocks"].take())
        }
        block => vec![block],
    }
}

fn write_pictures(document: &str, folder: &Path) -> anyhow::Result<()> {
    let pictures = markup::pictures(document);
    if pictures.is_empty() {
        output::aside("nothing here is drawn; only dense charts and banners are");
    }
    std::fs::create_dir_all(folder)?;
    for (number, picture) in (1..).zip(pictures) {
        let path = folder.join(format!("{number}.png"));
        match picture.png() {
            Some(png) => std::fs::write(&path, png)?,
            None => output::aside(format!(
                "the font cannot write the text of {}",
                path.display()
            )),
        }
    }
    Ok(())
}
