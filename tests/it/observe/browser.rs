//! The pages in real Chromium.

use std::path::{Path, PathBuf};

use super::view_trace::{PUBLIC, click, link_in};
use super::*;
use crate::support::browser::Browser;

/// It would leave an element, from text, from an attribute in either quote, or from a `pre`.
const MARKUP: &str = " </pre>\"'><u class=planted>x</u><script>alert(1)</script>";

/// Leaves something on every page, and gives their paths.
async fn fill_every_page(team: &mut Team, extra: &str) -> Vec<String> {
    let as_slack_sends_it = extra.replace('<', "&lt;").replace('>', "&gt;");
    let fact = format!("remember the journal keeps filling up the disk{extra}");
    team.slash(MEMBER, GENERAL, &fact).await;
    let file = format!("df.txt{extra}");
    let file = team
        .bot
        .slack
        .new_file(&file, "text/plain", DISK.as_bytes());
    let question = format!("Why is the disk filling up?{as_slack_sends_it}");
    let attached =
        json!({"user": OTHER_MEMBER, "text": format!("See{as_slack_sends_it}"), "files": [file]});
    let thread = team.bot.slack.post_raw(GENERAL, attached);
    team.bot
        .slack
        .mention(MEMBER, GENERAL, Some(&thread), &question);
    let answer = team.bot.next_message().await;
    team.bot.slack.click(MEMBER, GENERAL, &answer.ts, "👍");
    team.bot.next_message().await;
    team.diagnose(MEMBER, PRIVATE, "").await;
    let denied = team.request_a_write().await;
    let cards = team.bot.cli(&["approvals", "--json"]).await.json();
    let (id, reason) = (cards[0]["id"].as_str().unwrap(), format!("Not now{extra}"));
    let deny = ["approvals", "deny", id, "--reason", &reason];
    team.bot.cli(&deny).await.text();
    team.bot.next_message().await;
    team.request_a_write().await;
    let alert = json!({"version": "4", "groupKey": "disk", "status": "firing", "alerts": [{
        "status": "firing",
        "labels": {"alertname": format!("DiskFull{extra}"), "service": format!("shop{extra}"),
            "severity": "critical", format!("mount{extra}"): "/var"},
        "annotations": {"summary": format!("/var is 97% full{extra}")},
    }]});
    let hook = http().post(team.bot.url("/hooks/alerts"));
    assert_eq!(
        fetch(hook.bearer_auth(ALERTS_TOKEN).json(&alert)).await.0,
        200
    );
    team.bot.cli(&["ask", "/jobs run check-disks"]).await.text();
    for _ in ["alert", "diagnosis", "job"] {
        team.bot.next_message().await;
    }
    let (path, subject) = (team.bot.path("config"), format!("Raise a limit{extra}"));
    let settings = std::fs::read_to_string(path.join("ishu.yaml")).unwrap();
    let mistake = json!({format!("stpes{extra}"): 30});
    let files = [("ishu.yaml", &*format!("{settings}limits: {mistake}\n"))];
    let bad = team.bot.repository.commit_saying(&subject, &files);
    team.bot.until_logged(&format!("rejected {bad}")).await;

    let names = "overview threads approvals jobs jobs?name=check-disks alerts tools spend feedback audit config";
    let traces = [&answer, &denied].map(|message| format!("trace?id={}", turn_of(message)));
    let names = names.split(' ').map(str::to_owned).chain(traces);
    names.map(|name| format!("/admin/{name}")).collect()
}

async fn assert_stays_text(browser: &Browser, times: usize) {
    let (text, url) = (
        browser.text().await,
        browser.evaluate("location.href").await,
    );
    let planted = "document.querySelectorAll('.planted, script').length";
    assert_eq!(browser.evaluate(planted).await, 0, "{url}");
    let shown = text.matches("<u class=planted>").count();
    assert!(shown >= times, "{url} shows it {shown} times in: {text}");
    assert_eq!(browser.complaints().await, json!([]), "{url}");
}

#[tokio::test]
async fn markup_in_any_field_stays_text_on_every_page() {
    let mut team = Team::start(json!({}), MARKUP).await;
    let paths = fill_every_page(&mut team, MARKUP).await;
    let browser = Browser::start().await;
    browser.open(&team.link(&[]).await).await;

    for path in &paths {
        browser.open(&team.bot.url(path)).await;
        let is_own_text = ["/admin/tools", "/admin/spend"].contains(&path.as_str());
        assert_stays_text(&browser, usize::from(!is_own_text)).await;
    }
    assert_has(&browser.text().await, "Not now </pre>");
    assert_has(&browser.text().await, "admin </pre>");

    browser.open(&team.bot.url("/admin/audit")).await;
    browser.fill("actor", MARKUP).await;
    browser.click("Filter").await;
    assert_stays_text(&browser, 0).await;
    let typed = "document.querySelector('[name=actor]').value";
    assert_eq!(browser.evaluate(typed).await, MARKUP.trim());

    let (file, turn) = (
        team.bot.path("trace.html"),
        paths[paths.len() - 2].split_once('='),
    );
    let page = team.bot.cli(&["trace", turn.unwrap().1, "--html"]).await;
    std::fs::write(&file, page.text()).unwrap();
    browser.open(&format!("file://{}", file.display())).await;
    // The question; the prompt, with a file's name and a quote; a fact; the arguments, the result
    // and the answer.
    assert_stays_text(&browser, 8).await;
    let outside = "document.querySelectorAll('[src], a[href], link:not([href^=data])').length";
    assert_eq!(browser.evaluate(outside).await, 0);
}

