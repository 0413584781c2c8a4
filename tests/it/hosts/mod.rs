//! The host tools, against real `sshd`s on loopback.

mod endings;
mod whole;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use ishu::exec::ssh::ensure_key;
use ishu::protocol::{Effect, Reach};
use ishu::tools::hosts::{Inventory, NewHost, onboard};
use serde_json::json;

use crate::support::caller::{Caller, inventory};
use crate::support::sshd::{Connections, Sshd, free_port};

/// A caller whose key two servers accept.
struct Site {
    _connections: Connections,
    bot: Caller,
    one: Sshd,
    two: Sshd,
}

impl Site {
    async fn start() -> Self {
        let bot = Caller::new();
        let key = ensure_key(&bot.context.state).await.unwrap();
        let mut site = Self {
            _connections: Connections(bot.context.state.clone()),
            one: Sshd::start(&key).await,
            two: Sshd::start(&key).await,
            bot,
        };
        let web = site.one.entry("web", "aliases: [shop], tags: [prod]");
        site.switch_to(&(web + &site.two.entry("db", "tags: [prod]")));
        site
    }

    fn switch_to(&mut self, yaml: &str) {
        self.bot.tools = inventory(yaml).tools();
    }

    async fn exec(&self, host: &str, command: &str) -> String {
        let arguments = json!({"hosts": [host], "command": command});
        self.bot.call("host_exec", arguments).await
    }
}

#[tokio::test]
async fn a_command_arrives_as_written_over_one_connection() {
    let site = Site::start().await;
    let awkward = "printf '%s\\n' \"it's\" '$HOME `x` \\ é }'\ncat <<'END'\n'\nEND\ncat # no input";
    assert_eq!(
        site.exec("shop", awkward).await,
        "it's\n$HOME `x` \\ é }\n'\n"
    );
    let failure = site.exec("web", "echo out; printf err >&2; exit 255").await;
    assert_eq!(failure, "out\nerr\n[failed] web: exit status 255");
    let long = format!("echo {} | wc -c", "'x'".repeat(40_000));
    assert_eq!(site.exec("web", &long).await, "40001\n");
    assert_eq!(site.one.logins(), 1);
    assert!(
        site.exec("web", "echo [masked:KEY]")
            .await
            .starts_with("[refused]")
    );
}

#[tokio::test]
async fn hosts_run_side_by_side_and_each_has_a_result() {
    let mut site = Site::start().await;
    let (web, db) = (
        site.one.entry("web", "tags: [prod]"),
        site.two.entry("db", "tags: [prod]"),
    );
    let down = web.replace("web", "down").replace(
        &format!("port: {}", site.one.port),
        &format!("port: {}", free_port()),
    );
    site.switch_to(&[web, down, db].concat());
    // Neither finishes until both have begun.
    let (first, second) = (site.one.path("begun"), site.two.path("begun"));
    let (first, second) = (first.display(), second.display());
    let command = format!(
        "touch ~/begun; until [ -e {first} -a -e {second} ]; do sleep 0.05; done; echo met; [ ~/begun = {first} ]"
    );
    let result = site.exec("tag:prod", &command).await;
    let lines: Vec<&str> = result.lines().collect();
    assert_eq!(lines[..2], ["== web: exit status 0", "met"]);
    assert!(lines[2].starts_with("== down: not run: ") && lines[2].ends_with("Connection refused"));
    assert_eq!(
        lines[3..6],
        [
            "== db: exit status 1",
            "met",
            "[failed] 2 of 3 hosts did not succeed:"
        ]
    );
}

#[tokio::test]
async fn forty_hosts_behind_one_jump_host_all_answer() {
    let mut site = Site::start().await;
    let behind = |number| {
        site.two
            .entry(&format!("app-{number}"), "jump: gate, tags: [app]")
    };
    let apps: String = (0..40).map(behind).collect();
    site.switch_to(&(site.one.entry("gate", "") + &apps));
    let result = site.exec("tag:app", "echo up").await;
    assert_eq!(
        result.matches(": exit status 0\nup\n").count(),
        40,
        "{result}"
    );
    assert!(site.one.logins() > 0);
}

#[tokio::test]
async fn output_of_several_hosts_is_bounded_and_the_command_still_finishes() {
    let site = Site::start().await;
    let result = site
        .exec("tag:prod", "yes 123456 | head -c 5M; touch ~/done")
        .await;
    assert_eq!(
        result
            .matches("123456\n[Output past 1 MiB was dropped.]\n")
            .count(),
        2
    );
    assert!(site.one.path("done").exists() && site.two.path("done").exists());
}

#[tokio::test]
async fn one_host_may_print_128_mib() {
    let site = Site::start().await;
    let print = |size| format!("yes {} | head -c {size}", "a".repeat(1023));
    assert_eq!(site.exec("web", &print("128M")).await.len(), 128 << 20);
    let cut = site.exec("web", &print("512M")).await;
    assert!(cut.len() < 129 << 20 && cut.ends_with("[Output past 128 MiB was dropped.]\n"));
}

#[tokio::test]
async fn a_changed_or_missing_host_key_stops_the_call() {
    let mut site = Site::start().await;
    assert_eq!(site.exec("web", "true").await, "");
    let (right, wrong) = (site.one.host_key(), site.two.host_key());
    let behind = site.two.entry("db", "jump: web");
    site.switch_to(&(site.one.entry("web", "").replace(&right, &wrong) + &behind));
    for host in ["web", "db"] {
        let result = site.exec(host, "touch ~/ran").await;
        assert!(
            result.contains("not run") && result.contains("other than its pinned `host_key`"),
            "{result}"
        );
    }
    site.switch_to(&site.one.entry("web", "").replace(&right, ""));
    assert!(
        site.exec("web", "touch ~/ran")
            .await
            .contains("has no `host_key`")
    );
    assert!(!site.one.path("ran").exists() && !site.two.path("ran").exists());
}

