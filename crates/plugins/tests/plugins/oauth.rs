use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use casement_plugins::{
    ConnectionState, CredentialKind, Error, Identity, MemoryVault, OAuth, Plugin, Plugins, SecretKey, SecretKind,
    State, Vault, VaultError,
};
use casement_testkit::mcp::Fixture;
use futures::future::{BoxFuture, join_all};
use serde_json::{Value, json};
use url::Url;

use crate::rig::*;

const CONNECTED: ConnectionState = ConnectionState::Connected(CredentialKind::OAuth);
const MISSING: ConnectionState = ConnectionState::Missing(CredentialKind::OAuth);

fn protected(oauth: Value) -> Value {
    let who = json!({ "whoami": true });
    let view = |account| json!({ "uri": "ui://v", "text": account, "onlyFor": { "account": account } });
    json!({
        "oauth": oauth,
        "tools": [
            { "name": "whoami", "reply": who },
            { "name": "write", "scope": "write", "reply": who },
            { "name": "admin", "onlyFor": { "account": "ann" } },
        ],
        "resources": [view("ann"), view("bob")],
        "cache": { "ttlMs": 600_000, "cacheScope": "public" },
    })
}

async fn configured(settings: Value, oauth: OAuth) -> Rig {
    Rig::identified(Over::Json, protected(settings), Identity { oauth, ..Identity::default() }, |_, _, _| {}).await
}

async fn connected(settings: Value) -> Rig {
    let rig = configured(settings, OAuth::default()).await;
    connect(&rig, "ann").await;
    assert_eq!(whoami(&rig.plugin, "ann").await.unwrap()["account"], "ann");
    rig
}

/// Returns the query of the authorization URL.
async fn connect(rig: &Rig, user: &str) -> HashMap<String, String> {
    let url = rig.plugin.begin_authorization(user).await.unwrap().url;
    rig.plugin.finish_authorization(user, &rig.http().approve(url.as_str(), user).unwrap()).await.unwrap();
    url.query_pairs().into_owned().collect()
}

fn run(fixture: &Fixture, vault: Arc<dyn Vault>) -> (Plugins, Arc<Plugin>) {
    let builder = Plugins::builder().timing(PATIENT).services(services(vault));
    let plugins = builder.plugin(plugin(http(&fixture.url())), Identity::default()).start();
    (plugins.clone(), plugins.get("p").unwrap().clone())
}

fn refreshes(rig: &Rig) -> usize {
    rig.requests("/oauth/token").iter().filter(|request| request["params"]["grant_type"] == "refresh_token").count()
}

fn client(id: &str, secret: &str) -> OAuth {
    OAuth { client_id: Some(id.into()), client_secret: Some(secret.into()), ..OAuth::default() }
}

#[track_caller]
fn assert_offers_sign_in<T: std::fmt::Debug>(outcome: Result<T, Error>, words: &str) {
    let error = outcome.unwrap_err();
    assert!(matches!(error, Error::NeedsConnection { kind: CredentialKind::OAuth, .. }), "{error:?}");
    assert_says(error, &[words]);
}

