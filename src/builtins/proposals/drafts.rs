//! What each tool's arguments would change in the live files.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::yaml;
use crate::gitops::FileChange;
use crate::protocol::ToolError;
use crate::source::{FileTree, is_config_path};

const SETTINGS: &str = "ishu.yaml";

pub struct Draft {
    pub title: String,
    pub reason: String,
    pub changes: Vec<FileChange>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edits {
    title: String,
    reason: Option<String>,
    edits: Vec<Edit>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Edit {
    path: String,
    /// Text that occurs once. Omit for a new file
    old: Option<String>,
    new: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Host {
    #[serde(skip_serializing)]
    pub id: String,
    pub address: Option<String>,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub jump: Option<String>,
    /// By default, fetched from the host
    pub host_key: Option<String>,
    aliases: Option<Vec<String>>,
    tags: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    id: String,
}

impl Edits {
    /// A file that an edit leaves empty is removed.
    pub fn draft(self, tree: &FileTree) -> Result<Draft, ToolError> {
        let mut changes: IndexMap<String, FileChange> = IndexMap::new();
        for Edit { path, old, new } in self.edits {
            let before = text_of(tree, &path)?;
            let change = changes.entry(path.clone()).or_insert(FileChange {
                path,
                after: before.clone(),
                before,
            });
            let text = edited(
                change.after.as_deref(),
                old.as_deref().filter(|old| !old.is_empty()),
                &new,
            );
            let text =
                text.map_err(|cause| ToolError::Failed(format!("{}: {cause}.", change.path)))?;
            change.after = (!text.trim().is_empty()).then_some(text);
        }
        Draft::new(
            self.title,
            self.reason.unwrap_or_default(),
            changes.into_values().collect(),
        )
    }
}

fn edited(text: Option<&str>, old: Option<&str>, new: &str) -> Result<String, String> {
    let (text, old) = match (text, old) {
        (None, None) => return Ok(format!("{}\n", new.trim_end())),
        (None, Some(_)) => return Err("there is no such file; omit `old` to make it".to_owned()),
        (Some(_), None) => {
            return Err(
                "it is there already; give `old`, so that the rest of it is kept".to_owned(),
            );
        }
        (Some(text), Some(old)) => (text, old),
    };
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let [old, new] = [old, new].map(|part| part.replace("\r\n", "\n").replace('\n', line_end));
    match text.matches(&old).count() {
        1 => Ok(text.replace(&old, &new)),
        count => Err(format!("`old` occurs {count} times, and has to occur once")),
    }
}

/// A host's entry as the file spells it, or null.
pub fn written_host(tree: &FileTree, id: &str) -> Result<Value, ToolError> {
    let text = text_of(tree, SETTINGS)?.unwrap_or_default();
    let settings: Value =
        serde_yaml::from_str(text.trim_start_matches('\u{feff}')).map_err(ToolError::failed)?;
    Ok(settings["hosts"][id].clone())
}

impl Host {
    pub fn draft(&self, tree: &FileTree) -> Result<Draft, ToolError> {
        let given = serde_json::to_value(self).map_err(ToolError::failed)?;
        if given.to_string().contains("${") {
            return Err(ToolError::failed(
                "Give the values themselves, and no variable.",
            ));
        }
        let verb = if written_host(tree, &self.id)?.is_null() {
            "Add"
        } else {
            "Change"
        };
        let fields = given
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        let change = change_settings(
            tree,
            fields.map(|(key, value)| (vec!["hosts", &self.id, key], value)),
        )?;
        Draft::new(
            format!("{verb} the host {}", self.id),
            String::new(),
            vec![change],
        )
    }
}

impl Removal {
    pub fn draft(self, tree: &FileTree) -> Result<Draft, ToolError> {
        if written_host(tree, &self.id)?.is_null() {
            return Err(ToolError::Failed(format!(
                "There is no host `{}`.",
                self.id
            )));
        }
        let change = change_settings(tree, [(vec!["hosts", &self.id], &Value::Null)].into_iter())?;
        Draft::new(
            format!("Remove the host {}", self.id),
            String::new(),
            vec![change],
        )
    }
}

impl Draft {
    fn new(title: String, reason: String, mut changes: Vec<FileChange>) -> Result<Self, ToolError> {
        changes.retain(|change| change.before != change.after);
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        if title.is_empty() || title.len() > 200 || reason.len() > 4000 {
            return Err(ToolError::failed(
                "Give a `title` of up to 200 bytes, and a `reason` of up to 4,000.",
            ));
        }
        match changes.is_empty() {
            true => Err(ToolError::failed("That would change nothing.")),
            false => Ok(Self {
                title,
                reason,
                changes,
            }),
        }
    }

    pub fn patch(&self) -> Result<String, ToolError> {
        let patches: Result<String, _> = self.changes.iter().map(FileChange::patch).collect();
        patches.map_err(ToolError::failed)
    }

    pub fn applied_to(&self, tree: &FileTree) -> FileTree {
        let is_kept =
            |(path, _): &(&str, _)| self.changes.iter().all(|change| change.path != *path);
        let mut after: FileTree = tree.files().filter(is_kept).collect();
        for change in &self.changes {
            change
                .after
                .iter()
                .for_each(|text| after.insert(&change.path, text.as_bytes()));
        }
        after
    }
}

fn change_settings<'a>(
    tree: &FileTree,
    mut values: impl Iterator<Item = (Vec<&'a str>, &'a Value)>,
) -> Result<FileChange, ToolError> {
    let before = text_of(tree, SETTINGS)?;
    let after = values.try_fold(before.clone().unwrap_or_default(), |text, (path, value)| {
        yaml::set(&text, &path, value)
    });
    let after = after.ok_or_else(|| {
        ToolError::failed(
            "`hosts` is laid out in a way that this tool cannot edit. Use config_propose.",
        )
    })?;
    let path = SETTINGS.to_owned();
    Ok(FileChange {
        path,
        before,
        after: Some(after),
    })
}

pub fn text_of(tree: &FileTree, path: &str) -> Result<Option<String>, ToolError> {
    let is_plain = path.split('/').all(|part| !part.is_empty())
        && !path.contains(|it: char| it.is_control() || it == '\\');
    if !is_config_path(path) || !is_plain || !path.contains('.') {
        return Err(ToolError::Failed(format!(
            "`{path}` is not a config file's path, such as runbooks/NAME.md."
        )));
    }
    let text = |(_, bytes): (_, &std::sync::Arc<[u8]>)| String::from_utf8(bytes.to_vec());
    let found = tree.files().find(|(name, _)| *name == path).map(text);
    found
        .transpose()
        .map_err(|_| ToolError::Failed(format!("{path} is not text.")))
}
