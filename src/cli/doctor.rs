//! `ishu doctor`

use serde_json::json;

use super::{Format, Global, Outcome, output};
use crate::app::{Query, Status, query};
use crate::builtins::checkup;
use crate::clients;
use crate::config::Snapshot;
use crate::protocol::Health;
use crate::tools::mcp::Servers;

pub async fn run(global: &Global, format: Format) -> Outcome {
    let snapshot = global.snapshot();
    let config = match &snapshot {
        Ok(snapshot) => Ok(format!("read and sound, at {}", snapshot.setup.commit)),
        Err(error) => Err(format!("{error:#}")),
    };
    let mut checks = vec![
        Health::of("config", config),
        Health::of("state", state(global).await),
    ];
    let (mut off, mut warning) = (Vec::new(), None);
    if let Ok(snapshot) = snapshot {
        checks.extend(checkup::services(&snapshot, &clients::http()?, &global.state().0).await);
        checks.extend(mcp_servers(global, &snapshot).await);
        for check in &mut checks {
            snapshot.setup.masker.mask_in_place(&mut check.detail);
        }
        warning = snapshot.lack_of_surface();
        off = snapshot.off;
    }
    let is_well = checks.iter().all(|check| check.ok);
    if format.json {
        output::json(&json!({"ok": is_well, "checks": checks, "off": off}))?;
    } else {
        // What matters most comes last, where a terminal shows it.
        off.iter()
            .for_each(|off| output::line(format!("off  {off}")));
        output::health(&checks);
        warning
            .into_iter()
            .for_each(|it| output::line(format!("warning: {it}")));
    }
    Ok(is_well)
}

async fn state(global: &Global) -> Result<String, String> {
    let folder = global.state();
    let status = query::<Status>(&folder, Query::Status)
        .await
        .map_err(|error| format!("{error:#}"))?;
    let condition = match (status.running, folder.has_store()) {
        (true, _) => "is in use by `ishu run`",
        (false, true) => "opens",
        (false, false) => "has no store yet",
    };
    Ok(format!("{} {condition}", folder.0.display()))
}

/// A running Ishu's own are asked after, since a second copy of a server could disturb the first.
async fn mcp_servers(global: &Global, snapshot: &Snapshot) -> Vec<Health> {
    let status = query::<Status>(&global.state(), Query::Status).await;
    if let Some(mut status) = status.ok().filter(|status| status.running) {
        status.health.retain(|part| part.name.starts_with("mcp "));
        return status.health;
    }
    let servers = Servers::new(&global.state().0);
    servers.switch(&snapshot.setup.mcp);
    servers.tried().await;
    let health = servers.health();
    servers.stop().await;
    health
}
