//! An authorization server on the fixture's own origin, and the guard in front of its MCP endpoint.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{Html, IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use url::Url;

use super::server::{completed, items, target};

/// The form sends the request's own query back, with the two fields added.
const CONSENT_PAGE: &str = r#"<!doctype html><html lang="en"><title>Fixture sign-in</title><h1>Fixture sign-in</h1>
<form><label>Account <input name="account"></label> <button>Allow</button> <button name="deny" value="1">Deny</button></form>
<script>for (const [name, value] of new URLSearchParams(location.search))
  document.forms[0].append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));</script>"#;

struct Grant {
    account: String,
    client: String,
    scope: String,
    /// The only ones that work. Older ones are found in `Authority::tokens`.
    access: Option<(String, Instant)>,
    refresh: Option<String>,
}

#[derive(Default)]
pub struct Authority {
    /// Each with its redirect URLs.
    registered: HashMap<String, Value>,
    /// Each with its authorization request.
    codes: HashMap<String, Value>,
    grants: Vec<Grant>,
    tokens: HashMap<String, usize>,
}

fn unique(kind: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{kind}-{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn origin(request: &Value) -> String {
    format!("http://{}", text(&request["headers"]["host"]))
}

fn denial(error: &str) -> Response {
    (StatusCode::BAD_REQUEST, Json(json!({ "error": error }))).into_response()
}

impl Authority {
    /// Answers a request whose `params` are its query, form or JSON body.
    pub fn serve(&mut self, settings: &Value, path: &str, request: &Value) -> Response {
        let (origin, params) = (origin(request), &request["params"]);
        let document =
            |key: &str, usual| Json(completed(&completed(&json!({}), &[], settings[key].clone()), &[], usual));
        match path {
            "/.well-known/oauth-protected-resource/mcp" => {
                let usual = json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [origin] });
                document("resourceMetadata", usual).into_response()
            }
            "/.well-known/oauth-authorization-server" => {
                let usual = json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/oauth/authorize"),
                    "token_endpoint": format!("{origin}/oauth/token"),
                    "registration_endpoint": format!("{origin}/oauth/register"),
                    "revocation_endpoint": format!("{origin}/oauth/revoke"),
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                    "authorization_response_iss_parameter_supported": true,
                });
                document("metadata", usual).into_response()
            }
            "/oauth/register" => {
                let id = unique("client");
                self.registered.insert(id.clone(), params["redirect_uris"].clone());
                (StatusCode::CREATED, Json(json!({ "client_id": id, "redirect_uris": params["redirect_uris"] })))
                    .into_response()
            }
            "/oauth/authorize" if params["account"].is_null() => Html(CONSENT_PAGE).into_response(),
            "/oauth/authorize" => self
                .authorize(settings, &origin, params)
                .map_or_else(denial, |to| Redirect::to(to.as_str()).into_response()),
            "/oauth/token" => self.token(settings, request).map_or_else(denial, |token| Json(token).into_response()),
            "/oauth/revoke" => {
                if let Some(&grant) = self.tokens.get(text(&params["token"])) {
                    (self.grants[grant].access, self.grants[grant].refresh) = (None, None);
                }
                StatusCode::OK.into_response()
            }
            "/oauth/test/revoke" => {
                self.end(None, true);
                StatusCode::OK.into_response()
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }

    /// Ends the access tokens of one account, or of all, and their refresh tokens too if `for_good`.
    pub fn end(&mut self, account: Option<&str>, for_good: bool) {
        for grant in self.grants.iter_mut().filter(|grant| account.is_none_or(|account| account == grant.account)) {
            grant.access = None;
            grant.refresh.take_if(|_| for_good);
        }
    }

    pub fn forget_clients(&mut self) {
        self.registered.clear();
    }

    /// Where the browser is sent back to.
    pub fn authorize(&mut self, settings: &Value, origin: &str, params: &Value) -> Result<Url, &'static str> {
        let client = text(&params["client_id"]);
        let is_known = match self.registered.get(client) {
            Some(urls) => items(urls).any(|url| *url == params["redirect_uri"]),
            None => settings["clients"].get(client).is_some(),
        };
        let mut back: Url = text(&params["redirect_uri"]).parse().ok().filter(|_| is_known).ok_or("invalid_client")?;
        if params["code_challenge_method"] != "S256" || params["resource"] != format!("{origin}/mcp") {
            return Err("invalid_request");
        }
        let (name, value) = if params["deny"].is_null() {
            let code = unique("code");
            self.codes.insert(code.clone(), params.clone());
            ("code", code)
        } else {
            ("error", "access_denied".into())
        };
        back.query_pairs_mut().extend_pairs([(name, &*value), ("state", text(&params["state"])), ("iss", origin)]);
        Ok(back)
    }

    fn token(&mut self, settings: &Value, request: &Value) -> Result<Value, &'static str> {
        let params = &request["params"];
        let basic = text(&request["headers"]["authorization"]).strip_prefix("Basic ");
        let basic = basic.and_then(|basic| String::from_utf8(BASE64_STANDARD.decode(basic).ok()?).ok());
        let in_form = (text(&params["client_id"]), text(&params["client_secret"]));
        let (client, secret) = basic.as_deref().and_then(|basic| basic.split_once(':')).unwrap_or(in_form);
        if !self.registered.contains_key(client) && settings["clients"][client] != secret {
            return Err("invalid_client");
        }
        if params["resource"] != format!("{}/mcp", origin(request)) {
            return Err("invalid_target");
        }
        let mut begin = |account: &str, scope: &Value| {
            let (account, client, scope) = (account.into(), client.into(), text(scope).into());
            self.grants.push(Grant { account, client, scope, access: None, refresh: None });
            self.grants.len() - 1
        };
        let index = match text(&params["grant_type"]) {
            "authorization_code" => {
                let proof = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, text(&params["code_verifier"]).as_bytes()));
                let matches = |asked: &Value| {
                    asked["code_challenge"] == proof
                        && asked["client_id"] == client
                        && asked["redirect_uri"] == params["redirect_uri"]
                };
                let asked = self.codes.remove(text(&params["code"])).filter(matches).ok_or("invalid_grant")?;
                begin(text(&asked["account"]), &asked["scope"])
            }
            "client_credentials" if !secret.is_empty() => begin(client, &params["scope"]),
            "refresh_token" => {
                let offered = text(&params["refresh_token"]);
                let index = *self.tokens.get(offered).ok_or("invalid_grant")?;
                let grant = &mut self.grants[index];
                if grant.refresh.as_deref() != Some(offered) || grant.client != client {
                    // As real servers do, take a second use for theft.
                    (grant.access, grant.refresh) = (None, None);
                    return Err("invalid_grant");
                }
                index
            }
            _ => return Err("unsupported_grant_type"),
        };
        let life = settings["expiresIn"].as_u64().unwrap_or(3600);
        let access = unique("access-token");
        let refreshes = settings["refresh"] != false && params["grant_type"] != "client_credentials";
        let refresh = refreshes.then(|| unique("refresh-token"));
        self.tokens.extend(refresh.iter().chain([&access]).map(|token| (token.clone(), index)));
        let token =
            json!({ "access_token": access, "token_type": "Bearer", "expires_in": life, "refresh_token": refresh });
        // The grace keeps a test of early renewal from depending on the machine's speed.
        let end = Instant::now() + Duration::from_secs(life + settings["grace"].as_u64().unwrap_or(0));
        (self.grants[index].access, self.grants[index].refresh) = (Some((access, end)), refresh);
        Ok(token)
    }

    /// The account that an MCP request comes from, if any, or else the refusal.
    pub fn admit(&self, spec: &Value, request: &Value) -> Result<Option<String>, Box<Response>> {
        let bearer = text(&request["headers"]["authorization"]).strip_prefix("Bearer ");
        if let Some(keys) = spec.get("apiKeys") {
            let account = keys[bearer.unwrap_or(text(&request["headers"]["x-api-key"]))].as_str();
            return account.map(|account| Some(account.into())).ok_or(StatusCode::UNAUTHORIZED.into_response().into());
        }
        let Some(settings) = spec.get("oauth") else { return Ok(None) };
        let needed = target(spec, request).and_then(|item| item["scope"].as_str());
        let refusal = |status: StatusCode, error: &str, scope: Option<&str>| {
            let metadata = format!("{}/.well-known/oauth-protected-resource/mcp", origin(request));
            let scope = scope.map(|scope| format!(r#", scope="{scope}""#)).unwrap_or_default();
            let challenge = format!(r#"Bearer error="{error}", resource_metadata="{metadata}"{scope}"#);
            Err((status, [(WWW_AUTHENTICATE, challenge)]).into_response().into())
        };
        let works = |grant: &&Grant| {
            grant.access.as_ref().is_some_and(|(token, end)| Some(&**token) == bearer && Instant::now() < *end)
        };
        let grant = bearer.and_then(|token| self.tokens.get(token)).map(|&index| &self.grants[index]).filter(works);
        let is_granted = |grant: &Grant, needed: &str| {
            grant.scope.split(' ').any(|scope| scope == needed) && !items(&settings["withheld"]).any(|s| s == needed)
        };
        match grant {
            None if settings["strangers"] == true && bearer.is_none() && needed.is_none() => Ok(None),
            None => refusal(StatusCode::UNAUTHORIZED, "invalid_token", needed.or(settings["scope"].as_str())),
            Some(grant) if needed.is_none_or(|needed| is_granted(grant, needed)) => Ok(Some(grant.account.clone())),
            Some(_) => refusal(StatusCode::FORBIDDEN, "insufficient_scope", needed),
        }
    }
}

/// A query or form as a JSON object.
pub fn fields(encoded: &[u8]) -> Value {
    url::form_urlencoded::parse(encoded).collect()
}
