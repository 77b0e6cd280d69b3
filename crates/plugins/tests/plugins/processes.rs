use std::path::Path;
use std::process::{Command, Stdio};

use casement_plugins::{PluginSpec, State, Transport};
use casement_testkit::mcp::{self, Fixture};
use serde_json::json;

use crate::rig::*;

/// Runs the plugin's command from a shell script, in which it is `"$@"`.
fn wrap(spec: &mut PluginSpec, script: &str) {
    let Transport::Stdio { command, .. } = &mut spec.transport else { panic!("not stdio") };
    command.splice(..0, ["sh", "-c", script, "wrapper"].map(Into::into));
}

/// As `npx` does, and deaf to SIGTERM as well.
const STUBBORN_PARENT: &str = "trap '' TERM; \"$@\"; sleep 600";

fn is_running(pid: &serde_json::Value) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

#[tokio::test]
async fn a_missing_command_or_folder_is_named() {
    let stdio = |program: &str, cwd: Option<&str>| Transport::Stdio {
        command: vec![program.into()],
        env: Default::default(),
        cwd: cwd.map(Into::into),
    };
    for (transport, advice) in [
        (stdio("no-such-program", None), "`no-such-program` was not found. Install it"),
        (stdio("sh server.sh --key k", None), "`sh` and its arguments are one word"),
        (stdio("sh", Some("/no/such/folder")), "/no/such/folder does not exist"),
        (stdio("./Cargo.toml", None), "Check that it is an executable"),
    ] {
        let (_plugins, plugin) = start(transport);
        assert_says(plugin.tools("ann").await.unwrap_err(), &[advice]);
    }
}

#[tokio::test]
async fn a_child_gets_a_minimal_environment_and_its_secrets_stay_out_of_the_tail() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some(), "this stands for a secret of ours");
    let rig = Rig::tuned(Over::Stdio, json!({}), |spec, _, _| {
        wrap(spec, "env >&2; echo end >&2; exec \"$@\"");
        let Transport::Stdio { env, .. } = &mut spec.transport else { unreachable!() };
        env.insert("KEY".into(), "first-line\nsecond-line".into());
    })
    .await;
    eventually(|| rig.plugin.status().stderr.contains(&"end".into())).await;
    let tail = rig.plugin.status().stderr.join("\n");
    assert_says(&tail, &["PATH=", "KEY=[redacted]\n[redacted]"]);
    assert!(!tail.contains("CARGO_MANIFEST_DIR"));
}

#[tokio::test]
async fn noise_is_tolerated_and_the_tail_is_bounded() {
    let stdout =
        "Listening\r\n{\"level\":30,\"id\":2,\"result\":{}}\n[1]\n\n\u{1b}[32m加载\u{1b}[0m\n\u{feff}no line end: ";
    let spec = json!({ "stdout": stdout, "tools": [{ "name": "t" }] });
    let flood = r#"yes chatter | head -n 20000 >&2; head -c 300000 /dev/zero | tr '\0' x >&2; printf '\n\377end\n' >&2; exec "$@""#;
    let rig = Rig::tuned(Over::Stdio, spec, |spec, _, _| wrap(spec, flood)).await;
    eventually(|| rig.plugin.status().stderr.contains(&"\u{fffd}end".into())).await;
    assert_eq!(structured(&rig.call("t").await.unwrap()), json!({}));
    let tail = rig.plugin.status().stderr;
    assert_eq!(tail.len(), 50);
    assert_eq!(tail.iter().map(|line| line.chars().count()).max(), Some(1001));
    assert!(tail.contains(&"[stdout] 加载".into()), "{tail:?}");
}

#[tokio::test]
async fn a_server_may_log_our_requests_to_stdout() {
    let spec = json!({ "tools": [{ "name": "t", "reply": { "delayMs": 50 } }] });
    let logging =
        r#"exec 3>&1; while read -r line; do printf 'got %s\n' "$line" >&3; printf '%s\n' "$line"; done | "$@""#;
    let rig = Rig::tuned(Over::Stdio, spec, |spec, _, _| wrap(spec, logging)).await;
    assert_eq!(structured(&rig.call("t").await.unwrap()), json!({}));
    assert_says(rig.plugin.status().stderr.join("\n"), &["[stdout] got {", "tools/call"]);
}

