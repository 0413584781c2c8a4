//! What a stdio server may use, just below its limits and far above.

use super::*;

/// A server that runs `command` as it starts.
fn limited(limits: Value, command: &str) -> Value {
    let mut server = scripted(json!({"FIRST": command}));
    server["limits"] = limits;
    server
}

#[tokio::test]
async fn a_server_past_its_memory_or_processes_is_ended_and_status_says_why() {
    let holding = |megabytes: u32, seconds: u32| {
        let command = format!("perl -e 'vec($held, {megabytes}e6, 8) = 1; sleep {seconds}'");
        limited(json!({"memory_mib": 100}), &command)
    };
    let forking = |count: u32, seconds: u32| {
        let command = format!("for i in {{1..{count}}}; do sleep {seconds} & done; wait");
        limited(json!({"processes": 20}), &command)
    };
    let servers = json!({
        "lean": holding(60, 1),
        "fat": holding(1000, 60),
        "few": forking(16, 1),
        "many": forking(1000, 60),
    });

    let bot = start(servers, ALLOW_ALL).await;

    until_status(&bot, "lean", true, "").await;
    until_status(&bot, "few", true, "").await;
    until_status(&bot, "fat", false, "limits.memory_mib").await;
    until_status(&bot, "many", false, "limits.processes").await;
    bot.finish().await;
}

#[tokio::test]
async fn a_servers_file_stops_growing_at_its_limit() {
    let command = "head -c 1023K /dev/zero > near; head -c 100G /dev/zero > far";
    let server = limited(json!({"file_mib": 1}), command);

    let bot = start(json!({"writer": server}), ALLOW_ALL).await;

    until_status(&bot, "writer", true, "").await;
    let home = bot.path("state/mcp/mcp_writer");
    let size = |name| home.join(name).metadata().unwrap().len();
    assert_eq!([size("near"), size("far")], [1023 << 10, 1 << 20]);
    bot.finish().await;
}
