//! What has changed, and whether it works: diffs, CI, commits and releases.

use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Operation, Place};
use crate::clients::github::component;
use crate::protocol::{Action, ToolError};
use crate::render::without_html_comments;
use crate::tools::code;
use crate::tools::moment::unix_seconds;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    number: u64,
    /// Only this file or folder
    path: Option<String>,
}

#[async_trait]
impl Operation for Diff {
    const NAME: &str = "get_pr_diff";
    const DESCRIPTION: &str = "Get a pull request's diff.";

    async fn carry_out(self, place: &Place, _: &Action) -> Result<String, ToolError> {
        let path = self.path.filter(|path| !path.is_empty());
        if path.is_none() {
            match place.repository.diff(self.number).await {
                // Too big or too slow for the API, but not for git.
                Err(error) if error.is(406) || error.is(422) => {}
                diff => return Ok(diff?),
            }
        }
        code::diff_of_pull(place, place.pull(self.number).await?, path).await
    }
}

impl Place {
    /// A `ref` argument as the API takes it.
    async fn revision(&self, written: Option<&str>) -> Result<String, ToolError> {
        let written = written.filter(|written| !written.is_empty());
        Ok(match (written, written.and_then(code::pull_number)) {
            (_, Some(number)) => self.pull(number).await?.head.sha,
            (Some(name), None) => name.to_owned(),
            (None, None) => self.repository.facts().await?.default_branch,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Checks {
    /// A branch, tag, commit or `pull/NUMBER`
    r#ref: Option<String>,
}

#[async_trait]
impl Operation for Checks {
    const NAME: &str = "ci_status";
    const DESCRIPTION: &str = "Show the CI results of a commit.";

    /// Actions reports through check runs, and other services through statuses.
    async fn carry_out(self, place: &Place, _: &Action) -> Result<String, ToolError> {
        let revision = place.revision(self.r#ref.as_deref()).await?;
        let (mut reports, mut unread) = (Vec::new(), 0);
        for (endpoint, list) in [("check-runs", "check_runs"), ("status", "statuses")] {
            let path = format!("commits/{}/{endpoint}", component(&revision));
            let (mut read, mut total) = (0, 0);
            for page in 1..=10 {
                let query = [("per_page", "100"), ("page", &page.to_string())];
                let found: Value = place.repository.get(&path, &query).await?;
                let checks = found[list].as_array().map_or(&[][..], Vec::as_slice);
                reports.extend(checks.iter().map(report));
                read += checks.len() as u64;
                total = found["total_count"].as_u64().unwrap_or(read);
                if checks.is_empty() || read >= total {
                    break;
                }
            }
            unread += total.saturating_sub(read);
        }
        reports.sort_by_key(|(verdict, _)| *verdict);
        let count = |wanted| reports.iter().filter(|(it, _)| *it == wanted).count();
        let (passed, skipped) = (count(Verdict::Passed), count(Verdict::Skipped));
        let mut text = match reports.len() {
            0 => format!("No CI has reported on {revision}."),
            all => format!("{passed} of {} checks passed on {revision}.", all - skipped),
        };
        if skipped > 0 {
            text += &format!(" Not counted: {skipped} skipped or neutral.");
        }
        if unread > 0 {
            text += &format!(" There are {unread} more, which were not read.");
        }
        for (_, line) in &reports {
            text.extend(["\n", line.as_str()]);
        }
        Ok(text)
    }
}

/// In the order in which checks are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Failed,
    Unfinished,
    Passed,
    /// GitHub does not hold it against the commit.
    Skipped,
}

/// Of a check run or a commit status.
fn report(check: &Value) -> (Verdict, String) {
    let first_of = |fields: &[&str]| {
        let mut values = fields.iter().filter_map(|it| check.pointer(it)?.as_str());
        values.next().unwrap_or_default()
    };
    let state = first_of(&["/conclusion", "/status", "/state"]);
    let line = format!("{state}: {}", first_of(&["/name", "/context"]));
    let verdict = match state {
        "success" => return (Verdict::Passed, line),
        "skipped" | "neutral" => return (Verdict::Skipped, line),
        "queued" | "in_progress" | "pending" | "requested" | "waiting" => Verdict::Unfinished,
        _ => Verdict::Failed,
    };
    let detail = first_of(&["/output/title", "/description"]);
    let link = first_of(&["/html_url", "/target_url"]);
    (verdict, format!("{line} {detail} {link}"))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Commits {
    r#ref: Option<String>,
    /// Only those that changed this file or folder
    path: Option<String>,
    /// A date, or an age such as `7d`
    since: Option<String>,
}

#[async_trait]
impl Operation for Commits {
    const NAME: &str = "list_commits";
    const DESCRIPTION: &str = "Show the git log, newest first.";

    async fn carry_out(self, place: &Place, _: &Action) -> Result<String, ToolError> {
        let since = moment(self.since.as_deref())?.map(|since| format!("{since:.0}"));
        let revision = place.revision(self.r#ref.as_deref()).await?;
        let mut query = vec![("sha", revision.as_str())];
        query.extend(self.path.as_deref().map(|path| ("path", path)));
        query.extend(since.as_deref().map(|since| ("since", since)));
        query.retain(|(_, value)| !value.is_empty());
        let pages = if since.is_some() { 10 } else { 1 };
        let log = place
            .repository
            .list::<Value>("commits", &query, pages, None);
        let log = log.await?;
        let count = log.items.len();
        let link = format!("Each is at {}/commit/HASH", place.page());
        let mut lines = vec![format!("{count} commits on {revision}. {link}")];
        lines.extend(log.items.iter().map(|found| {
            let commit = &found["commit"];
            let subject = text(&commit["message"]).lines().next().unwrap_or_default();
            let (date, author) = (&commit["committer"]["date"], &commit["author"]["name"]);
            let (hash, date, author) = (text(&found["sha"]), text(date), text(author));
            format!("{hash:.10} {date} {author}: {subject}")
        }));
        lines.extend(log.has_more.then(|| "[There are older ones.]".to_owned()));
        Ok(lines.join("\n"))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Releases {
    /// A date, or an age such as `7d`. By default, the latest five
    since: Option<String>,
}

#[async_trait]
impl Operation for Releases {
    const NAME: &str = "list_releases";
    const DESCRIPTION: &str = "Show releases, with their notes.";

    async fn carry_out(self, place: &Place, _: &Action) -> Result<String, ToolError> {
        let since = moment(self.since.as_deref())?;
        let all = place.repository.list::<Value>("releases", &[], 1, None);
        let all = all.await?;
        // A draft has no such time, and is not for everyone who can read the repository.
        let dated = all.items.iter().filter_map(|release| {
            let published: Timestamp = text(&release["published_at"]).parse().ok()?;
            (Some(published) >= since).then_some((published, release))
        });
        let mut dated: Vec<_> = dated.collect();
        let is_released = |release: &&Value| !release["published_at"].is_null();
        let are_all_recent = dated.len() == all.items.iter().filter(is_released).count();
        let is_cut = since.is_some() && all.has_more && are_all_recent;
        dated.sort_by_key(|(published, _)| std::cmp::Reverse(*published));
        dated.truncate(since.map_or(5, |_| usize::MAX));
        let mut parts = vec![format!("{} releases.", dated.len())];
        parts.extend(dated.iter().map(|(published, release)| {
            let (tag, link) = (text(&release["tag_name"]), text(&release["html_url"]));
            let notes = without_html_comments(text(&release["body"]));
            format!("--- {tag}, {published} {link}\n{notes}")
        }));
        parts.extend(is_cut.then(|| "[There are older ones.]".to_owned()));
        Ok(parts.join("\n"))
    }
}

fn moment(written: Option<&str>) -> Result<Option<Timestamp>, ToolError> {
    let Some(written) = written.map(str::trim).filter(|it| !it.is_empty()) else {
        return Ok(None);
    };
    let seconds = unix_seconds(written, Timestamp::now().as_second());
    let moment = Timestamp::from_second(seconds.map_err(ToolError::Failed)?);
    moment.map(Some).map_err(ToolError::failed)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
