//! A user's trip to the authorization server and back.

use std::collections::HashMap;

use rmcp::transport::StateStore;
use url::{Url, form_urlencoded};

use super::Flow;
use super::records::{Begun, Grant, Terms, now};
use super::server::Server;
use crate::error::Fault;
use crate::json::shorten;
use crate::vault::SecretKind;

const LIFE_SECONDS: u64 = 10 * 60;
/// A person may have several tabs open, each with its own.
const BEGUN_KEPT: usize = 8;

/// Where to send the user's browser. The callback will carry `state`.
#[derive(Clone, Debug)]
pub struct Authorization {
    pub url: Url,
    pub state: String,
}

impl Flow {
    pub async fn begin(&self, user: &str) -> Result<Authorization, Fault> {
        let grant = self.grant(user).await?;
        let challenge = self.challenge(user).or_else(|| grant.as_ref()?.terms.challenge.clone());
        let mut server = self.discover(challenge.as_deref()).await?;
        // A server that has forgotten our registration tells only the browser, so a second try gets a new one.
        let unfinished = self.begun(user).await?.pop();
        let client = self.client(&mut server, unfinished.as_ref().map(|begun| &begun.terms.client)).await?;
        self.introduce(&mut server, &client)?;
        let scopes = self.scopes(&server, grant.as_ref()).await;

        let url = server.manager.get_authorization_url(&scopes.iter().map(String::as_str).collect::<Vec<_>>()).await;
        let url = self.endpoint(&url.map_err(|error| self.explain(&error, []))?)?;
        // Ours comes after any that the endpoint itself holds.
        let (_, key) = url.query_pairs().filter(|(name, _)| name == "state").last().expect("rmcp adds a state");
        let state = server.states.load(&key).await.ok().flatten().expect("rmcp stores the state");
        let key = key.into_owned();

        let _turn = self.secrets.lock(user, SecretKind::Authorizations).await?;
        let mut begun = self.begun(user).await?;
        begun.push(Begun { terms: Terms { client, scopes, challenge }, state });
        begun.drain(..begun.len().saturating_sub(BEGUN_KEPT));
        self.secrets.put(user, SecretKind::Authorizations, &begun).await?;
        Ok(Authorization { url, state: key })
    }

    /// `query` is that of the callback.
    pub async fn finish(&self, user: &str, query: &str) -> Result<(), Fault> {
        let fields: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
        let field = |name: &str| fields.get(name).map(|value| &**value);
        let begun = self.take_begun(user, field("state").unwrap_or_default()).await?;
        let Begun { terms, state } = begun
            .filter(|begun| now() < begun.state.created_at.saturating_add(LIFE_SECONDS))
            .ok_or_else(|| start_again("this sign-in has expired, was already used, or was begun by someone else"))?;
        let code = match (field("code"), field("error")) {
            (_, Some("access_denied")) => return Err(start_again("access was not granted")),
            (_, Some(error)) => {
                let code: String = error.chars().take_while(|c| c.is_ascii_lowercase() || *c == '_').collect();
                return Err(start_again(&format!("its authorization server answered `{}`", shorten(&code, 40))));
            }
            (Some(code), None) => code,
            (None, None) => return Err(start_again("its authorization server sent no code")),
        };
        let server = self.resume(&terms, None).await?;
        let server = server.ok_or_else(|| start_again("it has moved to another authorization server"))?;
        let (key, verifier) = (state.csrf_token.clone(), state.pkce_verifier.clone());
        let exchanged = async {
            server.states.save(&key, state).await?;
            server.manager.exchange_code_for_token_with_issuer(code, &key, field("iss")).await
        };
        let sent = [Some(code), Some(&*verifier), self.secret_of(&terms.client)];
        exchanged.await.map_err(|error| self.explain(&error, sent))?;

        let grant = server.grant(terms, Vec::new()).await?;
        let _turn = self.secrets.lock(user, SecretKind::Tokens).await?;
        self.secrets.put(user, SecretKind::Tokens, &grant).await?;
        self.required.cancel();
        Ok(())
    }

    /// What the server suggests or the operator chose, and all that an earlier grant had or lacked.
    pub(super) async fn scopes(&self, server: &Server, earlier: Option<&Grant>) -> Vec<String> {
        let mut scopes = match self.settings.scopes.as_slice() {
            [] => server.manager.select_initial_scopes(&[]).await,
            chosen => chosen.to_vec(),
        };
        let earlier = earlier.filter(|grant| grant.terms.client.issuer == server.issuer());
        scopes.extend(earlier.into_iter().flat_map(Grant::scopes).cloned());
        scopes.sort();
        scopes.dedup();
        scopes
    }

    async fn begun(&self, user: &str) -> Result<Vec<Begun>, Fault> {
        let mut begun: Vec<Begun> = self.secrets.get(user, SecretKind::Authorizations).await?.unwrap_or_default();
        begun.retain(|begun| begun.terms.client.resource == self.resource);
        Ok(begun)
    }

    async fn take_begun(&self, user: &str, state: &str) -> Result<Option<Begun>, Fault> {
        let _turn = self.secrets.lock(user, SecretKind::Authorizations).await?;
        let mut begun = self.begun(user).await?;
        let Some(position) = begun.iter().position(|begun| begun.state.csrf_token == state) else { return Ok(None) };
        let taken = begun.remove(position);
        if begun.is_empty() {
            self.secrets.delete(user, SecretKind::Authorizations).await?;
        } else {
            self.secrets.put(user, SecretKind::Authorizations, &begun).await?;
        }
        Ok(Some(taken))
    }
}

fn start_again(cause: &str) -> Fault {
    Fault::Authorization(format!("{cause}. Connect again to start over."))
}
