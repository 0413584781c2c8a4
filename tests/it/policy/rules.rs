//! What a team's own rules mean.

use ishu::policy::Decision::{self, Allow, Ask, Deny};
use ishu::policy::{Policy, Quorum};
use ishu::protocol::{Action, Circumstances, Effect};
use serde_json::{Value, json};

use super::fixture::{fresh_thread, host, judge, shell};
use super::{expect, policy};

fn call(policy: &Policy, tool: &str, effect: Effect, arguments: Value) -> Decision {
    policy
        .decide(&Action::new(tool, effect, &arguments), &fresh_thread())
        .decision
}

#[test]
fn with_no_rule_only_a_tool_that_reads_runs() {
    let policy = policy("");
    assert_eq!(call(&policy, "lookup", Effect::Read, json!({})), Allow);
    assert_eq!(call(&policy, "refund", Effect::Write, json!({})), Ask);
    expect(&policy, Ask, ["uptime"]);
}

#[test]
fn the_strictest_rule_wins_in_any_order() {
    let mut rules = [
        r#"allow "deploy""#,
        r#"ask "deploy prod""#,
        r#"deny "deploy --force""#,
    ];
    for _ in 0..rules.len() {
        rules.rotate_left(1);
        let policy = policy(&rules.join("\n"));
        expect(&policy, Allow, ["deploy staging"]);
        expect(&policy, Ask, ["deploy prod"]);
        expect(&policy, Deny, ["deploy prod --force"]);
    }
}

