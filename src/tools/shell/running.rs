//! Runs one sandbox to its end, beside its credential proxy, and says how it went.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::settings::ShellLimits;
use crate::clients::shared_client;
use crate::exec::proxy::{Proxy, Upstream, local_url};
use crate::exec::{Ending, Lines, Running, Sandbox};
use crate::protocol::{CallContext, Output, ToolError};

pub struct Run {
    pub sandbox: Sandbox,
    pub upstreams: BTreeMap<String, Upstream>,
    pub limits: ShellLimits,
    pub timeout: Duration,
}

impl Run {
    pub async fn finish(
        mut self,
        context: &CallContext,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let proxy = self.proxy(context).await?;
        if context.stop.is_cancelled() {
            return Err(not_started(&"stopped"));
        }
        let sandbox = Sandbox {
            state: context.state.clone(),
            limits: self.limits.into(),
            proxied: proxy.is_some(),
            ..std::mem::take(&mut self.sandbox)
        };
        let started = sandbox.spawn_reading().await;
        let (mut running, pipe) = started.map_err(|cause| not_started(&cause))?;
        let serving = proxy.zip(running.connections());
        let serve = async {
            if let Some((proxy, connections)) = serving {
                Box::pin(proxy.serve(connections)).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            result = self.follow(running, pipe, context, output) => result,
            never = serve => never,
        }
    }

    /// Also tells the sandbox where each upstream is.
    async fn proxy(&mut self, context: &CallContext) -> Result<Option<Proxy>, ToolError> {
        if self.upstreams.is_empty() {
            return Ok(None);
        }
        for name in self.upstreams.keys() {
            let variable = format!("{}_URL", name.to_uppercase().replace('-', "_"));
            self.sandbox.variables.insert(variable, local_url(name));
        }
        Ok(Some(Proxy {
            upstreams: std::mem::take(&mut self.upstreams),
            http: shared_client().await?.clone(),
            audit: context.audit.clone(),
            most_requests: self.limits.requests.get(),
            requests: 0.into(),
        }))
    }

    async fn follow(
        &self,
        mut running: Running,
        mut pipe: pipe::Receiver,
        context: &CallContext,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let timeout = self.timeout;
        let most_mib = self.limits.output_mib;
        let mut lines = Lines::new(output, u64::from(most_mib.get()) << 20);
        let mut buffer = vec![0; 64 << 10];
        let mut deadline = pin!(tokio::time::sleep(timeout));
        let mut is_open = true;
        let interruption = loop {
            if lines.is_cut() {
                break format!("it printed more than {most_mib} MiB (`limits.output_mib`)");
            }
            tokio::select! {
                biased;
                () = context.stop.cancelled() => break "it was stopped".to_owned(),
                () = &mut deadline => break format!("it ran past its timeout of {}", humantime::format_duration(timeout)),
                read = pipe.read(&mut buffer), if is_open => {
                    is_open = matches!(read, Ok(1..));
                    lines.write(&buffer[..read.unwrap_or(0)]).await;
                }
                ending = running.wait(), if !is_open => {
                    lines.finish().await;
                    return self.report(ending, "it was stopped");
                }
            }
        };
        let ending = running.stop().await;
        while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
            lines.write(&buffer[..length]).await;
        }
        lines.finish().await;
        // A command that finished just in time has still lost output.
        let ending = if lines.is_cut() {
            Ending::Stopped
        } else {
            ending
        };
        self.report(ending, &interruption)
    }

    fn report(&self, ending: Ending, interruption: &str) -> Result<(), ToolError> {
        let limits = &self.limits;
        let cause = match ending {
            Ending::Exited(0) => return Ok(()),
            Ending::Exited(status) => {
                return Err(ToolError::Failed(format!("Exit status {status}.")));
            }
            Ending::NotStarted(cause) => return Err(not_started(&cause)),
            Ending::Lost => {
                let report = "The sandbox was killed, so the command may or may not have finished.";
                return Err(ToolError::Unknown(report.to_owned()));
            }
            Ending::Stopped => interruption.to_owned(),
            Ending::TooMuchMemory => {
                format!(
                    "it used more than {} MiB of memory (`limits.memory_mib`)",
                    limits.memory_mib
                )
            }
            Ending::TooManyProcesses => {
                format!(
                    "it had more than {} processes (`limits.processes`)",
                    limits.processes
                )
            }
        };
        Err(ToolError::Failed(format!(
            "The command was ended: {cause}."
        )))
    }
}

pub fn not_started(cause: &dyn std::fmt::Display) -> ToolError {
    ToolError::Failed(format!("The command was not started: {cause}."))
}
