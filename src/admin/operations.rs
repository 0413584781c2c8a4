//! The pages about Ishu's own running: jobs, alerts, the config, tools and spend.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Drawn, Refusal, Visit};
use crate::metrics::{TOOL_CALLS, TOOL_TIME};
use crate::protocol::{Tally, ThreadId};
use crate::store::StoreError;
use crate::surfaces::alerts::{self, Incident};
use crate::surfaces::schedule::{self, Schedule};

const RUNS_AT_A_GLANCE: usize = 20;
const MOST_ROWS: usize = 100;
const DAYS: i32 = 30;
const DAY: SignedDuration = SignedDuration::from_hours(24);

impl Visit<'_> {
    pub fn jobs(&self) -> Drawn {
        let (snapshot, chosen) = ((self.admin.snapshot)(), self.query.text("name"));
        let jobs = match snapshot.schedules.get(chosen) {
            Some(job) => Ok(vec![self.job(job, MOST_ROWS)?]),
            None if chosen.is_empty() => {
                let all = snapshot.schedules.values();
                all.map(|job| self.job(job, RUNS_AT_A_GLANCE)).collect()
            }
            None => return Err(Refusal::missing("No job has this name.")),
        };
        let jobs: Result<Vec<Value>, StoreError> = jobs;
        Ok(json!({"jobs": jobs?, "shows_history": !chosen.is_empty()}))
    }

    fn job(&self, job: &Schedule, most: usize) -> Result<Value, StoreError> {
        let mut runs = Vec::new();
        for (due, run) in schedule::history(self.store, &job.name, most)? {
            let thread = ThreadId(schedule::run_key(&job.name, due));
            let stored = self.store.thread_summary(&thread)?;
            // A note may quote what the job's tools returned, for the people in its channel.
            let is_open = stored.iter().all(|it| self.is_open(&it.clearance));
            runs.push(json!({
                "due": due,
                "result": run.result.name(),
                "note": if is_open { run.note } else { String::new() },
                "thread": stored.map(|stored| stored.thread),
            }));
        }
        Ok(json!({
            "name": job.name,
            "description": job.description,
            "timing": job.written,
            "tier": job.tier,
            "is_paused": job.is_paused,
            "next": job.due_after(Timestamp::now()).next(),
            "runs": runs,
        }))
    }

    pub fn alerts(&self) -> Drawn {
        let (mut incidents, now) = (alerts::incidents(self.store)?, Timestamp::now());
        incidents.sort_by_key(|it| std::cmp::Reverse((it.is_open(now), it.opened)));
        let row = |incident: &Incident| {
            let stored = self.store.thread_summary(&incident.thread())?;
            Ok(json!({
                "names": incident.names(),
                "services": incident.services,
                "summary": incident.samples.iter().find_map(|alert| alert.summary()),
                "labels": incident.common,
                "is_open": incident.is_open(now),
                "is_critical": incident.is_critical,
                "is_silenced": incident.is_silenced(now),
                "firing": incident.firing.len(),
                "opened": incident.opened,
                "resolved": incident.resolved,
                "acknowledged": incident.acknowledged.as_ref().map(|by| by.described()),
                "thread": stored.map(|stored| stored.thread),
            }))
        };
        let rows = incidents.iter().take(MOST_ROWS).map(row);
        let rows: Vec<Value> = rows.collect::<Result<_, StoreError>>()?;
        Ok(json!({"count": incidents.len(), "incidents": rows}))
    }

    pub fn config(&self) -> Drawn {
        let (snapshot, sync) = ((self.admin.snapshot)(), self.store.sync_state()?);
        let problems: Vec<String> = sync.problems.iter().map(ToString::to_string).collect();
        let warnings = snapshot.warnings.iter().map(ToString::to_string);
        let warnings: Vec<String> = warnings.filter(|it| !problems.contains(it)).collect();
        let tiers = snapshot.setup.tiers.iter().map(|tier| {
            let members: Vec<&str> = tier.members.iter().map(|it| it.as_str()).collect();
            let tools: Vec<String> = tier.tool_globs().collect();
            json!({"name": tier.name, "members": members, "tools": tools})
        });
        let mut health = (self.admin.health)();
        health.retain(|part| part.name == "config");
        Ok(json!({
            "problems": problems,
            "warnings": warnings,
            "sync": sync,
            "health": health,
            "tiers": tiers.collect::<Value>(),
            "records": self.latest_of_kind("config")?,
        }))
    }

    pub fn tools(&self) -> Drawn {
        let snapshot = (self.admin.snapshot)();
        let setup = &snapshot.setup;
        let listed = setup.tiers.iter().flat_map(|tier| setup.mcp_tools(tier));
        let mut names: Vec<String> = listed.map(|spec| spec.name).collect();
        names.extend(setup.tools.keys().cloned());
        names.sort();
        names.dedup();
        names.sort_by_key(|name| TOOL_TIME.mean(name).is_none());
        let row = |name: &String| {
            let calls = |status| TOOL_CALLS.get([name, status]);
            json!({
                "name": name,
                "done": calls("done"),
                "failed": calls("failed") + calls("unknown"),
                "millis": TOOL_TIME.mean(name).map(|mean| mean.as_millis() as u64),
            })
        };
        Ok(json!({
            "health": (self.admin.health)(),
            "tools": names.iter().map(row).collect::<Value>(),
            "off": snapshot.off.iter().map(ToString::to_string).collect::<Value>(),
        }))
    }

    pub fn spend(&self) -> Drawn {
        let first = Timestamp::now() - DAY * (DAYS - 1);
        let date = |time: Timestamp| time.strftime("%F").to_string();
        let stored = self.store.days(first)?.into_iter();
        let stored: HashMap<String, Tally> = stored.map(|(day, it)| (date(day), it)).collect();
        let day = |number| {
            let date = date(first + DAY * number);
            let tally = stored.get(&date).copied().unwrap_or_default();
            json!({"date": date, "tally": tally, "total": tally.tokens.total()})
        };
        Ok(json!({
            "days": (0..DAYS).map(day).collect::<Value>(),
            "sum": stored.values().copied().sum::<Tally>(),
            "limit": self.admin.engine.setup().limits.tokens_per_day,
        }))
    }
}