#[tokio::test]
async fn shutdown_ends_a_grandchild_that_outlives_its_stdin() {
    let rig = Rig::tuned(Over::Stdio, json!({ "linger": true }), |spec, _, _| wrap(spec, STUBBORN_PARENT)).await;
    rig.reaches(State::Ready).await;
    let pid = &rig.requests("initialize")[0]["pid"];
    assert!(is_running(pid));
    rig.plugins.shutdown().await;
    eventually(|| !is_running(pid)).await;
}

#[tokio::test]
async fn a_crash_is_seen_and_cleaned_up_though_a_grandchild_holds_the_pipes() {
    let spec = json!({ "tools": [{ "name": "crash", "reply": { "exit": 3 } }] });
    let rig = Rig::tuned(Over::Stdio, spec, |spec, _, _| wrap(spec, "sleep 600 & echo $! >&2; exec \"$@\"")).await;
    assert_says(rig.call("crash").await.unwrap_err(), &["code 3"]);
    let pid = rig.plugin.status().stderr.iter().find_map(|line| line.parse::<u32>().ok()).unwrap();
    eventually(|| !is_running(&pid.into())).await;
}

#[tokio::test]
async fn nothing_outlives_a_host_that_is_killed() {
    if let Some(folder) = std::env::var_os("HOST") {
        let mut spec = plugin(stdio_fixture(Path::new(&folder)));
        wrap(&mut spec, STUBBORN_PARENT);
        let _running = start(spec.transport);
        return tokio::time::sleep(LONG).await;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("spec"), r#"{"linger": true}"#).unwrap();
    let words = this_binary("processes::nothing_outlives_a_host_that_is_killed");
    let mut host = tokio::process::Command::new(&words[0]);
    let mut host =
        host.args(&words[1..]).env("HOST", folder.path()).stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    let listed = || mcp::logged(&folder.path().join("log"), "tools/list");
    eventually(|| !listed().is_empty()).await;
    let pid = &listed()[0]["pid"];
    assert!(is_running(pid));
    host.kill().await.unwrap();
    eventually(|| !is_running(pid)).await;
}

#[tokio::test]
async fn loopback_never_goes_through_a_proxy() {
    if let Ok(url) = std::env::var("DIRECT") {
        let (_plugins, plugin) = start(http(&url));
        return drop(plugin.tools("ann").await.unwrap());
    }
    let (server, proxy) = (Fixture::http(json!({})).await, Fixture::http(json!({ "status": 502 })).await);
    let words = this_binary("processes::loopback_never_goes_through_a_proxy");
    let mut host = tokio::process::Command::new(&words[0]);
    host.args(&words[1..])
        .env_clear()
        .env("DIRECT", server.url())
        .env("http_proxy", format!("http://{}", proxy.address()));
    assert!(host.output().await.unwrap().status.success());
    assert_eq!((server.requests("initialize").len(), proxy.requests("initialize").len()), (1, 0));
}

#[tokio::test]
async fn a_changed_script_restarts_the_server_and_a_changed_data_file_does_not() {
    for restart_on_change in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("server.sh", "shift; exec \"$@\"");
        write("data.db", "");
        let rig = Rig::tuned(Over::Stdio, json!({ "tools": [{ "name": "t" }] }), |spec, _, _| {
            spec.restart_on_change = restart_on_change;
            let Transport::Stdio { command, cwd, .. } = &mut spec.transport else { unreachable!() };
            command.splice(..0, ["sh", "server.sh", "data.db"].map(Into::into));
            *cwd = Some(folder.path().into());
        })
        .await;
        let starts = async || rig.call("t").await.map(|_| rig.requests("initialize").len()).unwrap();
        assert_eq!(starts().await, 1);
        write("data.db", "rows");
        assert_eq!(starts().await, 1);
        write("server.sh", "shift; exec \"$@\" # edited");
        assert_eq!([starts().await, starts().await], [1 + usize::from(restart_on_change); 2]);
    }
}
