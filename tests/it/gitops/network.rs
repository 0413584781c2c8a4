//! What lies between Ishu and a git server: TLS, a proxy, a redirect, silence.

use std::net::TcpStream;

use tokio::process::Child;

use super::*;
use crate::support::program::{BINARY, Ran, program};
use crate::support::sshd::free_port;
use crate::support::web_server::{Seen, WebServer, text};

/// It refuses to run as root, and leaves shared memory behind when it is killed.
const SQUID: &str = r#"
echo "ops:$(openssl passwd -apr1 proxy-password)" > users
cat > squid.conf <<END
http_port 127.0.0.1:PORT
auth_param basic program /usr/lib/squid/basic_ncsa_auth $PWD/users
acl known proxy_auth REQUIRED
http_access allow known
access_log stdio:$PWD/proxy.log
cache_log /dev/null
pid_filename none
pinger_enable off
dns_nameservers 127.0.0.1
visible_hostname localhost
END
exec unshare -rm sh -c 'mount -t tmpfs none /dev/shm &&
    exec unshare --map-user=1000 --map-group=1000 squid -N -f squid.conf' 2> squid.log"#;

/// Starts a server's command line with a free port in the place of `PORT`.
async fn serve(bot: &Scenario, line: &str) -> (Child, u16) {
    let port = free_port();
    let line = line.replace("PORT", &port.to_string());
    let server = program("sh", &bot.path(""), &["-ec", &line]).spawn();
    let is_listening = || TcpStream::connect(("127.0.0.1", port)).is_ok();
    bot.until("it listens", is_listening).await;
    (server.unwrap(), port)
}

/// The remote's certificate is for `localhost`, and is signed by `certs/ca-certificates.crt`.
async fn behind_tls(bot: &mut Scenario, github: &FakeGithub) -> (Child, u16) {
    let certificates = "mkdir certs; ca=certs/ca-certificates.crt
        new='openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'
        $new -subj /CN=ca -keyout ca.key -out $ca
        $new -subj /CN=localhost -addext subjectAltName=DNS:localhost \
            -addext basicConstraints=CA:FALSE -CA $ca -CAkey ca.key -keyout key -out certificate";
    shell(&bot.path(""), certificates).await;
    let line = format!(
        "exec socat -lf /dev/null OPENSSL-LISTEN:PORT,bind=127.0.0.1,fork,verify=0,\
         cert=certificate,key=key TCP:{}",
        github.url().trim_start_matches("http://")
    );
    let (server, port) = serve(bot, &line).await;
    let url = format!("https://localhost:{port}/{REPOSITORY}.git");
    bot.set_variable("ISHU_CONFIG", url);
    (server, port)
}

#[tokio::test]
async fn over_tls_only_a_certificate_that_the_system_trusts_will_do() {
    let (mut bot, github) = on_github(json!({}), "").await;
    let (_server, port) = behind_tls(&mut bot, &github).await;
    assert_has(&bot.cli(&["check"]).await.err, "certificate");
    let trusting = |bot: &Scenario, subcommand: &str| {
        let line = format!("mount --bind certs /etc/ssl/certs && exec {BINARY} {subcommand}");
        let mut command = program("unshare", &bot.path(""), &["-rm", "sh", "-c", &line]);
        command.envs(bot.variables.iter().cloned());
        command
    };

    let another_name = format!("https://127.0.0.1:{port}/{REPOSITORY}.git");
    let refused = Ran::of(trusting(&bot, "check").env("ISHU_CONFIG", another_name)).await;
    bot.launch_as(trusting(&bot, "run")).await;

    assert_has(&refused.err, "certificate");
    bot.until_applied(&github.commit(REPOSITORY, "main", &[RUNBOOK]))
        .await;
    bot.finish().await;
}

#[tokio::test]
async fn the_proxy_variables_are_obeyed() {
    let (mut bot, github) = on_github(json!({}), "").await;
    let (_server, port) = behind_tls(&mut bot, &github).await;
    let (_proxy, proxy_port) = serve(&bot, SQUID).await;
    let authorities = bot.path("certs/ca-certificates.crt");
    bot.set_variable("SSL_CERT_FILE", authorities.display());
    let log = bot.path("proxy.log");
    let tunnels = || {
        let logged = std::fs::read_to_string(&log).unwrap();
        logged.matches(&format!("CONNECT localhost:{port}")).count()
    };
    let proxy = |password| format!("http://ops:{password}@127.0.0.1:{proxy_port}");

    for name in ["HTTPS_PROXY", "https_proxy"] {
        let (before, mut check) = (tunnels(), bot.command(&["check"]));
        check.env(name, proxy("proxy-password"));
        Ran::of(&mut check).await.text();
        bot.until("it is logged", || tunnels() > before).await;
        check.env(name, proxy("wrong"));
        assert_has(&Ran::of(&mut check).await.err, "proxy authentication");
        Ran::of(check.env("NO_PROXY", "localhost")).await.text();
    }

    bot.set_variable("HTTPS_PROXY", proxy("proxy-password"));
    bot.launch().await;
    let before = tunnels();
    bot.until_applied(&github.commit(REPOSITORY, "main", &[RUNBOOK]))
        .await;
    bot.until("it is logged", || tunnels() > before).await;
    assert!(!bot.log().contains("proxy-password"));
    bot.finish().await;
}

#[tokio::test]
async fn the_token_does_not_follow_a_redirect_to_another_host() {
    let (mut bot, _github) = on_github(json!({}), "").await;
    let other = WebServer::start(|_| text(401, &[("www-authenticate", "Basic")], "")).await;
    let away = format!("http://localhost:{}", other.port);
    let redirect =
        move |seen: &Seen| text(302, &[("location", &format!("{away}{}", seen.target))], "");
    let remote = WebServer::start(redirect).await;
    bot.set_variable("ISHU_CONFIG", format!("{}/{REPOSITORY}.git", remote.url));

    assert_has(&bot.cli(&["check"]).await.err, "cannot redirect");

    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn a_remote_that_falls_silent_is_given_up_on_and_tried_again() {
    let (mut bot, github) = on_github(json!({}), "").await;
    let upstream = github.url().replace("http://", "");
    std::fs::write(
        bot.path("relay"),
        format!("[ -e hung ] && exec cat >/dev/null; exec socat - TCP:{upstream}"),
    )
    .unwrap();
    let (_relay, port) = serve(
        &bot,
        "exec socat TCP-LISTEN:PORT,bind=127.0.0.1,fork 'EXEC:sh relay'",
    )
    .await;
    bot.set_variable(
        "ISHU_CONFIG",
        format!("http://127.0.0.1:{port}/{REPOSITORY}.git"),
    );
    bot.launch().await;

    std::fs::write(bot.path("hung"), "").unwrap();
    assert_eq!(bot.ask(MEMBER, "hello").await, "ok");
    bot.until_logged("timed out").await;

    std::fs::remove_file(bot.path("hung")).unwrap();
    bot.until_applied(&github.commit(REPOSITORY, "main", &[RUNBOOK]))
        .await;
    bot.finish().await;
}