#[tokio::test]
async fn an_operator_settles_approvals_and_runs_a_job_from_the_pages() {
    let mut team = Team::start(json!({}), "").await;
    let browser = Browser::start().await;
    browser.open(&team.link(&[]).await).await;

    let card = team.request_a_write().await;
    browser.click("Approvals").await;
    browser.fill("reason", "Déjà fait & noté").await;
    browser.click("Deny").await;
    assert_has(&browser.text().await, "Déjà fait & noté");
    team.bot.edited(&card, "Denied by the operator").await;
    team.bot.next_message().await;
    assert_eq!(team.writes(), 0);

    team.request_a_write().await;
    browser.click("Approvals").await;
    browser.click("Approve").await;
    assert_has(&browser.text().await, "Nothing waits for approval");
    team.bot.next_message().await;
    assert_eq!(team.writes(), 1);

    browser.click("Jobs").await;
    browser.click("Run now").await;
    assert_has(&browser.text().await, "Started check-disks");
    assert_has(&team.bot.next_message().await.visible_text(), "97% full");

    team.bot.model.script(|_| Answer::hang());
    let thread = team.bot.slack.mention(MEMBER, GENERAL, None, "Think");
    let is_asked = || team.bot.model.requests().len() == 5;
    team.bot.until("the model is asked", is_asked).await;
    browser.click("Threads").await;
    assert_has(&browser.text().await, &format!("slack:{GENERAL}:{thread}"));
    browser.click("Vacuum the journal").await;
    assert_has(&browser.text().await, "Approval approved by terminal:");

    browser.click("Sign out").await;
    assert_has(&browser.text().await, "ishu admin link");
}

fn screenshot(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("screenshots/{name}.png"))
}

/// It leaves pictures of each in `target/tmp/screenshots`.
#[tokio::test]
async fn every_page_fits_a_phone_and_follows_the_dark() {
    let mut team = Team::start(json!({}), "").await;
    let mut paths = fill_every_page(&mut team, "").await;
    paths.push("/traces/expired".to_owned());
    let browser = Browser::start().await;
    browser.open(&team.link(&[]).await).await;
    let looks = "[
        document.documentElement.scrollWidth,
        getComputedStyle(document.body).backgroundColor,
        [...document.querySelectorAll('nav, dd, .table')].some(it => it.scrollWidth > it.clientWidth),
    ]";

    for (number, path) in paths.iter().enumerate() {
        browser.open(&team.bot.url(path)).await;
        for (scheme, colour) in [("light", "rgb(246, 247, 249)"), ("dark", "rgb(15, 18, 24)")] {
            for width in [1040, 360] {
                browser.emulate(width, scheme).await;
                let name = format!("{number:02}-{width}-{scheme}");
                browser.screenshot(&screenshot(&name)).await;
                let expected = json!([width, colour, false]);
                assert_eq!(browser.evaluate(looks).await, expected, "{path}");
            }
        }
    }
}

/// Its picture is `docs/trace.png`.
#[tokio::test]
async fn a_linked_page_tells_the_whole_turn() {
    let mut team = Team::start(json!({"web": {"url": PUBLIC}}), "").await;
    team.bot.model.script(|request| {
        let host = json!({"host": "web-1"});
        let answer = match request.last() {
            (Role::User, _) => Answer::call("disk_usage", host),
            (_, said) if said.contains("97%") => Answer::call("vacuum_journal", host),
            _ => Answer::text("The journal had grown to 41 GB. I vacuumed it, and /var is at 24%."),
        };
        answer.after(Duration::from_millis(200))
    });
    let question = "The disk on web-1 is filling up. Can you free some space?";
    team.bot.slack.mention(ADMIN, GENERAL, None, question);
    let card = team.bot.next_message().await;
    team.bot.slack.click(ADMIN, GENERAL, &card.ts, "Approve");
    let answer = team.bot.next_message().await;
    let reply = click(&mut team.bot, ADMIN, &answer).await;
    let browser = Browser::start().await;

    browser.emulate(1000, "light").await;
    browser.open(&link_in(&team.bot, &reply)).await;

    browser.screenshot(&screenshot("trace")).await;
    let titles = "[...document.querySelectorAll('.step b')].map(it => it.textContent).join(' ')";
    assert_eq!(
        browser.evaluate(titles).await,
        "Question Model Policy Tool Model Policy Approval Approval Policy Tool Model Answer"
    );
    assert_has(&browser.text().await, turn_of(&answer));
    assert_eq!(browser.complaints().await, json!([]));
}