#[tokio::test]
async fn consent_is_bound_to_the_resolved_hosts() {
    let mut site = Site::start().await;
    let arguments = json!({"hosts": "tag:prod", "command": "touch ~/ran"});
    let agreed = site.bot.prepare("host_exec", arguments).await.unwrap();
    assert_eq!(
        (agreed.effect, agreed.command.as_deref()),
        (Effect::Write, Some("touch ~/ran"))
    );
    let ids: Vec<_> = agreed.hosts.iter().map(|host| &host.id).collect();
    assert_eq!(ids, ["web", "db"]);
    assert_eq!(site.one.logins(), 0);

    let definition = site.bot.tool("host_exec").definition();
    site.switch_to(&site.one.entry("other", "tags: [prod]"));
    assert_ne!(site.bot.tool("host_exec").definition(), definition);
    assert!(
        site.bot
            .run(&agreed)
            .await
            .contains("Not run: the hosts changed")
    );
    assert!(!site.one.path("ran").exists());
}

#[tokio::test]
async fn facts_are_cached_and_reach_the_briefing() {
    let mut site = Site::start().await;
    let web = json!({"hosts": ["web"]});
    let briefing = async |bot: &Caller| bot.tool("host_exec").briefing(&bot.context).await.unwrap();
    let bare = "Hosts:\n- web (shop, tag:prod)\n- db (tag:prod)";
    assert_eq!(briefing(&site.bot).await, bare);
    assert!(
        site.bot
            .call("hosts_lookup", web.clone())
            .await
            .ends_with("no facts yet\n")
    );

    let facts = site.bot.call("host_facts_refresh", web.clone()).await;
    let port = format!("127.0.0.1:{}", site.one.port);
    for expected in [
        "  os: ",
        "  kernel: Linux",
        " MiB available of ",
        "  disks: /",
        &port,
    ] {
        assert!(facts.contains(expected), "no `{expected}` in {facts}");
    }
    let cached = site.bot.call("hosts_lookup", web).await;
    assert_eq!(
        cached.split_once('\n').unwrap().1,
        facts.split_once('\n').unwrap().1
    );
    assert!(
        briefing(&site.bot)
            .await
            .contains("tag:prod); fullest disk ")
    );
    site.bot.context.clearance.audience.reach = Reach::Outside;
    assert_eq!(briefing(&site.bot).await, bare);

    let listed = site.bot.call("hosts_list", json!({})).await;
    assert!(listed.starts_with(&format!(
        "web (shop, tag:prod): {}@{port}\ndb ",
        Sshd::user()
    )));
}

#[tokio::test]
async fn ishu_has_one_key_and_shows_only_its_public_half() {
    let mut bot = Caller::new();
    bot.tools = inventory("web: {address: 127.0.0.1}").tools();
    let call = async |tool| bot.call(tool, json!({})).await;
    assert!(call("host_key_public").await.contains("has no SSH key yet"));
    let (first, second) = tokio::join!(call("host_key_ensure"), call("host_key_ensure"));
    assert!(
        first.starts_with("ssh-ed25519 AAAA") && first.lines().count() == 1,
        "{first}"
    );
    assert_eq!(second, first);
    assert_eq!(call("host_key_public").await, first);
    let private = fs::metadata(bot.path("state/ssh/id_ed25519")).unwrap();
    assert_eq!(private.permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn onboarding_gives_the_fingerprint_and_an_entry_that_works() {
    let bot = Caller::new();
    let state = &bot.context.state;
    let _connections = Connections(state.clone());
    let (gate, inner) = (Sshd::start("").await, Sshd::start("").await);
    let new = |id: &str, sshd: &Sshd, jump: Option<&str>| NewHost {
        id: id.to_owned(),
        destination: format!("{}@127.0.0.1:{}", Sshd::user(), sshd.port),
        jump: jump.map(str::to_owned),
        ..NewHost::default()
    };
    let added = onboard(&Inventory::default(), state, &new("gate", &gate, None))
        .await
        .unwrap();
    let listed = Command::new("ssh-keygen")
        .arg("-lf")
        .arg(gate.path("key.pub"))
        .output();
    let listed = String::from_utf8(listed.unwrap().stdout).unwrap();
    assert_eq!(listed.split(' ').nth(1), Some(added.fingerprint.as_str()));
    assert_eq!(added.replaces, None);

    let mut yaml = added.entry.strip_prefix("hosts:\n").unwrap().to_owned();
    let (_, refused) = inventory(&yaml).probe(state).await.remove(0);
    assert!(refused.unwrap_err().contains("authorized_keys"));
    for sshd in [&gate, &inner] {
        fs::write(sshd.path("authorized"), &added.public_key).unwrap();
    }

    let behind = onboard(
        &inventory(&yaml),
        state,
        &new("inner", &inner, Some("gate")),
    )
    .await;
    assert_eq!(inner.logins(), 0);
    yaml += behind.unwrap().entry.strip_prefix("hosts:\n").unwrap();
    let expected = [("gate".to_owned(), Ok(())), ("inner".to_owned(), Ok(()))];
    assert_eq!(inventory(&yaml).probe(state).await, expected);

    let moved = onboard(&inventory(&yaml), state, &new("gate", &inner, None)).await;
    assert_eq!(moved.unwrap().replaces, Some(added.fingerprint));
}
