//! Every page of the manual: its config is valid, its commands exist, and its links lead somewhere.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::support::program::{BINARY, Ran, ishu, program};
use crate::support::repository::Repository;
use crate::support::scenario::merge;

/// What the examples take for granted.
const BASE: &str = "
version: 1
slack: {bot_token: '${BOT_TOKEN}', app_token: '${APP_TOKEN}'}
tiers:
  basic: {members: ['slack:everyone'], tools: ['runbook_*']}
  elastic: {extends: basic}
  privileged: {extends: elastic, members: ['slack:U0123456789'], tools: ['*']}
tools: {bash: {kind: shell}}
hosts: {web-1: {address: 10.0.0.11, host_key: ssh-ed25519 AAAA…, tags: [web, prod]}}
";
const BASE_FILES: [(&str, &str); 2] = [
    ("policies/changes.kdl", "ask \"reboot\""),
    ("commands/top.md", "---\nreply: Nothing is slow.\n---\n"),
];
const HOST_KEY: &str = "AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

#[derive(Default)]
struct Page {
    /// Each with its language.
    examples: Vec<(String, String)>,
    links: Vec<String>,
    anchors: Vec<String>,
}

fn pages() -> Vec<(PathBuf, Page)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap();
    let paths = docs.map(|entry| entry.unwrap().path());
    let paths = paths.chain([root.join("README.md")]);
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths.map(|path| (path.clone(), read(&path))).collect()
}

fn read(path: &Path) -> Page {
    let (source, mut page) = (std::fs::read_to_string(path).unwrap(), Page::default());
    let (mut text, mut language) = (String::new(), String::new());
    for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                (text, language) = (String::new(), name.to_string());
            }
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                page.links.push(dest_url.to_string());
            }
            Event::Text(piece) | Event::Code(piece) => text += &piece,
            Event::End(TagEnd::CodeBlock) => page.examples.push((language.clone(), text.clone())),
            Event::End(TagEnd::Heading(_)) => {
                text.retain(|it| it.is_alphanumeric() || " -_".contains(it));
                page.anchors.push(text.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    page
}

/// Where in a config repository a reader would put it.
fn place_of<'a>(language: &str, example: &'a str) -> Option<&'a str> {
    let has = |key: &str| example.lines().any(|line| line.starts_with(key));
    let named = example.lines().next()?.strip_prefix("# ");
    Some(match language {
        "yaml" if has("scrape_configs:") => return None,
        "yaml" if named.is_some_and(|it| it.ends_with(".yaml")) => named?,
        "yaml" if has("kind:") => "tools/example.yaml",
        "yaml" if has("cron:") || has("every:") => "schedules/example.yaml",
        "yaml" => "ishu.yaml",
        "json" if example.contains("mcpServers") => "mcp.json",
        "kdl" => "policies/example.kdl",
        "markdown" if has("alerts:") => "runbooks/example.md",
        "markdown" => "commands/example.md",
        _ => return None,
    })
}

#[tokio::test]
async fn each_config_example_passes_ishu_check() {
    let (mut checked, mut failures) = (0, String::new());
    for (path, page) in pages() {
        // An example may build on those before it.
        let folder = tempfile::tempdir().unwrap();
        let write = |place: &str, text: &str| {
            let file = folder.path().join(place);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text.replace("AAAA…", HOST_KEY)).unwrap();
        };
        BASE_FILES
            .iter()
            .for_each(|(place, text)| write(place, text));
        let mut config: serde_json::Value = serde_yaml::from_str(BASE).unwrap();
        for (language, example) in &page.examples {
            let Some(place) = place_of(language, example) else {
                continue;
            };
            match place {
                "ishu.yaml" => merge(&mut config, serde_yaml::from_str(example).unwrap()),
                "tools/bash.yaml" => merge(&mut config, json!({"tools": {"bash": null}})),
                _ => {}
            }
            write(place, example);
            write("ishu.yaml", &serde_yaml::to_string(&config).unwrap());
            let ran = Ran::of(&mut ishu(folder.path(), &["check"])).await;
            if ran.code != 0 {
                failures += &format!("{}:\n{example}{}{}\n", path.display(), ran.out, ran.err);
            }
            checked += 1;
        }
    }
    assert!(checked > 40 && failures.is_empty(), "{checked}\n{failures}");
}

#[tokio::test]
async fn each_command_has_a_subcommand_and_options_that_exist() {
    let folder = tempfile::tempdir().unwrap();
    let script = scripts();
    let commands = script.lines().flat_map(|line| line.split(" && "));
    let commands: Vec<&str> = commands.filter_map(|it| it.strip_prefix("ishu ")).collect();
    assert!(commands.len() > 20);
    for command in commands {
        let words = command.split_whitespace();
        let words = words.take_while(|word| !["#", ">", "--"].contains(word));
        // Arguments are read in order, so a wrong one is found before this is.
        let arguments: Vec<&str> = words.chain(["--help"]).collect();
        let ran = Ran::of(&mut ishu(folder.path(), &arguments)).await;
        assert_eq!(ran.code, 0, "ishu {command}: {}", ran.err);
    }
}

