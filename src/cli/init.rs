//! `ishu init`. The starter is this repository's own root, built into the program.

use std::io::{IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use include_dir::{Dir, DirEntry, include_dir};

use super::{Global, Outcome, output};
use crate::engine::Prompts;
use crate::policy::Member;

const CONFIG: &str = include_str!("../../ishu.yaml");
const VARIABLES: &str = include_str!("../../.env.example");
const NO_ADMINS: &str = "# - slack:U0123456789";
const IGNORED: [&str; 3] = [".env", ".ishu/", "*.redb.gz"];
const FILES: [(&str, &str); 4] = [
    (
        ".github/workflows/ishu-plan.yml",
        include_str!("../../deploy/plan-workflow.yml"),
    ),
    (".env.example", VARIABLES),
    ("ishu.schema.json", include_str!("../../ishu.schema.json")),
    ("manifest.json", include_str!("../../manifest.json")),
];
const FOLDERS: [(&str, Dir<'static>); 6] = [
    ("commands", include_dir!("$CARGO_MANIFEST_DIR/commands")),
    ("schedules", include_dir!("$CARGO_MANIFEST_DIR/schedules")),
    ("policies", include_dir!("$CARGO_MANIFEST_DIR/policies")),
    ("prompts", Prompts::BUILT_IN),
    ("runbooks", include_dir!("$CARGO_MANIFEST_DIR/runbooks")),
    ("skills", include_dir!("$CARGO_MANIFEST_DIR/skills")),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write it [default: the config directory]
    directory: Option<PathBuf>,
    /// The Slack id of the first person in the privileged tier, such as U0123456789
    #[arg(long, value_name = "SLACK_ID", value_parser = admin)]
    admin: Option<Member>,
}

pub fn run(global: &Global, arguments: Arguments) -> Outcome {
    let root = &arguments
        .directory
        .or(global.folder())
        .unwrap_or(".".into());
    let config = root.join("ishu.yaml");
    ensure!(
        !config.exists(),
        "{} is there already; nothing was changed",
        config.display()
    );
    let admin = match arguments.admin {
        None if std::io::stdin().is_terminal() => ask_for_admin()?,
        given => given,
    };
    for (name, text) in FILES {
        write_new(&root.join(name), text.as_bytes())?;
    }
    for (name, folder) in FOLDERS {
        write_folder(&root.join(name), &folder)?;
    }
    ignore_secrets(&root.join(".gitignore")).context("cannot write .gitignore")?;
    if !root.join(".env").exists() {
        let mut owner_only = std::fs::File::options();
        let file = owner_only
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(root.join(".env"));
        file.and_then(|mut it| it.write_all(VARIABLES.as_bytes()))
            .context("cannot write .env")?;
    }
    let members = admin.map(|admin| format!("- {}", admin.as_str()));
    let text = CONFIG.replacen(NO_ADMINS, members.as_deref().unwrap_or(NO_ADMINS), 1);
    // Last, so that a run that failed can be repeated.
    write_new(&config, text.as_bytes())?;
    output::line(format!(
        "Wrote a starter config to {}. In that folder:\n\n  \
         ishu ask \"the disk is full\"   works at once, from the runbooks\n  \
         ishu slack manifest --url     gives a link that creates the Slack app\n  \
         $EDITOR .env                  takes its two tokens, and a model's key\n  \
         ishu doctor                   tries everything\n  \
         ishu run\n\n\
         To deploy by merging, `git init -b main`, push, and add `--config GIT_URL`.",
        root.display()
    ));
    Ok(true)
}

fn admin(typed: &str) -> Result<Member, String> {
    let id = typed.trim().trim_start_matches("slack:");
    let member = Member::try_from(format!("slack:{id}"))
        .ok()
        .filter(|_| id.starts_with(['U', 'W', 'S']));
    member.ok_or_else(|| {
        "a Slack id looks like U0123456789; find yours in your profile, under Copy member ID"
            .to_owned()
    })
}

fn ask_for_admin() -> anyhow::Result<Option<Member>> {
    let question = "Your Slack member id, for the privileged tier (Enter to skip): ";
    let typed = rustyline::DefaultEditor::new()?.readline(question)?;
    let answer = (!typed.trim().is_empty()).then(|| admin(&typed));
    answer.transpose().map_err(|cause| anyhow!(cause))
}

fn write_folder(root: &Path, folder: &Dir<'_>) -> anyhow::Result<()> {
    folder.entries().iter().try_for_each(|entry| match entry {
        DirEntry::Dir(inner) => write_folder(root, inner),
        DirEntry::File(file) => write_new(&root.join(file.path()), file.contents()),
    })
}

fn write_new(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    if path.symlink_metadata().is_ok() {
        output::aside(format!("Kept your {}", path.display()));
        return Ok(());
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(path, bytes));
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn ignore_secrets(path: &Path) -> std::io::Result<()> {
    let mut file = std::fs::File::options()
        .create(true)
        .append(true)
        .open(path)?;
    let before = String::from_utf8_lossy_owned(std::fs::read(path)?);
    if !before.is_empty() && !before.ends_with('\n') {
        writeln!(file)?;
    }
    let mut missing = IGNORED
        .iter()
        .filter(|pattern| !before.lines().any(|line| line == **pattern));
    missing.try_for_each(|pattern| writeln!(file, "{pattern}"))
}
