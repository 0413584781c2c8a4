//! `ishu backup` and `ishu restore`

use std::fs::File;
use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::json;

use super::{Format, Global, Outcome, output};
use crate::app::{Call, Client, Vault, take_backup};
use crate::clients;
use crate::config::BackupSettings;

#[derive(clap::Args)]
pub struct Backup {
    /// A file, a folder, s3://BUCKET/PREFIX, or - for standard output [default: the config's `backup`]
    to: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Restore {
    /// A backup, or a folder or s3://BUCKET/PREFIX whose newest is meant [default: the config's `backup`]
    from: Option<String>,
}

pub async fn back_up(global: &Global, Backup { to, format }: Backup) -> Outcome {
    let state = global.state();
    ensure!(
        state.has_store(),
        "{} has no store (see --state)",
        state.0.display()
    );
    let address: String = match to.as_deref() {
        None => Client::ask(&global.options()?, "backup", &Call::Backup).await?,
        Some("-") => {
            std::io::copy(&mut take_backup(&state).await?, &mut std::io::stdout())?;
            return Ok(true);
        }
        Some(to) => match named(global, to)? {
            (vault, None) => vault.add(take_backup(&state).await?).await?,
            (vault, Some(name)) => {
                ensure!(!vault.has(&name).await?, "{to} is there already");
                vault.put(&name, take_backup(&state).await?).await?;
                vault.address_of(&name)
            }
        },
    };
    match format.json {
        true => output::json(&json!({"backup": address}))?,
        false => output::line(format!("Backed up to {address}")),
    }
    Ok(true)
}

pub async fn restore(global: &Global, Restore { from }: Restore) -> Outcome {
    let state = global.state();
    let (vault, name) = match from {
        Some(from) => named(global, &from)?,
        None => {
            let settings = global.snapshot()?.backup;
            let settings = settings.unwrap_or_else(|| state.own_backups());
            (Vault::of(&settings, &clients::http()?), None)
        }
    };
    let name = match name {
        Some(name) => name,
        None => {
            let newest = vault.backups().await?.pop();
            newest.with_context(|| format!("{} has no backup", vault.address_of("")))?
        }
    };
    state.create()?;
    let backup: File = vault.get(&name, &state.0).await?;
    let replaced = state.restore(backup, &vault).await?;
    output::line(format!("Restored {}", vault.address_of(&name)));
    if let Some(path) = replaced {
        output::line(format!(
            "The store that was there is now {}",
            path.display()
        ));
    }
    Ok(true)
}

/// The place that was typed, and the file in it if it names one.
fn named(global: &Global, typed: &str) -> anyhow::Result<(Vault, Option<String>)> {
    if !typed.starts_with("s3://") {
        let path = Path::new(typed);
        let is_folder = path.is_dir() || typed.ends_with('/');
        return Ok(
            match path.parent().zip(path.file_name()).filter(|_| !is_folder) {
                Some((folder, name)) => (
                    Vault::Folder(folder.into()),
                    Some(name.to_string_lossy().into()),
                ),
                None => (Vault::Folder(path.into()), None),
            },
        );
    }
    let (bucket, name) = match typed.rsplit_once('/').filter(|_| typed.ends_with(".gz")) {
        Some((bucket, name)) => (bucket, Some(name.to_owned())),
        None => (typed, None),
    };
    ensure!(bucket.len() > "s3://".len(), "`{typed}` names no bucket");
    // The config's service and keys, if it has any, or else AWS's usual variables.
    let own = match global.may_have_config() {
        true => global.snapshot()?.backup,
        false => None,
    };
    let usual = BackupSettings {
        variables: global.inputs()?.variables,
        ..BackupSettings::default()
    };
    let settings = BackupSettings {
        bucket: bucket.to_owned(),
        ..own.unwrap_or(usual)
    };
    Ok((Vault::of(&settings, &clients::http()?), name))
}