#[tokio::test]
async fn two_users_under_load_never_see_each_others_tools_templates_or_results() {
    for (revision, stateful) in [("2025-11-25", true), ("2025-11-25", false), (MODERN, false)] {
        let mut spec = protected(json!({}));
        (spec["revision"], spec["stateful"]) = (revision.into(), stateful.into());
        let rig = Rig::new(Over::Sse, spec).await;
        for user in ["ann", "bob"] {
            assert_offers_sign_in(rig.plugin.tools(user).await, "needs your account");
            assert_eq!(rig.plugin.connection(user).await.unwrap(), MISSING);
            connect(&rig, user).await;
            assert_eq!(rig.plugin.connection(user).await.unwrap(), CONNECTED);
        }
        let work = async |n: usize| {
            let user = ["ann", "bob"][n % 2];
            assert_eq!(rig.names(user).await.contains(&"admin".into()), user == "ann");
            assert_says(rig.plugin.read_resource(user, "ui://v").await.unwrap(), &[&format!(r#""text":"{user}""#)]);
            if n == 20 {
                rig.http().expire_tokens();
            }
            assert_eq!(whoami(&rig.plugin, user).await.unwrap()["account"], user);
            assert_offers_sign_in(whoami(&rig.plugin, "eve").await, "needs your account");
        };
        join_all((0..40).map(work)).await;
        assert_eq!(rig.requests("/oauth/register").len(), 1);
        assert_eq!((rig.plugin.status().state, rig.plugin.status().error), (State::Ready, None));
    }
}

#[tokio::test]
async fn five_calls_as_a_rotating_token_expires_share_one_refresh() {
    let rig = connected(json!({})).await;
    for round in 1..=2 {
        rig.http().expire_tokens();
        for who in join_all([(); 5].map(|()| whoami(&rig.plugin, "ann"))).await {
            assert_eq!(who.unwrap()["account"], "ann");
        }
        assert_eq!(refreshes(&rig), round);
    }
}

#[tokio::test]
async fn a_token_is_renewed_before_the_server_refuses_it() {
    let rig = connected(json!({ "expiresIn": 1, "grace": 600 })).await;
    let (before, calls) = (refreshes(&rig), rig.requests("tools/call").len());
    rig.set(protected(json!({})));
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(join_all([(); 5].map(|()| whoami(&rig.plugin, "ann"))).await.iter().all(Result::is_ok));
    assert_eq!((refreshes(&rig), rig.requests("tools/call").len()), (before + 1, calls + 5));
}

#[tokio::test]
async fn a_refresh_outlives_the_call_that_began_it() {
    let rig = connected(json!({})).await;
    rig.set(protected(json!({ "tokenDelayMs": 300 })));
    rig.http().expire_tokens();
    tokio::select! {
        biased;
        () = eventually(|| refreshes(&rig) == 1) => {}
        _ = whoami(&rig.plugin, "ann") => panic!("the token is not there yet"),
    }
    whoami(&rig.plugin, "ann").await.unwrap();
    assert_eq!(refreshes(&rig), 1);
}

/// Fails as many writes as it is told to.
struct FlakyVault {
    stored: Arc<MemoryVault>,
    failures: AtomicUsize,
}

impl Vault for FlakyVault {
    fn get<'a>(&'a self, key: SecretKey<'a>) -> BoxFuture<'a, Result<Option<String>, VaultError>> {
        self.stored.get(key)
    }

    fn put<'a>(&'a self, key: SecretKey<'a>, secret: String) -> BoxFuture<'a, Result<(), VaultError>> {
        if self.failures.load(Ordering::Relaxed) == 0 {
            return self.stored.put(key, secret);
        }
        self.failures.fetch_sub(1, Ordering::Relaxed);
        Box::pin(async { Err("the database is away".into()) })
    }

    fn delete<'a>(&'a self, key: SecretKey<'a>) -> BoxFuture<'a, Result<(), VaultError>> {
        self.stored.delete(key)
    }

    fn lock<'a>(&'a self, key: SecretKey<'a>) -> BoxFuture<'a, Result<Box<dyn Send + Sync>, VaultError>> {
        self.stored.lock(key)
    }
}

#[tokio::test]
async fn a_refreshed_token_is_written_again_until_it_is_stored() {
    let rig = connected(json!({})).await;
    let vault = Arc::new(FlakyVault { stored: rig.vault.clone(), failures: 2.into() });
    rig.http().expire_tokens();
    assert_eq!(whoami(&run(rig.http(), vault.clone()).1, "ann").await.unwrap()["account"], "ann");
    assert_eq!((vault.failures.load(Ordering::Relaxed), refreshes(&rig)), (0, 1));

    // The server would take the spent refresh token for a stolen one.
    rig.http().expire_tokens();
    assert_eq!(whoami(&run(rig.http(), vault).1, "ann").await.unwrap()["account"], "ann");
    assert_eq!(refreshes(&rig), 2);
}

#[tokio::test]
async fn a_revoked_token_brings_an_offer_to_sign_in() {
    for settings in [json!({}), json!({ "refresh": false })] {
        let rig = connected(settings).await;
        rig.plugin.read_resource("ann", "ui://v").await.unwrap();
        rig.http().revoke("ann");
        assert_offers_sign_in(whoami(&rig.plugin, "ann").await, "Connect it again");
        assert_offers_sign_in(rig.plugin.read_resource("ann", "ui://v").await, "Connect");
        assert_eq!(rig.plugin.connection("ann").await.unwrap(), MISSING);
        connect(&rig, "ann").await;
        whoami(&rig.plugin, "ann").await.unwrap();
    }
}

#[tokio::test]
async fn an_outage_of_the_authorization_server_loses_nothing_and_shows_no_secret() {
    let rig = connected(json!({})).await;
    rig.set(protected(json!({ "tokenStatus": 503 })));
    rig.http().expire_tokens();
    let error = whoami(&rig.plugin, "ann").await.unwrap_err();
    assert!(matches!(error, Error::Unavailable { .. }) && !error.to_string().contains("refresh-token-"), "{error}");
    assert_says(error, &["temporarily_unavailable", "[redacted]"]);
    rig.set(json!({ "status": 401 }));
    assert_says(whoami(&rig.plugin, "ann").await.unwrap_err(), &["metadata cannot be found"]);
    rig.set(protected(json!({})));
    whoami(&rig.plugin, "ann").await.unwrap();
}

#[tokio::test]
async fn a_callback_works_once_in_time_and_only_for_the_user_who_began() {
    let rig = configured(json!({}), OAuth::default()).await;
    let callback = async |extra: &str| {
        let begun = rig.plugin.begin_authorization("ann").await.unwrap();
        let query = rig.http().approve(&format!("{}{extra}", begun.url), "ann").unwrap();
        assert!(query.contains(&begun.state));
        query
    };
    let refusal = async |user, query: &str| rig.plugin.finish_authorization(user, query).await.unwrap_err();
    let (first, other_tab) = (callback("").await, callback("").await);
    rig.plugin.begin_authorization("bob").await.unwrap();
    assert_says(refusal("bob", &first).await, &["someone else"]);
    assert_says(refusal("ann", "code=1").await, &["someone else"]);
    let twice = join_all([(); 2].map(|()| rig.plugin.finish_authorization("ann", &first))).await;
    assert_eq!(twice.iter().filter(|outcome| outcome.is_ok()).count(), 1);
    assert_says(refusal("ann", &callback("&deny=1").await).await, &["not granted"]);
    assert_says(refusal("ann", &callback("").await.replace("iss=http", "iss=https")).await, &["issuer mismatch"]);

    let key = SecretKey { plugin: "p", user: "ann", kind: SecretKind::Authorizations };
    let mut begun: Value = rig.vault.get(key).await.unwrap().unwrap().parse().unwrap();
    let created = &mut begun[0]["state"]["created_at"];
    *created = (created.as_u64().unwrap() - 600).into();
    rig.vault.put(key, begun.to_string()).await.unwrap();
    assert_says(refusal("ann", &other_tab).await, &["expired"]);
    assert_eq!(rig.requests("/oauth/token").len(), 1);
    assert_eq!(rig.plugin.connection("bob").await.unwrap(), MISSING);
}

#[tokio::test]
async fn a_server_open_to_strangers_asks_when_it_must_and_for_each_scope_once() {
    let mut spec = protected(json!({ "strangers": true, "withheld": ["root"] }));
    let tools = spec["tools"].as_array_mut().unwrap();
    tools.extend(["pay", "root"].map(|name| json!({ "name": name, "scope": name })));
    let rig = Rig::new(Over::Json, spec).await;
    assert_eq!(whoami(&rig.plugin, "ann").await.unwrap()["account"], Value::Null);
    assert_eq!(rig.plugin.connection("ann").await.unwrap(), ConnectionState::NotNeeded);
    for (tool, words, scopes) in
        [("write", "your account", "write"), ("pay", "more access", "pay write"), ("root", "more", "pay root write")]
    {
        assert_offers_sign_in(rig.call(tool).await, words);
        assert_eq!(connect(&rig, "ann").await["scope"], scopes);
    }
    rig.call("write").await.unwrap();
    assert_says(rig.call("root").await.unwrap_err(), &["403", "may not do this"]);
    assert_eq!(whoami(&rig.plugin, "bob").await.unwrap()["account"], Value::Null);

    let (_restarted, plugin) = run(rig.http(), rig.vault.clone());
    assert_eq!(whoami(&plugin, "ann").await.unwrap()["account"], "ann", "a stored token is used unasked");
}

#[tokio::test]
async fn disconnecting_deletes_and_revokes() {
    let rig = connected(json!({})).await;
    rig.plugin.disconnect("ann").await.unwrap();
    let revoked: Vec<_> = rig.requests("/oauth/revoke").iter().map(|r| r["params"]["token"].to_string()).collect();
    assert!(revoked[0].contains("refresh-token") && revoked[1].contains("access-token"), "{revoked:?}");
    assert_offers_sign_in(rig.plugin.tools("ann").await, "needs your account");

    connect(&rig, "ann").await;
    rig.set(json!({}));
    rig.plugin.disconnect("ann").await.unwrap();
    assert_eq!(rig.plugin.connection("ann").await.unwrap(), MISSING, "even if nothing can be revoked");
}

#[tokio::test]
async fn a_sign_in_survives_restarts_but_not_a_change_of_server() {
    let (fixture, vault) = (Fixture::http(protected(json!({}))).await, Arc::new(MemoryVault::default()));
    let restart = || run(&fixture, vault.clone());
    let url = restart().1.begin_authorization("ann").await.unwrap().url;
    restart().1.finish_authorization("ann", &fixture.approve(url.as_str(), "ann").unwrap()).await.unwrap();
    fixture.expire_tokens();
    assert_eq!(whoami(&restart().1, "ann").await.unwrap()["account"], "ann");

    let other = Fixture::http(protected(json!({}))).await;
    let (_plugins, repointed) = run(&other, vault);
    assert_offers_sign_in(repointed.tools("ann").await, "needs your account");
    assert!(other.requests("server/discover").iter().all(|sent| sent["headers"]["authorization"].is_null()));
}

#[tokio::test]
async fn a_registration_that_the_server_forgot_is_replaced() {
    let rig = connected(json!({})).await;
    rig.http().forget_clients();
    rig.http().expire_tokens();
    assert_offers_sign_in(whoami(&rig.plugin, "ann").await, "Connect it again");
    let url = rig.plugin.begin_authorization("ann").await.unwrap().url;
    assert_eq!(rig.http().approve(url.as_str(), "ann"), Err("invalid_client"));
    connect(&rig, "ann").await;
}

#[tokio::test]
async fn a_configured_client_stays_with_its_issuer_and_out_of_the_vault() {
    let settings = json!({ "clients": { "app": "client-secret" }, "metadata": { "registration_endpoint": null } });
    let unconfigured = configured(settings.clone(), OAuth::default()).await;
    let error = unconfigured.plugin.begin_authorization("ann").await.unwrap_err();
    assert_says(error, &["oauth.client_id", "http://localhost:7340/callback"]);

    let rig = configured(settings, OAuth { scopes: vec!["write".into()], ..client("app", "client-secret") }).await;
    connect(&rig, "ann").await;
    rig.call("write").await.unwrap();
    let stored = rig.vault.get(SecretKey { plugin: "p", user: "ann", kind: SecretKind::Tokens }).await;
    assert!(!stored.unwrap().unwrap().contains("client-secret"));

    let other = Fixture::http(protected(json!({}))).await;
    let issuer = format!("http://{}", other.address());
    rig.set(protected(json!({ "resourceMetadata": { "authorization_servers": [issuer] } })));
    rig.http().expire_tokens();
    assert_offers_sign_in(rig.call("write").await, "Connect it again");
    assert_says(rig.plugin.begin_authorization("ann").await.unwrap_err(), &["set `oauth.issuer`"]);
    assert_eq!(other.requests("/oauth/token").len(), 0);
}

#[tokio::test]
async fn client_credentials_serve_everybody_and_widen_by_themselves() {
    let settings = json!({ "clients": { "app": "client-secret" } });
    let service = |secret| OAuth { client_credentials: true, ..client("app", secret) };
    let rig = configured(settings.clone(), service("client-secret")).await;
    for _ in 0..2 {
        for who in join_all(["ann", "bob"].map(|user| whoami(&rig.plugin, user))).await {
            assert_eq!(who.unwrap()["account"], "app");
        }
        rig.http().expire_tokens();
    }
    assert_eq!(rig.requests("/oauth/token").len(), 2);
    rig.call("write").await.unwrap();
    assert_eq!(rig.plugin.connection("ann").await.unwrap(), ConnectionState::NotNeeded);

    let wrong = configured(settings, service("mistyped")).await;
    assert_says(wrong.plugin.tools("ann").await.unwrap_err(), &["invalid_client"]);
    assert_eq!(wrong.plugin.status().state, State::Failed);
}

#[tokio::test]
async fn a_sign_in_page_that_is_no_web_page_is_refused() {
    let metadata = json!({ "authorization_endpoint": "javascript:alert(1)" });
    let rig = configured(json!({ "metadata": metadata }), OAuth::default()).await;
    assert_says(rig.plugin.begin_authorization("ann").await.unwrap_err(), &["not public HTTPS"]);
    assert_eq!(rig.requests("/oauth/register").len(), 0);
}

#[tokio::test]
async fn a_wrong_key_is_not_taken_for_oauth() {
    let spec = json!({ "apiKeys": {} });
    let keyed = Rig::tuned(Over::Json, spec.clone(), |spec, _, _| set_header(spec, "X-Api-Key", "wrong")).await;
    assert_says(keyed.plugin.tools("ann").await.unwrap_err(), &["401", "the headers that it is sent"]);
    let keyless = Rig::new(Over::Json, spec).await;
    assert_says(keyless.plugin.begin_authorization("ann").await.unwrap_err(), &["no OAuth metadata", "`headers`"]);
}

#[test]
fn the_metadata_document_names_itself() {
    let url = |path: &str| Url::parse("https://chat.example.com").unwrap().join(path).unwrap();
    let document = casement_plugins::client_metadata(&url("client.json"), &url("callback"));
    assert_eq!(document["client_id"], "https://chat.example.com/client.json");
    assert_eq!(document["redirect_uris"], json!(["https://chat.example.com/callback"]));
    assert_eq!(document["application_type"], "web");
}
