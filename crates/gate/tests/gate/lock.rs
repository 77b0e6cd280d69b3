use std::sync::Arc;

use casement_host::{Caller, Host, HostConfig, Lock, PluginPolicy, Policies, Subject, TemplateMode};
use casement_plugins::{PluginSpec, Plugins, Timing, Transport};
use casement_protocol::*;
use casement_store::{Location, Store};
use casement_testkit::mcp::Fixture;
use serde_json::{Value, json};

use crate::support::*;

/// The template is named by an app-only tool, so that the gate starts no browser.
fn spec(html: &str, domains: &[&str], destructive: bool) -> Value {
    let wipe = tool("wipe", json!({ "annotations": { "destructiveHint": destructive } }));
    let ui = json!({ "csp": { "connectDomains": domains } });
    let resource = json!({ "uri": "ui://show", "text": html, "_meta": { "ui": ui } });
    json!({ "tools": [app_tool("show", &["app"]), wipe], "resources": [resource], "cache": { "ttlMs": 0 } })
}

/// By way of its file's text.
async fn lock_of(fixture: &Fixture) -> Lock {
    let lock = run(&options(&fixture.url(), "")).await.lock.unwrap();
    serde_json::from_str(&serde_json::to_string_pretty(&lock).unwrap()).unwrap()
}

#[tokio::test]
async fn differences_from_the_lock_fail_with_widened_rights_first() {
    let fixture = Fixture::http(spec("<p>1", &["https://a.invalid"], true)).await;
    let mut options = options(&fixture.url(), "");
    options.lock = Some(lock_of(&fixture).await);
    assert_findings(&run(&options).await, &["lock."], &[]);

    fixture.set(spec("<p>1", &[], true));
    assert_findings(&run(&options).await, &["lock."], &[("lock.changed:ui://show", "may no longer connect")]);

    let mut widened = spec("<p>2", &["https://a.invalid", "https://b.invalid"], false);
    widened["resources"][0]["mimeType"] = "text/html".into();
    fixture.set(widened);
    let report = run(&options).await;
    assert_findings(
        &report,
        &["lock."],
        &[
            ("lock.widened:ui://show", "The View may connect to https://b.invalid."),
            ("lock.widened:wipe", "runs without asking; before, it asked every time"),
            ("lock.changed:ui://show", "The HTML has the hash"),
            ("lock.changed:wipe", "\"destructiveHint\":false"),
        ],
    );
    assert_eq!(report.findings[0].id, "lock.widened:ui://show");
}

#[tokio::test]
async fn a_pinned_plugin_renders_what_its_lock_names_and_nothing_else() {
    let fixture = Fixture::http(spec("<p>locked", &[], true)).await;
    let lock = Some(Arc::new(lock_of(&fixture).await));
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Location { data_dir: folder.path().into(), postgres_url: None }).await.unwrap();
    let policy = PluginPolicy { templates: TemplateMode::Pinned, lock, ..PluginPolicy::default() };
    let config = HostConfig {
        limits: Default::default(),
        audit: Default::default(),
        plugins: Policies::from_iter([("p".to_owned(), policy)]),
        plugin_source: None,
        ceiling: Default::default(),
        system_prompt: None,
    };
    fixture.set(spec("<p>other", &[], false));
    let plugin =
        PluginSpec { id: "p".into(), transport: Transport::parse(&fixture.url()).unwrap(), restart_on_change: false };
    let timing = Timing { wait: std::time::Duration::from_secs(60), ..Timing::default() };
    let host =
        Host::start(config, store, Plugins::start_with(vec![plugin], Default::default(), timing), None).await.unwrap();
    let admin = Caller { admin: true, ..Caller::new(Subject::Person(User::from_key("admin"))) };
    let versions = async || {
        let list = host.list_templates(&admin, DescribeTemplateListRequest { plugin_id: None }).await.unwrap();
        list.template_list
    };
    let serving = async || versions().await.into_iter().filter(|it| it.serving).map(|it| it.hash).collect::<Vec<_>>();
    let decide = async |hash: &String, decision| {
        host.decide_template(&admin, DecideTemplateRequest { hash: hash.clone(), decision }).await
    };

    let plugin = host.describe_plugin(&admin, DescribePluginRequest { plugin_id: "p".into() }).await.unwrap().plugin;
    assert_eq!(
        plugin.tool_list[1].rules.view,
        ToolRule::Asks,
        "the lock's annotations hold, though the server relaxed them"
    );
    assert!(serving().await.is_empty());
    let refusal = decide(&versions().await[0].hash, TemplateDecision::Approve).await.unwrap_err();
    assert!(refusal.message.contains("--update-lock"), "{refusal}");

    fixture.set(spec("<p>locked", &[], false));
    let locked = serving().await;
    assert_eq!(host.store().template_html(&host.template(&locked[0]).await.unwrap().row).await.unwrap(), "<p>locked");
    fixture.set(spec("<p>locked", &["https://a.invalid"], false));
    assert_eq!(serving().await, locked, "wider rights are held, and the locked version serves on");

    decide(&locked[0], TemplateDecision::Revoke).await.unwrap();
    fixture.set(spec("<p>locked", &[], true));
    // The new annotations make a new version once the host has listed the tools again.
    while versions().await.len() < 4 {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    assert!(serving().await.is_empty(), "a revocation outlasts a change to a tool");
    host.shutdown().await;
}
