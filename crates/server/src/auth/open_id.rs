//! Signing in through an OpenID provider, by the authorization code flow with PKCE.
//!
//! The state, nonce and verifier all derive from one secret in a cookie, so nothing is stored while a person is away.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use casement_apps::{identity::KeySet, net};
use casement_host::{Result, audit_access};
use casement_protocol::{ErrorCode, SignInMethods};
use ring::digest;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::OnceCell;
use url::{Url, form_urlencoded};

use super::{
    issuers::{ClaimRules, not_verified},
    proof::{Roles, refused},
};
use crate::{Server, replies};

const PROVIDER_TIMEOUT: Duration = Duration::from_secs(10);

pub struct SignIn {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    pub rules: ClaimRules,
    pub admin_groups: Vec<String>,
    pub approver_groups: Vec<String>,
    /// If set, nobody else may sign in.
    pub allowed_groups: Option<Vec<String>>,
    pub lifetime: Duration,
}

pub(crate) struct Provider {
    config: SignIn,
    /// Found on first use, so that a provider which is down does not stop Casement from starting.
    discovered: OnceCell<(Metadata, KeySet)>,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    jwks_uri: Url,
    userinfo_endpoint: Option<Url>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Grant {
    id_token: String,
    access_token: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Login {
    next: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Callback {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

/// One person's way through the provider.
struct Attempt {
    secret: String,
    /// The page of ours to return to.
    next: String,
}

impl Attempt {
    fn new(secret: &str, next: Option<&str>) -> Self {
        let is_conversation = |path: &str| {
            path.strip_prefix("/c/")
                .is_some_and(|id| casement_protocol::ConversationId::from(id.to_owned()).is_well_formed())
        };
        Self {
            secret: secret.into(),
            next: next.filter(|&path| path == "/console" || is_conversation(path)).unwrap_or("/").into(),
        }
    }

    fn derive(&self, purpose: &str) -> String {
        hash(&format!("{purpose} {}", self.secret))
    }
}

fn hash(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, text.as_bytes()))
}

impl SignIn {
    /// Finds the provider and its keys as a sign-in would.
    pub async fn check(&self) -> Result<()> {
        self.discover().await?.1.check().await.map_err(|error| unusable(error.to_string()))
    }

    async fn discover(&self) -> Result<(Metadata, KeySet)> {
        let issuer = self.issuer.trim_end_matches('/');
        let url = format!("{issuer}/.well-known/openid-configuration");
        let url = Url::parse(&url).map_err(|error| unusable(error.to_string()))?;
        let metadata: Metadata = fetch(&url, |client| client.get(url.clone())).await?;
        if metadata.issuer.trim_end_matches('/') != issuer {
            return Err(unusable(format!("it calls itself {}, which is not `sign_in.issuer`", metadata.issuer)));
        }
        let keys = KeySet::new(metadata.jwks_uri.clone());
        Ok((metadata, keys))
    }
}

impl Provider {
    pub fn new(config: SignIn) -> Self {
        Self { config, discovered: OnceCell::new() }
    }

    async fn discover(&self) -> Result<&(Metadata, KeySet)> {
        self.discovered.get_or_try_init(|| self.config.discover()).await
    }

    /// Exchanges the code, and returns the person's verified claims.
    async fn claims(&self, attempt: &Attempt, code: &str, redirect_uri: &str) -> Result<Value> {
        let ((metadata, keys), config) = (self.discover().await?, &self.config);
        let methods = metadata.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic = methods.is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
        let exchange = |client: &reqwest::Client| {
            let mut request = client.post(metadata.token_endpoint.clone());
            let mut form = form_urlencoded::Serializer::new(String::new());
            form.extend_pairs([("grant_type", "authorization_code"), ("code", code), ("redirect_uri", redirect_uri)]);
            form.extend_pairs([("code_verifier", &attempt.derive("verifier")), ("client_id", &config.client_id)]);
            let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            match &config.client_secret {
                Some(secret) if takes_basic => {
                    request = request.basic_auth(encode(&config.client_id), Some(encode(secret)))
                }
                Some(secret) => drop(form.append_pair("client_secret", secret)),
                None => {}
            }
            request.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.finish())
        };
        let grant: Grant = fetch(&metadata.token_endpoint, exchange).await?;
        let mut claims: Value =
            keys.verify(&grant.id_token, &metadata.issuer, &config.client_id).await.map_err(not_verified)?;
        if claims["nonce"] != attempt.derive("nonce")
            || claims.get("azp").is_some_and(|party| *party != config.client_id)
        {
            return Err(refused("The provider's answer was meant for another sign-in."));
        }
        // Providers may leave all but `sub` out of the ID token.
        let incomplete = config.rules.user(&claims, None).is_err() || config.rules.groups(&claims).is_empty();
        if let Some((url, access_token)) =
            metadata.userinfo_endpoint.as_ref().zip(grant.access_token).filter(|_| incomplete)
        {
            let mut more: serde_json::Map<String, Value> =
                fetch(url, |client| client.get(url.clone()).bearer_auth(&access_token)).await?;
            if more.get("sub") == claims.get("sub") {
                more.extend(claims.as_object().cloned().unwrap_or_default());
                claims = more.into();
            }
        }
        Ok(claims)
    }
}

fn unusable(why: String) -> casement_protocol::Error {
    tracing::warn!("the OpenID provider cannot be used: {why}");
    ErrorCode::FailedOperation.because(format!("The sign-in provider cannot be used: {why}."))
}

async fn fetch<T: DeserializeOwned>(
    url: &Url,
    request: impl FnOnce(&reqwest::Client) -> reqwest::RequestBuilder,
) -> Result<T> {
    let place = net::without_secrets(url);
    let failed = |error: reqwest::Error| unusable(format!("{place}: {}", net::root_cause(&error.without_url())));
    let client = net::client_for(url).timeout(PROVIDER_TIMEOUT).build().map_err(failed)?;
    let response = request(&client).send().await.map_err(failed)?;
    let status = response.status();
    if !status.is_success() {
        let body: Value = net::json(response, "JSON").await.unwrap_or_default();
        return Err(unusable(format!("{place} answered {status} {}", body["error"].as_str().unwrap_or_default())));
    }
    net::json(response, "what OpenID Connect prescribes").await.map_err(|why| unusable(format!("{place}: {why}")))
}

impl Server {
    fn provider(&self) -> Result<&Provider> {
        self.provider.as_ref().ok_or_else(|| ErrorCode::ResourceNotFound.because("This Casement has no `[sign_in]`."))
    }