#[test]
fn a_restriction_holds_however_flags_are_ordered_or_spelt() {
    let policy = policy(r#"allow "rm" "kubectl"; deny "rm -rf" "kubectl delete -n prod""#);
    expect(
        &policy,
        Deny,
        [
            "rm -fr x",
            "rm -v -R x -f",
            "rm --force --recur x",
            "./rm -rf x",
            "kubectl --namespace=prod delete pod x",
            "kubectl delete pod x -nprod",
        ],
    );
    expect(
        &policy,
        Allow,
        [
            "rm -r x",
            "kubectl delete pod x -n lab",
            "kubectl -n prod get pod delete",
        ],
    );
}

#[test]
fn allow_trusts_a_bare_name_a_system_folder_or_the_path_that_it_gives() {
    let policy = policy(r#"allow "deploy" "/opt/bin/rotate""#);
    expect(
        &policy,
        Allow,
        ["deploy", "/usr/local/bin/deploy", "/opt/bin/rotate"],
    );
    expect(
        &policy,
        Ask,
        [
            "./deploy",
            "/tmp/deploy",
            "rotate",
            "deploy > x",
            "PATH=. deploy",
        ],
    );
}

#[test]
fn allow_takes_further_words_unless_it_is_exact() {
    let policy = policy(
        r#"use "read-only"; allow "systemctl restart api" { exact }; allow "systemctl reload api""#,
    );
    expect(
        &policy,
        Allow,
        ["sudo systemctl restart api", "systemctl reload api sshd"],
    );
    expect(
        &policy,
        Ask,
        ["systemctl restart api sshd", "systemctl restart api -H db"],
    );
}

#[test]
fn allowing_a_wrapper_does_not_allow_what_it_runs() {
    let policy = policy(r#"allow "sudo" "nohup" "uptime" "find""#);
    expect(&policy, Allow, ["sudo uptime", "find . -name x"]);
    expect(
        &policy,
        Ask,
        [
            "sudo reboot",
            "nohup reboot",
            "find . -exec reboot ;",
            "find . -execdir reboot {} +",
        ],
    );
}

#[test]
fn a_team_extends_the_library_in_its_own_terms() {
    let policy = policy(
        r#"
        use "read-only"
        allow "shopctl status|logs" read-only=#true { flags "-n|--lines=NUMBER"; endless "-f"; operands "[NAME]" }
        allow { reads "/srv/shop/config.yml /srv/shop/ca.pem"; searches "/srv/shop/reports" }
        allow { writes "/tmp/scratch" }
        list "sql-functions" { add "order_total" }
    "#,
    );
    expect(
        &policy,
        Allow,
        [
            "shopctl logs --lines=5 api",
            "timeout 5 shopctl logs -f",
            "cat /srv/shop/config.yml /srv/shop/ca.pem",
            "grep -r late /srv/shop/reports",
            "uptime > /tmp/scratch/x",
            "psql -c 'select order_total(7)'",
        ],
    );
    expect(
        &policy,
        Ask,
        [
            "shopctl logs -f",
            "shopctl status a b",
            "cat /srv/shop/reports/api.pem",
            "uptime > /tmp/scratch/../x",
        ],
    );
    assert!(!judge(&policy, "shopctl status").writes);
    assert!(judge(&policy, "uptime > /tmp/scratch/x").writes);
}

#[test]
fn allow_has_to_cover_every_host_and_deny_only_one() {
    let policy =
        policy(r#"use "read-only"; allow "reboot" hosts="tag:lab"; deny "halt" hosts="tag:prod""#);
    let on = |command, hosts: &[(&str, &str)]| {
        let mut action = shell(command);
        action.hosts = hosts.iter().map(|(id, tag)| host(id, tag)).collect();
        policy.decide(&action, &fresh_thread()).decision
    };
    let (lab, prod) = (("lab-1", "lab"), ("web-1", "prod"));
    assert_eq!(on("reboot", &[lab]), Allow);
    assert_eq!(on("reboot", &[lab, prod]), Ask);
    assert_eq!(on("reboot", &[]), Ask);
    assert_eq!(on("ssh web-1 reboot", &[lab]), Ask);
    assert_eq!(on("halt", &[lab]), Ask);
    assert_eq!(on("halt", &[lab, prod]), Deny);
    assert_eq!(on("halt", &[("web-2", "Prod")]), Deny);
    assert_eq!(on("ssh ops@web-1.internal halt", &[lab]), Deny);
}

#[test]
fn rules_select_by_tier_and_channel() {
    let policy = policy(r#"allow "deploy" tier="privileged" channel="C1""#);
    let from = |tier: &str, channel: &str| {
        let circumstances = Circumstances {
            tier: tier.into(),
            channel: channel.into(),
            ..fresh_thread()
        };
        policy.decide(&shell("deploy"), &circumstances).decision
    };
    assert_eq!(from("privileged", "slack:C1"), Allow);
    assert_eq!(from("basic", "slack:C1"), Ask);
    assert_eq!(from("privileged", "slack:C2"), Ask);
}

#[test]
fn rules_select_by_tool_and_argument() {
    let policy = policy(
        r#"
        allow tool="mcp_files_*" { argument "path" "/srv/docs/*" }
        deny tool="lookup" { argument "filter.table" "salaries" }
    "#,
    );
    let open = |path| {
        call(
            &policy,
            "mcp_files_read",
            Effect::Write,
            json!({ "path": path }),
        )
    };
    assert_eq!(open(json!("/srv/docs/a.md")), Allow);
    assert_eq!(open(json!("/srv/docs/../../etc/shadow")), Ask);
    assert_eq!(open(json!(["/srv/docs/a.md", "/etc/shadow"])), Ask);
    let look_up = |table| {
        call(
            &policy,
            "lookup",
            Effect::Read,
            json!({"filter": { "table": table }}),
        )
    };
    assert_eq!((look_up("orders"), look_up("salaries")), (Allow, Deny));
}

#[test]
fn every_asking_rule_brings_its_own_quorum() {
    let policy = policy(
        r#"ask "reboot" approvals=2 self-approval=#false { approvers "slack:U1" "slack:U2" }"#,
    );
    let quorum = |approvers: &[&str], approvals, self_approval| Quorum {
        approvers: approvers.iter().map(|name| (*name).into()).collect(),
        approvals,
        self_approval,
    };
    let strict = quorum(&["slack:U1", "slack:U2"], 2, false);
    assert_eq!(
        judge(&policy, "reboot").quorums,
        std::slice::from_ref(&strict)
    );
    assert_eq!(
        judge(&policy, "reboot; touch x").quorums,
        [strict.clone(), quorum(&["privileged"], 1, true)]
    );
    // Hiding the command must not be a way to get by with fewer approvers.
    for hidden in ["nohup reboot", "f() { reboot; }; f"] {
        assert!(judge(&policy, hidden).quorums.contains(&strict), "{hidden}");
    }
}

#[test]
fn a_rule_about_a_tool_holds_for_a_line_that_runs_no_program() {
    let policy = policy(r#"use "read-only"; deny tool="bash""#);
    expect(
        &policy,
        Deny,
        ["uptime", "a=1", "</etc/hosts", "</dev/tcp/db/5432"],
    );
}
