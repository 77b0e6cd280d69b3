//! Tokens against an issuer on loopback.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{extract::State, http::StatusCode, routing::get};
use casement_apps::{
    ASSERTION_KEY,
    identity::{Error, KeySet, Trust},
    server::{
        AppServer, Caller, Reply, ToolResult,
        rmcp::{self, tool, tool_router},
    },
};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};

use crate::server::Client;

struct Signer {
    id: Option<&'static str>,
    key: EncodingKey,
}

impl Signer {
    fn new(id: Option<&'static str>) -> Self {
        let random = ring::rand::SystemRandom::new();
        let key = EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &random).unwrap();
        Self { id, key: EncodingKey::from_ec_der(key.as_ref()) }
    }

    fn jwk(&self) -> Value {
        with(json!(Jwk::from_encoding_key(&self.key, Algorithm::ES256).unwrap()), json!({ "kid": self.id }))
    }

    fn sign(&self, claims: &Value) -> String {
        let mut header = Header::new(Algorithm::ES256);
        header.kid = self.id.map(String::from);
        jsonwebtoken::encode(&header, claims, &self.key).unwrap()
    }
}

/// `object` with `changes` applied, where null removes a member.
fn with(mut object: Value, changes: Value) -> Value {
    let members = object.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    object
}

#[derive(Default)]
struct Published {
    status: StatusCode,
    body: String,
    fetches: usize,
}

struct Issuer {
    trust: Trust,
    published: Arc<Mutex<Published>>,
}

impl Issuer {
    async fn start(keys: Value) -> Self {
        async fn answer(State(published): State<Arc<Mutex<Published>>>) -> impl axum::response::IntoResponse {
            let mut published = published.lock().unwrap();
            published.fetches += 1;
            (published.status, [("location", "/.well-known/jwks.json")], published.body.clone())
        }

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let trust = Trust::host(&format!("http://{}/", listener.local_addr().unwrap())).unwrap();
        let issuer = Self { trust, published: Arc::default() };
        let routes = axum::Router::new().route("/.well-known/jwks.json", get(answer));
        tokio::spawn(axum::serve(listener, routes.with_state(issuer.published.clone())).into_future());
        issuer.publish(keys);
        issuer
    }

    fn publish(&self, keys: Value) {
        self.published.lock().unwrap().body = json!({ "keys": keys }).to_string();
    }

    fn fetches(&self) -> usize {
        self.published.lock().unwrap().fetches
    }

    fn key_set(&self) -> KeySet {
        KeySet::new(self.trust.jwks_url.clone())
    }

    fn claims(&self) -> Value {
        json!({ "iss": self.trust.issuer, "aud": "notes", "sub": "ada", "exp": get_current_timestamp() + 3600 })
    }

    async fn verify(&self, keys: &KeySet, token: &str) -> Result<Value, Error> {
        keys.verify(token, &self.trust.issuer, "notes").await
    }
}

#[test]
fn a_host_is_named_by_its_public_url() {
    let trust = Trust::host(" HTTPS://Chat.example.com:443/ ").unwrap();
    assert_eq!(trust.issuer, "https://chat.example.com");
    assert_eq!(trust.jwks_url.as_str(), "https://chat.example.com/.well-known/jwks.json");
    for url in ["localhost:7340", "chat.example.com", "http://127.0.0.1:7340/#token=a", "https://chat.example.com?a"] {
        assert!(Trust::host(url).is_err(), "{url}");
    }
}

#[tokio::test]
async fn a_token_must_be_signed_current_and_meant_for_us() {
    let signer = Signer::new(Some("a"));
    let secret = json!({ "kty": "oct", "kid": "a", "k": "c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0LXNlY3JldA" });
    let issuer = Issuer::start(json!([{ "kty": "future" }, 7, secret, signer.jwk()])).await;
    let keys = issuer.key_set();
    let now = get_current_timestamp();
    let changed = |changes| signer.sign(&with(issuer.claims(), changes));

    for token in [changed(json!({})), changed(json!({ "aud": ["other", "notes"], "nbf": now + 30 }))] {
        assert_eq!(issuer.verify(&keys, &token).await.unwrap()["sub"], "ada");
    }
    let shared = EncodingKey::from_secret(b"secret-secret-secret-secret-secret").unwrap();
    for (token, reason) in [
        (changed(json!({ "exp": now - 2 })), "expired"),
        (changed(json!({ "nbf": now + 3000 })), "not valid yet"),
        (changed(json!({ "iss": "https://other.example" })), "another issuer"),
        (changed(json!({ "aud": "other" })), "another audience"),
        (changed(json!({ "exp": null })), "no exp claim"),
        (changed(json!({ "iss": null })), "no iss claim"),
        (changed(json!({ "aud": null })), "no aud claim"),
        (Signer::new(Some("a")).sign(&issuer.claims()), "signature is wrong"),
        (jsonwebtoken::encode(&Header::default(), &issuer.claims(), &shared).unwrap(), "shared secret"),
        ("eyJhbGciOiJub25lIn0.e30.".into(), "not a signed JWT"),
    ] {
        let verdict = issuer.verify(&keys, &token).await;
        assert!(matches!(&verdict, Err(Error::Refused(why)) if why.contains(reason)), "{reason}: {verdict:?}");
    }
    assert_eq!(issuer.fetches(), 1);
}

