//! What a server is told about the user, and what the host provides for that.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::placeholders::Placeholder;
use crate::spec::Transport;
use crate::vault::Vault;

/// Makes a short-lived signed assertion from a user and a plugin's id. It runs once per request.
pub type Signer = Arc<dyn Fn(&str, &str) -> String + Send + Sync>;

/// Without these, there is no OAuth and no assertion.
#[derive(Clone)]
pub struct Services {
    pub vault: Arc<dyn Vault>,
    pub sign: Signer,
    /// Where an authorization server sends the browser back to.
    pub redirect_url: Url,
    /// Where the host serves [`client_metadata`](crate::client_metadata), if that is a public HTTPS address.
    pub client_metadata_url: Option<Url>,
}

/// One plugin's settings, beyond the placeholders in its headers or environment.
#[derive(Clone, Default, PartialEq)]
pub struct Identity {
    /// For stdio: one process per user, and at most this many.
    pub processes: Option<usize>,
    /// Puts the user's assertion in the `_meta` of each request.
    pub assertion_in_meta: bool,
    pub oauth: OAuth,
}

/// All optional: OAuth starts by itself when a server answers 401.
#[derive(Clone, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    /// A client that was registered by hand.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The only authorization server to accept.
    pub issuer: Option<String>,
    /// Replaces the scopes that the server suggests.
    pub scopes: Vec<String>,
    /// One token for all users, in Casement's own name.
    pub client_credentials: bool,
    /// Lets the server name an authorization server on a private network.
    pub private_addresses: bool,
}

impl Identity {
    /// The error is a configuration key and what is wrong with it.
    pub(crate) fn check(&self, transport: &Transport) -> Result<(), (&'static str, &'static str)> {
        let rule = |is_broken: bool, key, problem| if is_broken { Err((key, problem)) } else { Ok(()) };
        let has_processes = self.processes.is_some();
        if let Transport::Stdio { env, .. } = transport {
            let mut strays = env.values().flat_map(|value| Placeholder::strays_in(value));
            rule(
                strays.any(|stray| stray.trim_start().starts_with("user.")),
                "env",
                "a variable holds an unknown placeholder; use {{user.id}} or {{user.api_key}}",
            )?;
            rule(
                transport.uses(Placeholder::Assertion),
                "env",
                "{{user.assertion}} would expire while the process runs; set `assertion = true` to send one with each call",
            )?;
            rule(
                !has_processes && transport.placeholders().next().is_some(),
                "env",
                "a variable names the user, but all users share one process; set `processes` to give each their own",
            )?;
            rule(self.processes == Some(0), "processes", "at least one process must be allowed")?;
        } else {
            rule(has_processes, "processes", "only a plugin with a `command` has processes; remove this")?;
        }
        let OAuth { client_id, client_secret, issuer, scopes, client_credentials, .. } = &self.oauth;
        rule(
            self.oauth != OAuth::default() && transport.oauth_url().is_none(),
            "oauth",
            "OAuth needs a `url` with no other credential: no Authorization header, API key or password",
        )?;
        rule(
            client_id.as_ref().map_or(client_secret.is_some() || *client_credentials, |id| id.trim().is_empty()),
            "oauth.client_id",
            "the client id is missing; give the one that the authorization server issued",
        )?;
        rule(
            *client_credentials && client_secret.is_none(),
            "oauth.client_secret",
            "client credentials need a client secret",
        )?;
        rule(
            issuer.as_ref().is_some_and(|issuer| !Url::parse(issuer).is_ok_and(|url| url.has_host())),
            "oauth.issuer",
            "the issuer must be a URL, such as https://login.example.com",
        )?;
        rule(
            scopes.iter().any(|scope| scope.is_empty() || scope.contains(char::is_whitespace)),
            "oauth.scopes",
            "give each scope as an item of its own, with no spaces",
        )
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum CredentialKind {
    OAuth,
    ApiKey,
}

/// Whether a user has given a plugin the credential that it wants.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum ConnectionState {
    NotNeeded,
    Missing(CredentialKind),
    Connected(CredentialKind),
}
