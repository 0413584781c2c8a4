//! A copy of the skills' files for commands to read. It lies among the workspaces, and expires as
//! they do.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::workspace::{FILES, FOLDER, renew, short};
use crate::exec::remove_tree;
use crate::protocol::random_id;
use crate::source::FileTree;

/// The config's `skills/`, written out when a command first needs it.
pub struct Skills {
    files: FileTree,
    pub digest: String,
}

impl Skills {
    pub fn new(tree: &FileTree) -> Self {
        let mut files = FileTree::default();
        for (path, bytes) in tree.files_in("skills") {
            files.insert(path.trim_prefix("skills/"), bytes.clone());
        }
        let digest = files.digest();
        Self { files, digest }
    }

    pub fn is_empty(&self) -> bool {
        self.files.files().next().is_none()
    }

    /// It blocks.
    pub fn write_out(&self, state: &Path, keep: Duration) -> io::Result<PathBuf> {
        let home = state
            .join(FOLDER)
            .join(format!("skills-{}", short(&self.digest)));
        let folder = home.join(FILES);
        renew(&folder, keep)?;
        if !folder.exists() {
            let draft = home.join(random_id());
            let written = self
                .write_to(&draft)
                .and_then(|()| fs::rename(&draft, &folder));
            let _ = remove_tree(&draft);
            // Another call may have got there first.
            if !folder.exists() {
                written?;
            }
        }
        Ok(folder)
    }

    fn write_to(&self, folder: &Path) -> io::Result<()> {
        for (name, bytes) in self.files.files() {
            if name.split('/').any(|part| matches!(part, "" | "..")) {
                continue;
            }
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            // A script saved on Windows would otherwise look for `/bin/sh\r`.
            let is_script = |text: &&str| text.starts_with("#!");
            let text = str::from_utf8(bytes).map(|text| text.trim_start_matches('\u{feff}'));
            match text.ok().filter(is_script) {
                Some(script) => fs::write(&path, script.replace("\r\n", "\n"))?,
                None => fs::write(&path, bytes)?,
            }
            // The tree has no modes, and commands may run as another user.
            for part in path.ancestors().take_while(|part| part.starts_with(folder)) {
                fs::set_permissions(part, Permissions::from_mode(0o755))?;
            }
        }
        Ok(())
    }
}
