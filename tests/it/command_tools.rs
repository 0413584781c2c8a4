//! `kind: command`, in the real sandbox and on a real `sshd`.

use std::fs;

use ishu::config::{Inputs, Snapshot};
use ishu::policy::Decision;
use ishu::protocol::Circumstances;
use ishu::source::FileTree;
use ishu::store::Revision;
use serde_json::{Value, json};

use crate::support::caller::Caller;
use crate::support::declared::{KEY, caller, compile};
use crate::support::fake_slack::{ADMIN, GENERAL, MEMBER};
use crate::support::manual::block;
use crate::support::program::assert_has;
use crate::support::scenario::Scenario;
use crate::support::scripts::call_then_repeat;
use crate::support::sshd::{Connections, Sshd};
use crate::support::web_server::{WebServer, text};

const MANUAL: &str = include_str!("../../docs/command-tools.md");

/// Prints each argument between brackets.
const SHOW: &str = r#"kind: command, run: [printf, "[%s]", "{{ a }}", [-b, "{{ b }}"], "{{ c }}", "{{ d }}"],
    params: {a: {}, b: {optional: true}, c: {type: array, optional: true}, d: {enum: [-x], optional: true}}"#;

const AWKWARD: &str = "it's \"a\" $(touch ~/ran) `b`; * {{ 1 }} \\ é\nx";

/// One of the manual's files as a `tools` section.
fn from_manual(lead: &str) -> String {
    let entry: Value = serde_yaml::from_str(block(MANUAL, lead, "yaml")).unwrap();
    json!({"tool": entry}).to_string()
}

async fn probe(bot: &Caller) -> Result<String, String> {
    bot.tool("tool").probe(&bot.context).await.unwrap()
}

#[tokio::test]
async fn each_value_is_one_argument_and_never_an_option() {
    let bot = caller(&format!("{{tool: {{{SHOW}}}}}"), "");
    for (arguments, expected) in [
        (json!({"a": AWKWARD}), format!("[{AWKWARD}]").as_str()),
        (
            json!({"a": 1, "b": "x y", "c": ["p q", "r"], "d": "-x"}),
            "[1][-b][x y][p q][r][-x]",
        ),
        (json!({"a": "1", "b": "", "c": []}), "[1]"),
        (
            json!({"a": ""}),
            "[refused] Wrong arguments: `a` is missing.",
        ),
        (
            json!({"a": "a\0b"}),
            "[refused] `command` holds a NUL character.",
        ),
    ] {
        assert_eq!(bot.call("tool", arguments).await, expected);
    }
    for arguments in [json!({"a": "--help"}), json!({"a": "1", "c": ["p", "-q"]})] {
        assert_has(&bot.call("tool", arguments).await, "would be an option");
    }
    let ended = r#"{tool: {kind: command, params: {a: {}}, run: [basename, --, "{{ a }}"]}}"#;
    assert_eq!(
        caller(ended, "").call("tool", json!({"a": "--help"})).await,
        "--help\n"
    );
}

#[tokio::test]
async fn in_the_sandbox_it_reaches_only_what_it_is_granted() {
    let logs = tempfile::tempdir().unwrap();
    let line = |status| format!("a - - [t +0] \"GET / HTTP/1.1\" {status} 1\n");
    fs::write(
        logs.path().join("access.log"),
        [200, 502, 502].map(line).concat(),
    )
    .unwrap();
    let tools =
        from_manual("For a pipeline").replace("/var/log/nginx", logs.path().to_str().unwrap());
    let bot = caller(&tools, "");
    assert_eq!(bot.call("tool", json!({"status": 502})).await, "2\n");
    assert!(probe(&bot).await.is_ok());
    let ungranted = caller(&tools.replace(&json!([logs.path()]).to_string(), "[]"), "");
    assert_has(
        &ungranted.call("tool", json!({"status": 502})).await,
        "Permission denied",
    );

    let server = WebServer::start(|_| text(200, &[], "fine")).await;
    let lent = "{tool: {kind: command, run: [curl, -sS, 'http://127.0.0.73/api/a'], \
        grant: {upstreams: {api: {url: '${URL}', token: '${KEY}', allow: [GET /a]}}}}}";
    assert_eq!(
        caller(lent, &server.url).call("tool", json!({})).await,
        "fine"
    );
    assert_eq!(
        server.last().header("authorization"),
        format!("Bearer {KEY}")
    );
    let named = "{tool: {kind: command, run: [printenv, A], grant: {programs: {printenv: {variables: {A: b}}}}}}";
    assert_eq!(caller(named, "").call("tool", json!({})).await, "b\n");
    let slow = caller(
        "{tool: {kind: command, run: [sleep, 60], timeout: 100ms}}",
        "",
    );
    assert_has(
        &slow.call("tool", json!({})).await,
        "ran past its timeout of 100ms",
    );
    let missing = caller("{tool: {kind: command, run: [no-such-program]}}", "");
    assert_has(
        &probe(&missing).await.unwrap_err(),
        "is not in the system's folders",
    );
}

