//! Ishu with its starter config, and a Bolt bot that stores nothing, against the same fakes.

#[path = "../../tests/it/support"]
pub mod support {
    pub mod fake_model;
    pub mod fake_slack;
    pub mod memory;
    pub mod program;
    pub mod repository;
    pub mod scenario;
}

use std::collections::HashSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::process::{Child, Command};
use tokio::time::sleep;

use support::fake_model::Answer;
use support::fake_slack::{GENERAL, MEMBER};
use support::memory::{memory_kib, processor_time};
use support::program::{BINARY, program};
use support::scenario::Scenario;

const STARTS: usize = 5;
const TURNS: usize = 200;
const BURST: usize = 500;
const KILLED: usize = 50;
const POST: &str = "chat.postMessage";
/// Only the syncs are stopped. With `-D`, Ishu is still the child.
const SLOW_DISK: [&str; 7] = [
    "-Df",
    "--seccomp-bpf",
    "--output=/dev/null",
    "--trace=fsync,fdatasync",
    "--inject=fsync,fdatasync:delay_exit=5ms",
    BINARY,
    "run",
];
/// What turns on the rest of the starter's tools. None of them is called.
const SOURCES: &str = "PROMETHEUS_URL ALERTMANAGER_URL ELASTICSEARCH_URL LOKI_URL GITHUB_API_URL \
    PLAUSIBLE_API_KEY PLAUSIBLE_SITE_ID HF_TOKEN TAVILY_API_KEY GITHUB_TOKEN";
const FIGURES: [&str; 10] = [
    "Start to connected, ms",
    "Idle memory, MiB",
    "Memory after 200 turns, MiB",
    "CPU per turn, ms",
    "Median reply, instant model, ms",
    "500 threads at once, 1 s model, s",
    "Their peak memory, MiB",
    "Answered after a kill, of 50",
    "Median reply when a disk sync takes 5 ms, ms",
    "First request to the model, bytes",
];

struct Stage {
    fakes: Scenario,
    /// Runs the Bolt bot. Without it, the bot is Ishu.
    python: Option<String>,
    process: Option<Child>,
    asked: usize,
    has_slow_disk: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let python = std::env::var("BOLT_PYTHON").expect("run benches/bolt/run");
    let (ishu, bolt) = (measure(None).await, measure(Some(python)).await);
    println!("| Figure | Ishu | Bolt | Ratio |\n|---|---|---|---|");
    for ((name, ishu), bolt) in FIGURES.iter().zip(ishu).zip(bolt) {
        let ratio = if bolt > 0.0 {
            format!("{:.2}", ishu / bolt)
        } else {
            String::new()
        };
        println!("| {name} | {ishu:.1} | {bolt:.1} | {ratio} |");
    }
    let (usual, full) = (first_request(false).await, first_request(true).await);
    println!("The highest tier's first request: {usual} bytes, or {full} with every tool on");
}

async fn with_starter() -> Scenario {
    let mut fakes = Scenario::prepare(json!({})).await;
    let starter = fakes.path("starter").display().to_string();
    fakes.cli(&["init", &starter]).await.text();
    fakes.set_variable("ISHU_CONFIG", starter);
    fakes
}

async fn first_request(has_every_tool: bool) -> usize {
    let mut fakes = with_starter().await;
    if has_every_tool {
        for name in SOURCES.split_whitespace() {
            fakes.set_variable(name, format!("{}/{name}", fakes.model.base_url()));
        }
        fakes.set_variable("GITHUB_REPOSITORY", "acme/shop");
        fakes.set_variable("MONGODB_URL", "mongodb://127.0.0.1:9/shop");
        fakes.set_variable("ATHENA_DATABASE", "events");
        fakes.set_variable("DUCKDB_FOLDER", fakes.path("config").display());
    }
    fakes.cli(&["ask", "hello"]).await.text();
    fakes.model.requests()[0].raw.len()
}