    fn redirect_uri(&self) -> String {
        format!("{}/auth/callback", self.addresses.page_origin())
    }

    /// The cookie's name and attributes. With the prefix, no other host can plant it.
    fn cookie(&self) -> (&'static str, &'static str) {
        match self.addresses.page_origin().starts_with("https:") {
            true => ("__Host-casement-sign-in", "Path=/; HttpOnly; SameSite=Lax; Secure"),
            false => ("casement-sign-in", "Path=/auth; HttpOnly; SameSite=Lax"),
        }
    }

    fn attempt(&self, headers: &HeaderMap, state: Option<&str>) -> Option<Attempt> {
        let cookies = headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok())
            .flat_map(|line| line.split(';'));
        let values = cookies
            .filter_map(|cookie| cookie.trim().strip_prefix(self.cookie().0)?.strip_prefix('=')?.split_once(':'));
        values
            .map(|(secret, next)| Attempt::new(secret, Some(next)))
            .find(|attempt| Some(&*attempt.derive("state")) == state)
    }

    async fn finish_sign_in(&self, attempt: Option<&Attempt>, callback: &Callback) -> Result<String> {
        let provider = self.provider()?;
        let attempt = attempt
            .ok_or_else(|| refused("This sign-in did not begin in this browser, or took too long. Try again."))?;
        let denied = || {
            refused(format!(
                "The provider did not sign you in: {}.",
                callback.error.as_deref().unwrap_or("no reason given")
            ))
        };
        let claims =
            provider.claims(attempt, callback.code.as_deref().ok_or_else(denied)?, &self.redirect_uri()).await?;
        let SignIn { rules, admin_groups, approver_groups, allowed_groups, lifetime, .. } = &provider.config;
        let (user, groups) = (rules.user(&claims, None)?, rules.groups(&claims));
        let in_any = |wanted: &Vec<String>| wanted.iter().any(|group| groups.contains(&group.as_str()));
        // Only the groups that matter here are kept, since a person can be in hundreds and a token must fit in a header.
        let kept = groups.iter().filter(|group| self.host.knows_group(group)).map(|&group| group.into());
        let roles = Roles { admin: in_any(admin_groups), approver: in_any(approver_groups), groups: kept.collect() };
        if !roles.admin && !allowed_groups.as_ref().is_none_or(in_any) {
            audit_access(self.host.audit_log(), user.key(), "", "was refused sign-in: not in `allowed_groups`").await?;
            return Err(refused("Your account is in no group that may use this Casement."));
        }
        audit_access(
            self.host.audit_log(),
            user.key(),
            "",
            if roles.admin { "signed in as an admin" } else { "signed in" },
        )
        .await?;
        Ok(self.keyring.issue(&user, roles, *lifetime).token)
    }
}