#[tokio::test]
async fn on_hosts_it_runs_only_where_its_entry_says() {
    let mut bot = Caller::new();
    let _connections = Connections(bot.context.state.clone());
    let key = ishu::exec::ssh::ensure_key(&bot.context.state)
        .await
        .unwrap();
    let sshd = Sshd::start(&key).await;
    let hosts = [
        ("web-1", "tags: [web]"),
        ("web-2", "tags: [web]"),
        ("db", ""),
    ];
    let hosts = hosts.map(|(id, more)| sshd.entry(id, more)).join("  ");
    let mut switch_to = |tools: &str| {
        bot.tools = caller(&format!("{tools}\nhosts:\n  {hosts}"), "").tools;
        bot.clone()
    };

    let bot = switch_to(&format!("{{tool: {{hosts: ['tag:web'], {SHOW}}}}}"));
    let on = |hosts: Value| bot.call("tool", json!({"hosts": hosts, "a": AWKWARD}));
    assert_eq!(on(json!("web-2")).await, format!("[{AWKWARD}]\n"));
    assert_eq!(
        on(json!(["tag:web"]))
            .await
            .matches(": exit status 0\n")
            .count(),
        2
    );
    for hosts in [json!(["web-1", "db"]), json!(["dv"])] {
        assert_eq!(on(hosts).await, "[refused] This tool runs only on tag:web.");
    }
    assert_has(&on(Value::Null).await, "`hosts` is missing");
    assert!(!sshd.path("ran").exists());
    assert!(probe(&bot).await.is_ok());

    let bot = switch_to("{tool: {kind: command, hosts: [db], run: [no-such-program]}}");
    assert_has(
        &bot.call("tool", json!({})).await,
        "[failed] db: exit status 127",
    );
    assert_has(
        &probe(&bot).await.unwrap_err(),
        "cannot find `no-such-program`: db",
    );
    // Compiling it runs its examples.
    switch_to(&from_manual("# Command tools"));
}

#[tokio::test]
async fn a_vetted_read_runs_unasked_while_rules_hold_and_a_write_asks() {
    let mut bot = Scenario::prepare(json!({})).await;
    let folder = bot.path("files");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("note"), "olleh\n").unwrap();
    let tool = |program: &str, effect: Option<&str>| {
        let run = [
            program.to_owned(),
            format!("{}/{{{{ name }}}}", folder.display()),
        ];
        json!({"kind": "command", "effect": effect, "params": {"name": {}}, "run": run, "grant": {"write": [folder]}})
    };
    let tools = json!({"show": tool("cat", Some("read")), "remove": tool("rm", None)});
    let tiers = json!({"basic": {"tools": ["show", "remove"]}});
    bot.push_config(
        json!({"tools": tools, "tiers": tiers, "approvals": {"approvers": ["privileged"]}}),
    );
    let rule = format!("deny \"cat {}/closed\"", folder.display());
    bot.repository.commit(&[("policies/main.kdl", &rule)]);
    bot.launch().await;

    for (name, expected) in [("note", "olleh"), ("closed", "policies/main.kdl:1")] {
        call_then_repeat(&bot, "show", json!({"name": name}));
        assert_has(&bot.ask(MEMBER, "show it").await, expected);
    }
    call_then_repeat(&bot, "remove", json!({"name": "note"}));
    bot.slack.mention(MEMBER, GENERAL, None, "remove it");
    let card = bot.next_message().await;
    assert_has(
        &card.visible_text(),
        &format!("rm {}/note", folder.display()),
    );
    assert!(folder.join("note").exists());
    bot.slack.click(ADMIN, GENERAL, &card.ts, "Approve");
    bot.next_message().await;
    assert!(!folder.join("note").exists());
    bot.finish().await;
}