#[tokio::test]
async fn each_command_that_needs_no_service_runs_on_the_starter() {
    const NEEDING_MORE: [&str; 3] = ["ishu run", "ishu admin link", "ishu trace slack:"];
    let folder = tempfile::tempdir().unwrap();
    let run = async |line: &str| {
        let line = format!("ishu() {{ {BINARY} \"$@\"; }}; {line}");
        Ran::of(&mut program("bash", folder.path(), &["-ec", &line])).await
    };
    run("ishu init; ishu ask hello").await.text();
    let settings = std::fs::read_to_string(folder.path().join("ishu.yaml")).unwrap();
    Repository::create(folder.path()).commit(&[
        ("ishu.yaml", &settings),
        ("answer.md", "Hello"),
        ("blocks.json", &json!([{"type": "divider"}]).to_string()),
        ("chart.pug", "Card(title=\"Hello\" banner)"),
    ]);
    let commit = "git add -A; git -c user.name=T -c user.email=t@example.com commit -qm All";
    run(&format!(
        "{commit}; git tag v1; git tag v2; git branch feature"
    ))
    .await
    .text();
    let turn = run("ishu trace --json").await.json()[0]["header"]["turn"].take();

    let mut ran = 0;
    for line in scripts().lines().filter(|line| line.starts_with("ishu ")) {
        if !NEEDING_MORE.iter().any(|it| line.contains(it)) {
            run(&line.replace("7k2m9x4qab", turn.as_str().unwrap()))
                .await
                .text();
            ran += 1;
        }
    }
    assert!(ran > 20);
}

#[test]
fn each_file_benchmark_and_variable_that_a_script_names_exists() {
    let script = scripts();
    let words: Vec<&str> = script.split_whitespace().collect();
    let cargo = std::fs::read_to_string("Cargo.toml").unwrap();
    let variables = std::fs::read_to_string(".env.example").unwrap();
    for pair in words.windows(2) {
        let exists = match *pair {
            ["--bench", name] => cargo.contains(&format!("name = \"{name}\"")),
            ["run", name @ ("markup" | "command")] => {
                Path::new(&format!("fuzz/fuzz_targets/{name}.rs")).exists()
            }
            [_, "deploy/.env"] => true,
            [_, path] if path.starts_with("deploy/") || path.starts_with("tests/") => {
                Path::new(path).exists()
            }
            [_, setting] if setting.ends_with("=…") => {
                variables.contains(setting.trim_end_matches('…'))
            }
            _ => true,
        };
        assert!(exists, "{pair:?}");
    }
}

#[tokio::test]
async fn every_other_example_is_checked_by_its_own_program() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(
        "deploy/prometheus/ishu-rules.yml",
        folder.path().join("ishu-rules.yml"),
    )
    .unwrap();
    for (path, page) in pages() {
        for (language, example) in &page.examples {
            let (file, text, check) = match language.as_str() {
                _ if place_of(language, example).is_some() => continue,
                "yaml" => ("a.yml", example.clone(), "promtool check config"),
                "promql" => {
                    let rules = json!({"groups": [{"name": "a", "rules": [{"record": "a", "expr": example}]}]});
                    ("a.yml", rules.to_string(), "promtool check rules")
                }
                "jsx" | "pug" => (
                    "a.md",
                    format!("```{language}\n{example}```"),
                    "ishu render",
                ),
                "text" if example.starts_with("@Ishu ") => {
                    ("a.jsx", example.replace("@Ishu ", ""), "ishu render")
                }
                "nix" => (
                    "a.nix",
                    format!("{{ {example} }}"),
                    "nix-instantiate --store dummy:// --parse",
                ),
                "json" => ("a.json", example.clone(), "jq ."),
                // Scripts are above, and `databases` runs the SQL. The rest are output and diagrams.
                "sh" | "sql" | "text" | "" => continue,
                other => panic!(
                    "{} has an example in {other}, which nothing checks",
                    path.display()
                ),
            };
            std::fs::write(folder.path().join(file), text).unwrap();
            let line = format!("{} {file}", check.replace("ishu", BINARY));
            Ran::of(&mut program("sh", folder.path(), &["-c", &line]))
                .await
                .text();
        }
    }
}

fn scripts() -> String {
    let examples = pages().into_iter().flat_map(|(_, page)| page.examples);
    let scripts = examples.filter(|(language, _)| language == "sh");
    scripts.map(|(_, example)| example).collect()
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => path.clone(),
                _ => path.parent().unwrap().join(file),
            };
            let has_anchor = || read(&target).anchors.iter().any(|it| it == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
