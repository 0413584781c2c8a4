//! Where backups are kept: a folder, or a prefix in a bucket.

use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Seek};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use jiff::civil::DateTime;

use crate::clients::aws::{Bucket, Client};
use crate::config::BackupSettings;

const NAME: &str = "ishu-%Y%m%dT%H%M%SZ.redb.gz";

pub enum Vault {
    Folder(PathBuf),
    /// The prefix is empty or ends in `/`.
    Bucket(Box<Bucket>, String),
}

impl Vault {
    pub fn of(settings: &BackupSettings, http: &reqwest::Client) -> Self {
        let place = settings.bucket.trim_start_matches("s3://");
        let mut parts = place.split('/').filter(|part| !part.is_empty());
        let Some(name) = parts.next() else {
            return Self::Folder(settings.folder.clone());
        };
        let url = Some(settings.url.clone()).filter(|url| !url.is_empty());
        let bucket = Bucket {
            client: Client::new(settings.account(), "s3", url),
            http: http.clone(),
            name: name.to_owned(),
        };
        Self::Bucket(
            Box::new(bucket),
            parts.map(|part| format!("{part}/")).collect(),
        )
    }

    pub fn address_of(&self, name: &str) -> String {
        match self {
            Self::Folder(folder) => folder.join(name).display().to_string(),
            Self::Bucket(bucket, prefix) => format!("s3://{}/{prefix}{name}", bucket.name),
        }
    }

    /// Stores a backup as the newest, and gives its address.
    pub async fn add(&self, backup: File) -> anyhow::Result<String> {
        let name = Self::name_after(&self.backups().await?)?;
        self.put(&name, backup).await?;
        Ok(self.address_of(&name))
    }

    /// It sorts after all of these, even if a clock has been wrong.
    pub(super) fn name_after(backups: &[String]) -> anyhow::Result<String> {
        let name = Timestamp::now().strftime(NAME).to_string();
        let Some(newest) = backups.last().filter(|newest| **newest >= name) else {
            return Ok(name);
        };
        let next = DateTime::strptime(NAME, newest)?.checked_add(Duration::from_secs(1))?;
        Ok(next.strftime(NAME).to_string())
    }

    pub async fn has(&self, name: &str) -> anyhow::Result<bool> {
        Ok(match self {
            Self::Folder(folder) => folder.join(name).exists(),
            Self::Bucket(bucket, prefix) => {
                let names = bucket.names(&format!("{prefix}{name}")).await?;
                names.iter().any(|there| there == name)
            }
        })
    }

    /// The file is there whole or not at all.
    pub async fn put(&self, name: &str, file: File) -> anyhow::Result<()> {
        let written = match self {
            Self::Bucket(bucket, prefix) => bucket.put(&format!("{prefix}{name}"), file).await,
            Self::Folder(folder) => {
                let path = folder.join(name);
                tokio::task::spawn_blocking(move || write_whole(&path, file)).await?
            }
        };
        written.with_context(|| format!("cannot write {}", self.address_of(name)))
    }

    /// A download goes to a nameless file in `scratch`.
    pub async fn get(&self, name: &str, scratch: &Path) -> anyhow::Result<File> {
        let fetch = async {
            match self {
                Self::Folder(folder) => anyhow::Ok(File::open(folder.join(name))?),
                Self::Bucket(bucket, prefix) => {
                    let mut file = tempfile::tempfile_in(scratch)?;
                    bucket.get(&format!("{prefix}{name}"), &mut file).await?;
                    Ok(file)
                }
            }
        };
        let file = fetch.await;
        file.with_context(|| format!("cannot read {}", self.address_of(name)))
    }

    /// The names of the backups, oldest first. Other files are left out.
    pub async fn backups(&self) -> anyhow::Result<Vec<String>> {
        let names = match self {
            Self::Bucket(bucket, prefix) => bucket.names(&format!("{prefix}ishu-")).await,
            Self::Folder(folder) => names_in(folder),
        };
        let mut names = names.with_context(|| format!("cannot list {}", self.address_of("")))?;
        names.retain(|name| DateTime::strptime(NAME, name).is_ok());
        names.sort();
        Ok(names)
    }

    pub async fn prune(&self, keep: usize) -> anyhow::Result<()> {
        for name in self.backups().await?.iter().rev().skip(keep) {
            let removed = match self {
                Self::Bucket(bucket, prefix) => bucket.delete(&format!("{prefix}{name}")).await,
                Self::Folder(folder) => Ok(std::fs::remove_file(folder.join(name))?),
            };
            removed.with_context(|| format!("cannot remove {}", self.address_of(name)))?;
        }
        Ok(())
    }
}

fn names_in(folder: &Path) -> anyhow::Result<Vec<String>> {
    match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect(),
    }
}

fn write_whole(path: &Path, mut file: File) -> anyhow::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().context("it is not a file")?;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    file.rewind()?;
    std::io::copy(&mut file, &mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(File::open(folder)?.sync_all()?)
}