/// The page reads the outcome from its fragment, which browsers send to no server.
fn back_to_page(next: &str, outcome: Result<String>) -> Redirect {
    let (name, value) = outcome.map_or_else(|error| ("error", error.message), |token| ("token", token));
    Redirect::to(&format!(
        "{next}#{}",
        form_urlencoded::Serializer::new(String::new()).append_pair(name, &value).finish()
    ))
}

pub(crate) async fn methods(State(server): State<Arc<Server>>) -> Response {
    replies::json(StatusCode::OK, &SignInMethods { open_id: server.provider.is_some() })
}

pub(crate) async fn login(State(server): State<Arc<Server>>, Query(login): Query<Login>) -> Response {
    let attempt = Attempt::new(&uuid::Uuid::new_v4().simple().to_string(), login.next.as_deref());
    let authorize = async {
        let provider = server.provider()?;
        let mut url = provider.discover().await?.0.authorization_endpoint.clone();
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &provider.config.client_id),
            ("redirect_uri", &server.redirect_uri()),
            ("scope", &provider.config.scopes.join(" ")),
            ("state", &attempt.derive("state")),
            ("nonce", &attempt.derive("nonce")),
            ("code_challenge", &hash(&attempt.derive("verifier"))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    };
    match authorize.await {
        Ok(url) => {
            let (name, attributes) = server.cookie();
            let cookie = format!("{name}={}:{}; Max-Age=900; {attributes}", attempt.secret, attempt.next);
            ([(header::SET_COOKIE, cookie)], Redirect::to(url.as_str())).into_response()
        }
        Err(error) => back_to_page(&attempt.next, Err(error)).into_response(),
    }
}

pub(crate) async fn callback(
    State(server): State<Arc<Server>>,
    Query(callback): Query<Callback>,
    headers: HeaderMap,
) -> Response {
    let attempt = server.attempt(&headers, callback.state.as_deref());
    let outcome = server.finish_sign_in(attempt.as_ref(), &callback).await;
    let (name, attributes) = server.cookie();
    let headers =
        [(header::SET_COOKIE, format!("{name}=; Max-Age=0; {attributes}")), (header::CACHE_CONTROL, "no-store".into())];
    (headers, back_to_page(attempt.as_ref().map_or("/", |attempt| &attempt.next), outcome)).into_response()
}