async fn measure(python: Option<String>) -> [f64; 10] {
    let mut stage = Stage {
        fakes: with_starter().await,
        python,
        process: None,
        asked: 0,
        has_slow_disk: false,
    };
    let mut starts = Vec::new();
    for _ in 0..STARTS {
        starts.push(stage.restart().await);
    }
    sleep(Duration::from_secs(10)).await;
    let idle = stage.memory_mib("VmRSS");
    let (processor, reply) = stage.one_at_a_time().await;
    let warm = stage.memory_mib("VmRSS");
    let burst = stage.burst().await;
    let peak = stage.memory_mib("VmHWM");
    let answered = stage.kill_at_work().await;
    let first_request = stage.fakes.model.take_requests()[0].raw.len() as f64;
    stage.has_slow_disk = stage.python.is_none();
    stage.restart().await;
    let (_, slow_reply) = stage.one_at_a_time().await;
    [
        median_ms(starts),
        idle,
        warm,
        processor,
        reply,
        burst,
        peak,
        answered,
        slow_reply,
        first_request,
    ]
}

impl Stage {
    async fn restart(&mut self) -> Duration {
        if let Some(mut process) = self.process.take() {
            process.kill().await.unwrap();
        }
        let mut command = match &self.python {
            None if self.has_slow_disk => {
                let mut command = program("strace", &self.fakes.path(""), &SLOW_DISK);
                command.envs(self.fakes.variables.iter().cloned());
                command
            }
            None => self.fakes.command(&["run"]),
            Some(python) => {
                let mut command = Command::new(python);
                command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/bolt/bot.py"));
                command
                    .env_clear()
                    .envs(self.fakes.variables.iter().cloned());
                command
            }
        };
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .kill_on_drop(true);
        let (before, started) = (self.fakes.slack.connections(), Instant::now());
        self.process = Some(command.spawn().unwrap());
        while self.fakes.slack.connections() == before {
            assert!(started.elapsed().as_secs() < 60, "it does not connect");
            sleep(Duration::from_millis(1)).await;
        }
        started.elapsed()
    }

    /// CPU per turn, and the median time to a reply.
    async fn one_at_a_time(&mut self) -> (f64, f64) {
        self.model_takes(Duration::ZERO);
        self.ask(1).await;
        let (before, mut times) = (processor_time(self.pid()), Vec::new());
        for _ in 0..TURNS {
            times.push(self.ask(1).await);
        }
        let used = processor_time(self.pid()) - before;
        (used.as_secs_f64() * 1000.0 / TURNS as f64, median_ms(times))
    }

    async fn burst(&mut self) -> f64 {
        self.model_takes(Duration::from_secs(1));
        self.ask(BURST).await.as_secs_f64()
    }

    async fn kill_at_work(&mut self) -> f64 {
        self.model_takes(Duration::from_hours(1));
        self.mention(KILLED);
        self.fakes
            .until("all are acked", || self.fakes.slack.unacked() == 0)
            .await;
        sleep(Duration::from_secs(1)).await;
        self.model_takes(Duration::ZERO);
        self.restart().await;
        sleep(Duration::from_secs(5)).await;
        let posts = self.fakes.slack.calls(POST);
        let threads: HashSet<_> = posts
            .iter()
            .map(|post| &post.arguments["thread_ts"])
            .collect();
        assert_eq!(threads.len(), posts.len(), "one was answered twice");
        let lost = std::mem::replace(&mut self.asked, posts.len()) - posts.len();
        (KILLED - lost) as f64
    }

    /// The time until the last of them is answered.
    async fn ask(&mut self, count: usize) -> Duration {
        let started = Instant::now();
        self.mention(count);
        let slack = &self.fakes.slack;
        self.fakes
            .until("all are answered", || slack.tally(POST).0 >= self.asked)
            .await;
        slack.tally(POST).1.unwrap() - started
    }

    fn mention(&mut self, count: usize) {
        for _ in 0..count {
            self.asked += 1;
            let text = format!("Why is the disk of web-{} nearly full?", self.asked);
            self.fakes.slack.mention(MEMBER, GENERAL, None, &text);
        }
    }

    fn model_takes(&self, delay: Duration) {
        const TEXT: &str = "Old logs fill it. Rotate them, and look again.";
        self.fakes.model.script(move |request| {
            let whole = json!({"choices": [{"message": {"role": "assistant", "content": TEXT}}]});
            match request.body["model"] != "whole" {
                true => Answer::text(TEXT).after(delay),
                false => Answer::document(200, whole).after(delay),
            }
        });
    }

    fn pid(&self) -> u32 {
        self.process.as_ref().and_then(Child::id).unwrap()
    }

    fn memory_mib(&self, field: &str) -> f64 {
        memory_kib(self.pid(), field) as f64 / 1024.0
    }
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
