//! From a commit on a real git server to a running config, and from chat back to a commit.

mod network;
mod proposals;
mod remotes;
mod switching;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::fake_github::{self as github, FakeGithub};
use crate::support::fake_model::Answer;
use crate::support::fake_slack::*;
use crate::support::program::assert_has;
use crate::support::scenario::Scenario;

const RUNBOOK: (&str, &str) = ("runbooks/disk.md", "# Disk space\n\nVacuum the journal.\n");
const REPOSITORY: &str = github::PRIVATE;

/// The config is on GitHub, below `folder`, and is pulled with a token. Nothing runs yet.
async fn on_github(patch: Value, folder: &str) -> (Scenario, FakeGithub) {
    let (mut bot, github) = (Scenario::prepare(patch).await, FakeGithub::start().await);
    github.commit(
        REPOSITORY,
        "main",
        &[(&format!("{folder}ishu.yaml"), &settings(&bot))],
    );
    bot.set_variable("ISHU_CONFIG", format!("{}/{REPOSITORY}.git", github.url()));
    bot.set_variable("ISHU_SUBFOLDER", folder);
    bot.set_variable("ISHU_GIT_API_URL", github.api_url());
    bot.set_variable("ISHU_GIT_TOKEN", github::TOKEN);
    (bot, github)
}

fn settings(bot: &Scenario) -> String {
    std::fs::read_to_string(bot.path("config/ishu.yaml")).unwrap()
}

async fn revisions(bot: &Scenario) -> [String; 2] {
    let status = bot.status().await;
    ["applied", "attempted"].map(|key| status[key].as_str().unwrap().to_owned())
}

/// Runs a line of shell, and gives what it prints.
async fn shell(folder: &Path, line: &str) -> String {
    let mut command = tokio::process::Command::new("sh");
    command
        .args(["-ec", line])
        .current_dir(folder)
        .env("HOME", folder)
        .env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "Test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    let output = command.output().await.unwrap();
    assert!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