#[test]
fn vouching_covers_the_command_and_not_credentials_or_redirects() {
    let config = r#"{version: 1, tools: {
        tail: {kind: command, effect: read, params: {a: {}}, run: [tail, "/srv/{{ a }}"]},
        own: {kind: command, effect: read, params: {a: {}}, run: [/opt/check, "{{ a }}"]},
        unvouched: {kind: command, params: {a: {}}, run: [/opt/check, "{{ a }}"]},
        script: {kind: command, effect: read, params: {a: {}}, run: [sh, -c, 'cut -f1 /srv/log | grep -c -- "$1"', sh, "{{ a }}"]},
        redirect: {kind: command, effect: read, params: {a: {}}, run: [sh, -c, 'echo a > /srv/b']}}}"#;
    let revision = Revision {
        commit: "0".repeat(40),
        tree: FileTree::from_iter([
            ("ishu.yaml", config),
            ("policies/main.kdl", r#"use "read-only""#),
        ]),
        problems: Vec::new(),
    };
    let setup = Snapshot::compile(&revision, &Inputs::default())
        .unwrap()
        .setup;
    for (tool, value, expected) in [
        ("tail", "app.log", Decision::Allow),
        ("tail", ".env", Decision::Ask),
        ("tail", "../etc/shadow", Decision::Ask),
        ("own", "x", Decision::Allow),
        ("unvouched", "x", Decision::Ask),
        ("script", "x", Decision::Allow),
        ("redirect", "x", Decision::Ask),
    ] {
        let action = setup.tools[tool].outline(&json!({"a": value})).unwrap();
        let verdict = setup.policy.decide(&action, &Circumstances::default());
        assert_eq!(
            verdict.decision, expected,
            "{tool} {value}: {}",
            verdict.reason
        );
        assert_eq!(verdict.writes, expected == Decision::Ask);
    }
}

#[test]
fn a_mistake_in_an_entry_is_named() {
    for (entry, expected) in [
        ("run: df -h", "list"),
        ("run: [df -h]", "an item of its own"),
        ("run: []", "must begin with a program"),
        ("run: ['{{ a }}']", "must begin with a program"),
        ("run: [df, {{ a }}]", "ishu.yaml:2"),
        ("run: [df, '{{ b }}']", "`b` is not defined"),
        ("run: [df, '${KEY}']", "cannot hold a variable"),
        ("run: [sh, -c, 'df {{ a }}']", "would be run as code"),
        (
            "run: [sudo, /bin/bash, -lc, --, '{{ a }}']",
            "would be run as code",
        ),
        (
            "run: [python3.12, -c, 'print({{ a }})']",
            "would be run as code",
        ),
        ("run: [bash, -cx, 'df {{ a }}']", "would be run as code"),
        (
            "run: [perl, -I, lib, -E, 'say {{ a }}']",
            "would be run as code",
        ),
        ("run: [node, -p, '{{ a }}']", "would be run as code"),
        ("run: [ssh, web, df, '{{ a }}']", "would be run as code"),
        ("run: [df], hosts: [web]", "no host matches `web`"),
        ("run: [df], hosts: [web], grant: {}", "only in the sandbox"),
        (
            "run: [df, '{{ a }}'], examples: [{with: {a: x y}, sends: df x}]",
            "it sends: df 'x y'",
        ),
        (
            "run: [df], examples: [{with: {a: x}, status: 1, result: ok}]",
            "Exit status 1",
        ),
    ] {
        let tools = format!("{{tool: {{kind: command, params: {{a: {{}}}}, {entry}}}}}");
        assert_has(
            &compile(&tools, &[("KEY", KEY)]).err().expect(entry),
            expected,
        );
    }
}

#[test]
fn a_default_list_may_hold_an_option_and_a_script_may_take_a_port() {
    let params = "params: {a: {type: array, default: [-x]}, b: {default: '80'}}";
    let entry = format!(
        "{{t: {{kind: command, {params}, run: [python3, s.py, -cluster, -p, '{{{{ b }}}}', '{{{{ a }}}}']}}}}"
    );
    let setup = crate::support::declared::compile(&entry, &[])
        .unwrap()
        .setup;
    let action = setup.tools["t"].outline(&json!({})).unwrap();
    assert_eq!(action.command.unwrap(), "python3 s.py -cluster -p 80 -x");
}
