//! `search_code` beside `rg` on a repository of 50,000 files, and what a thread's checkout costs.
//!
//! The repository is fetched over HTTP from real git. Each search is a median of whole tool calls,
//! taken in turn with a whole run of `rg` over the same files.

#[path = "../tests/it/support"]
pub mod support {
    pub mod fake_github;
}

use std::collections::HashSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use ishu::policy::Tiers;
use ishu::protocol::{CallContext, ThreadId, Tool};
use ishu::source::{Problems, SourceFile, parse_yaml};
use ishu::tools::github::Github;
use serde_json::{Value, json};
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use support::fake_github::{FakeGithub, PRIVATE, TOKEN};

const FILES: usize = 50_000;
const ROUNDS: usize = 15;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (github, folder) = (FakeGithub::start().await, tempfile::tempdir().unwrap());
    let (state, copy) = (folder.path().join("state"), folder.path().join("copy"));
    fill(&github);
    let tools = tools(&github);
    let call = async |thread: &str, name: &str, arguments: Value| {
        let context = CallContext {
            thread: ThreadId(thread.to_owned()),
            state: state.clone(),
            ..CallContext::default()
        };
        let tool = tools.iter().find(|tool| tool.spec().name == name).unwrap();
        let (started, mut output) = (Instant::now(), Vec::new());
        let action = tool.prepare(&arguments, &context).await.unwrap();
        tool.run(&action, &context, &mut output).await.unwrap();
        (
            started.elapsed().as_secs_f64(),
            String::from_utf8(output).unwrap(),
        )
    };

    let (took, _) = call("first", "clone_repo", json!({})).await;
    let first = disk_mib(&state);
    println!("first thread, with the fetch: {took:.2} s, {first:.1} MiB");
    let (took, _) = call("second", "clone_repo", json!({})).await;
    let second = disk_mib(&state) - first;
    std::fs::create_dir(&copy).unwrap();
    let started = Instant::now();
    github.git(
        PRIVATE,
        &["--work-tree", copy.to_str().unwrap(), "checkout", "-f"],
    );
    let (plain, whole) = (started.elapsed().as_secs_f64(), disk_mib(&copy));
    println!(
        "second thread: {took:.2} s, {second:.1} MiB; git checkout: {plain:.2} s, {whole:.1} MiB"
    );

    for pattern in [
        "Needle_in_line",
        r"fn \w+_4242\(",
        r"value_(17|23)9\d{3} = 7\d\d;$",
    ] {
        let (mut own, mut ripgrep) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let (took, found) = call("first", "search_code", json!({"pattern": pattern})).await;
            let (baseline, matches) = run_ripgrep(&copy, pattern);
            // With as many matches as `rg`, it cannot have stopped early.
            assert!(
                matches > 0 && found.lines().count() == matches + 1,
                "{matches}: {found}"
            );
            own.push(took);
            ripgrep.push(baseline);
        }
        let (own, ripgrep) = (median_ms(own), median_ms(ripgrep));
        let ratio = own / ripgrep;
        println!("`{pattern}`: search_code {own:.0} ms, rg {ripgrep:.0} ms, ratio {ratio:.2}");
    }
}

/// Files of 10 to 200 lines, twenty to a folder.
fn fill(github: &FakeGithub) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut file = |count: usize| {
        let mut text = format!("pub fn handle_{count}(request: &Request) {{\n");
        for _ in 0..random.usize(10..200) {
            let (name, value) = (random.u32(..10_000_000), random.u32(..1000));
            text += &format!("    let value_{name} = {value};\n");
        }
        text += if count.is_multiple_of(5000) {
            "} // Needle_in_line\n"
        } else {
            "}\n"
        };
        (
            format!("src/{}/{}/{count}.rs", count / 1000, count / 20),
            text,
        )
    };
    let files: Vec<_> = (0..FILES).map(&mut file).collect();
    let files: Vec<_> = files
        .iter()
        .map(|(path, text)| (&**path, &**text))
        .collect();
    github.commit(PRIVATE, "main", &files);
}

fn tools(github: &FakeGithub) -> Vec<Arc<dyn Tool>> {
    let repositories = json!([{"repository": PRIVATE}]);
    let section =
        json!({"token": TOKEN, "api_url": github.api_url(), "repositories": repositories});
    let mut problems = Problems::default();
    let node = parse_yaml(
        &SourceFile::new("ishu.yaml", &section.to_string()),
        &mut problems,
    )
    .unwrap();
    let mut tiers = Tiers::compile(Default::default(), &node, &mut problems);
    let settings = node.decode(&mut problems).unwrap();
    Github::compile(settings, &node, &mut tiers, &mut problems)
        .unwrap()
        .tools()
}

/// Seconds, and matching lines.
fn run_ripgrep(folder: &Path, pattern: &str) -> (f64, usize) {
    let mut ripgrep = Command::new("rg");
    ripgrep.args(["--smart-case", "--line-number", pattern, "."]);
    let started = Instant::now();
    let found = ripgrep.current_dir(folder).stdin(Stdio::null()).output();
    let took = started.elapsed().as_secs_f64();
    (
        took,
        String::from_utf8(found.unwrap().stdout)
            .unwrap()
            .lines()
            .count(),
    )
}

/// A file with several names counts once.
fn disk_mib(folder: &Path) -> f64 {
    let mut seen = HashSet::new();
    let files = WalkDir::new(folder)
        .into_iter()
        .map(|it| it.unwrap().metadata().unwrap());
    let blocks: u64 = files
        .filter(|it| seen.insert(it.ino()))
        .map(|it| it.blocks())
        .sum();
    blocks as f64 / 2048.0
}

fn median_ms(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2] * 1000.0
}