#[tokio::test]
async fn a_key_serves_only_its_declared_purpose() {
    let signer = Signer::new(Some("a"));
    let keys = [json!({ "use": "enc" }), json!({ "alg": "ES384" })].map(|changes| with(signer.jwk(), changes));
    let issuer = Issuer::start(json!(keys)).await;
    let verdict = issuer.verify(&issuer.key_set(), &signer.sign(&issuer.claims())).await;
    assert_eq!(verdict, Err(Error::Refused("none of the issuer's keys signed it".into())));
}

#[tokio::test]
async fn a_new_key_is_fetched_once_for_everyone_who_needs_it() {
    for (old, new) in [(Signer::new(Some("a")), Signer::new(Some("b"))), (Signer::new(None), Signer::new(None))] {
        let issuer = Issuer::start(json!([old.jwk()])).await;
        let keys = issuer.key_set();
        let began = Instant::now();
        issuer.verify(&keys, &old.sign(&issuer.claims())).await.unwrap();

        issuer.publish(json!([old.jwk(), new.jwk()]));
        let token = new.sign(&issuer.claims());
        let verdicts =
            tokio::join!(issuer.verify(&keys, &token), issuer.verify(&keys, &token), issuer.verify(&keys, &token));
        assert!(matches!(verdicts, (Ok(_), Ok(_), Ok(_))), "{verdicts:?}");
        assert!(began.elapsed().as_secs() >= 1, "fetches are a second apart");
        assert_eq!(issuer.fetches(), 2);
    }
}

#[tokio::test]
async fn a_withdrawn_key_works_only_while_it_is_cached() {
    let signer = Signer::new(Some("a"));
    let issuer = Issuer::start(json!([signer.jwk()])).await;
    let (cached, expired) = (issuer.key_set(), issuer.key_set().with_lifetime(Duration::ZERO));
    let token = signer.sign(&issuer.claims());
    for keys in [&cached, &expired] {
        issuer.verify(keys, &token).await.unwrap();
    }
    issuer.publish(json!([]));
    issuer.verify(&cached, &token).await.unwrap();
    assert!(matches!(issuer.verify(&expired, &token).await, Err(Error::Refused(_))));
}

#[tokio::test]
async fn keys_that_cannot_be_fetched_are_not_blamed_on_the_token() {
    let signer = Signer::new(Some("a"));
    let issuer = Issuer::start(json!([])).await;
    let token = signer.sign(&issuer.claims());
    for (status, body, expected) in [
        (StatusCode::SERVICE_UNAVAILABLE, String::new(), "it answered 503"),
        (StatusCode::FOUND, String::new(), "it answered 302"),
        (StatusCode::OK, "<html>".into(), "not a JSON Web Key Set"),
        (StatusCode::OK, " ".repeat(300_000), "larger than 256 KiB"),
    ] {
        *issuer.published.lock().unwrap() = Published { status, body, fetches: 0 };
        let keys = issuer.key_set();
        let (first, second) = tokio::join!(issuer.verify(&keys, &token), issuer.verify(&keys, &token));
        assert!(matches!(&first, Err(Error::KeysUnreachable { cause, .. }) if cause.contains(expected)), "{first:?}");
        assert_eq!((first, issuer.fetches()), (second, 1));
    }
}

struct Notes;

#[tool_router]
impl Notes {
    #[tool]
    fn whoami(&self, Caller(user): Caller) -> ToolResult {
        Reply::new("Here you are.", json!({ "user": user }))
    }
}

#[tokio::test]
async fn a_tool_learns_its_caller_only_from_a_trusted_host() {
    let signer = Signer::new(Some("a"));
    let issuer = Issuer::start(json!([signer.jwk()])).await;
    let whoami = async |client: &mut Client, changes: Option<Value>| {
        let assertion = changes.map(|changes| signer.sign(&with(issuer.claims(), changes)));
        let call = json!({ "name": "whoami", "_meta": { ASSERTION_KEY: assertion } });
        client.request("tools/call", call).await["result"].take()
    };

    let trusting = AppServer::builder("notes", "1").trust(issuer.trust.clone(), "notes");
    let mut client = Client::to(trusting.build(Notes, Notes::tool_router()).unwrap()).initialized(json!({})).await;
    for user in ["ada", "acme:grace"] {
        assert_eq!(whoami(&mut client, Some(json!({ "sub": user }))).await["structuredContent"]["user"], user);
    }
    for changes in [None, Some(json!({ "aud": "other" })), Some(json!({ "sub": null }))] {
        let result = whoami(&mut client, changes).await;
        assert_eq!(result["isError"], true);
        assert!(result["content"][0]["text"].as_str().unwrap().starts_with("Cannot tell who is calling"));
    }

    let open = AppServer::builder("notes", "1").build(Notes, Notes::tool_router()).unwrap();
    let mut client = Client::to(open).initialized(json!({})).await;
    assert_eq!(whoami(&mut client, Some(json!({}))).await["structuredContent"], json!({ "user": null }));
}
