//! `kind: athena`: starts a query, waits for it, and pages through its result.

mod settings;
mod statement;

use std::time::Duration;

use anyhow::{Context, bail};
use async_trait::async_trait;
use indexmap::IndexSet;
use serde_json::{Map, Value, json};

pub use settings::{AthenaSettings, compile};

use super::{Database, Rows, Terms};
use crate::clients::aws::Client;
use crate::clients::shared_client;
use crate::protocol::{CallContext, ToolError, random_id};
use crate::tools::compact::cut;

const PAGE_ROWS: usize = 1000;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const TIME_TO_CANCEL: Duration = Duration::from_secs(10);

struct Athena {
    client: Client,
    workgroup: String,
    catalog: Option<String>,
    database: Option<String>,
    output_location: Option<String>,
}

#[async_trait]
impl Database for Athena {
    type Query = String;

    const TOOL: &str = "athena_query";
    const TIMEOUT: Duration = Duration::from_secs(120);

    fn description(&self) -> String {
        let what = "Run one Athena SELECT, SHOW or DESCRIBE. It costs by the byte scanned, so filter on partitions.";
        let database = self
            .database
            .iter()
            .map(|it| format!(" The database is {it}."));
        what.to_owned() + &database.collect::<String>()
    }

    fn params(&self) -> Value {
        json!({"sql": {}})
    }

    fn plan(&self, arguments: &Map<String, Value>, _: Terms) -> Result<String, ToolError> {
        let sql = arguments["sql"].as_str().unwrap_or_default();
        statement::check(sql).map_err(ToolError::failed)?;
        Ok(sql.to_owned())
    }

    async fn fetch(
        &self,
        sql: String,
        terms: Terms,
        rows: &mut Rows,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        // Only its answer tells which query to cancel, so Stop waits for it.
        let id = self.start(sql).await.map_err(failure)?;
        let mut has_ended = false;
        let work = async {
            let execution = self.wait(&id).await?;
            has_ended = true;
            self.read(&execution, terms.limit, rows).await
        };
        let cause = match terms.bound(context, work).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => failure(error).to_string(),
            Err(interruption) => interruption + ".",
        };
        Err(ToolError::Failed(match has_ended {
            true => cause,
            false => format!("{cause} {}", self.cancel(&id).await),
        }))
    }

    async fn probe(&self, _: Terms, _: &CallContext) -> Result<String, ToolError> {
        let asked = self.call("GetWorkGroup", json!({"WorkGroup": self.workgroup}));
        let group = asked.await.map_err(failure)?["WorkGroup"].take();
        let settings = &group["Configuration"];
        let has_output = self.output_location.is_some()
            || settings["ResultConfiguration"]["OutputLocation"].is_string()
            || settings["ManagedQueryResultsConfiguration"]["Enabled"] == true;
        let name = &self.workgroup;
        match group["State"].as_str() {
            Some("DISABLED") => Err(format!("the workgroup `{name}` is disabled")),
            _ if !has_output => Err(format!(
                "`{name}` has nowhere to put results: set `output_location`"
            )),
            _ => Ok(format!("the workgroup `{name}` is ready")),
        }
        .map_err(ToolError::Failed)
    }
}

impl Athena {
    async fn call(&self, operation: &str, mut body: Value) -> anyhow::Result<Value> {
        drop_nulls(&mut body);
        let target = format!("AmazonAthena.{operation}");
        self.client
            .call(shared_client().await?, &target, &body)
            .await
    }

    async fn start(&self, sql: String) -> anyhow::Result<String> {
        let request = json!({
            "QueryString": sql,
            // With it, a request that is sent again starts no second query.
            "ClientRequestToken": format!("{:0>32}", random_id()),
            "WorkGroup": self.workgroup,
            "QueryExecutionContext": {"Database": self.database, "Catalog": self.catalog},
            "ResultConfiguration": {"OutputLocation": self.output_location},
        });
        let started = self.call("StartQueryExecution", request).await?;
        let id = started["QueryExecutionId"].as_str();
        Ok(id.context("it gave the query no id")?.to_owned())
    }

    async fn wait(&self, id: &str) -> anyhow::Result<Value> {
        let mut pause = FIRST_PAUSE;
        loop {
            let asked = self.call("GetQueryExecution", json!({"QueryExecutionId": id}));
            let execution = asked.await?["QueryExecution"].take();
            if !matches!(
                execution["Status"]["State"].as_str(),
                Some("QUEUED" | "RUNNING")
            ) {
                return Ok(execution);
            }
            tokio::time::sleep(pause).await;
            pause = pause.mul_f32(1.5).min(LONGEST_PAUSE);
        }
    }

    /// Says how it went.
    async fn cancel(&self, id: &str) -> String {
        let cancel = self.call("StopQueryExecution", json!({"QueryExecutionId": id}));
        match tokio::time::timeout(TIME_TO_CANCEL, cancel).await {
            Ok(Ok(_)) => "The query was cancelled.".to_owned(),
            _ => format!("The query {id} could not be cancelled, and may still be running."),
        }
    }

    async fn read(&self, execution: &Value, limit: usize, rows: &mut Rows) -> anyhow::Result<()> {
        let status = &execution["Status"];
        if status["State"] != "SUCCEEDED" {
            let [state, reason] = ["State", "StateChangeReason"].map(|key| status[key].as_str());
            let reason = cut(reason.unwrap_or("no reason given"), 2000);
            bail!(
                "the query ended as {}: {reason}",
                state.unwrap_or("unknown")
            );
        }
        if let Some(bytes) = execution["Statistics"]["DataScannedInBytes"].as_f64() {
            rows.note(format!("[Scanned {:.1} MB.]", bytes / 1e6));
        }
        let mut request = json!({
            "QueryExecutionId": execution["QueryExecutionId"],
            // One for the heading, and one to learn whether there are more.
            "MaxResults": PAGE_ROWS.min(limit + 2),
        });
        let mut may_have_heading = execution["StatementType"] != "UTILITY";
        loop {
            let page = self.call("GetQueryResults", request.clone()).await?;
            add_page(
                &page["ResultSet"],
                std::mem::take(&mut may_have_heading),
                rows,
            );
            if rows.is_full() || !page["NextToken"].is_string() {
                return Ok(());
            }
            request["NextToken"] = page["NextToken"].clone();
        }
    }
}

fn add_page(page: &Value, may_have_heading: bool, rows: &mut Rows) {
    let columns = items(&page["ResultSetMetadata"]["ColumnInfo"]).iter();
    let columns: Vec<&Value> = columns.map(|column| &column["Name"]).collect();
    let mut names = IndexSet::new();
    for column in &columns {
        // A join often gives two columns one name.
        let mut name = column.as_str().unwrap_or_default().to_owned();
        while !names.insert(name.clone()) {
            name.push('\'');
        }
    }
    for (position, row) in items(&page["Rows"]).iter().enumerate() {
        let cells = items(&row["Data"]).iter().map(|cell| &cell["VarCharValue"]);
        if !(may_have_heading && position == 0 && cells.clone().eq(columns.iter().copied())) {
            rows.push(names.iter().cloned().zip(cells.cloned()).collect());
        }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// And the objects that this leaves empty.
fn drop_nulls(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.values_mut().for_each(drop_nulls);
        fields.retain(|_, inner| !inner.is_null() && *inner != json!({}));
    }
}

fn failure(error: anyhow::Error) -> ToolError {
    let cause = format!("{error:#}");
    ToolError::Failed(format!("Athena: {}.", cause.trim_end_matches('.')))
}
