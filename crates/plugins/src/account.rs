//! In whose name one slot speaks to the server, and with which credentials.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use casement_apps::net::redact;
use http::header::WWW_AUTHENTICATE;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::context::Context;
use crate::diagnostics::State;
use crate::error::Fault;
use crate::identity::CredentialKind;
use crate::oauth::{Flow, Token};
use crate::placeholders::{self, Placeholder};
use crate::spec;
use crate::vault::SecretKind;

pub(crate) struct Account {
    pub context: Arc<Context>,
    /// Empty for the slot that is opened at start-up, for everybody.
    pub user: String,
    api_key: Option<String>,
    /// Set if the server was known to want OAuth when this account was opened.
    oauth: Option<Arc<Flow>>,
    token: Mutex<Option<Arc<Token>>>,
    /// Held during a renewal. It keeps the last failure for those who waited.
    renewal: tokio::sync::Mutex<Option<(Instant, Fault)>>,
    retired: CancellationToken,
    reason: OnceLock<Fault>,
}

impl Account {
    /// An account with nothing from the vault.
    pub fn bare(context: &Arc<Context>, user: &str) -> Self {
        let oauth = context.oauth.clone().filter(|flow| flow.required.is_cancelled());
        let retired = match &context.oauth {
            // Once the server asks for OAuth, what was opened without it must give way.
            Some(flow) if oauth.is_none() => flow.required.child_token(),
            _ => CancellationToken::new(),
        };
        let (api_key, token, renewal, reason) = Default::default();
        Self { context: context.clone(), user: user.into(), api_key, oauth, token, renewal, retired, reason }
    }

    pub async fn open(context: &Arc<Context>, user: &str) -> Result<Self, Fault> {
        let mut account = Self::bare(context, user);
        if context.spec.transport.uses(Placeholder::ApiKey) {
            let key = context.secrets.get(user, SecretKind::ApiKey).await?;
            account.api_key = Some(key.ok_or_else(|| needs_key("needs your API key. Enter it to go on."))?);
        }
        if let Some(flow) = &account.oauth {
            let token = flow.stored_token(user).await?;
            if token.is_none() && flow.turned_away_lately(context.timing.relist) {
                return Err(needs_oauth(NOT_CONNECTED));
            }
            account.token = Mutex::new(token.map(Arc::new));
        }
        Ok(account)
    }

    /// Whether the credential in use, if there is one, is the one that is stored.
    pub async fn matches_vault(&self) -> Result<bool, Fault> {
        if self.api_key.is_some() {
            return Ok(self.context.secrets.get(&self.user, SecretKind::ApiKey).await? == self.api_key);
        }
        let Some((flow, token)) = self.oauth.as_ref().zip(self.token()) else { return Ok(true) };
        Ok(flow.stored_token(&self.user).await?.is_some_and(|stored| stored.secret == token.secret))
    }

    /// Ends the slot. Requests that wait for it get `reason`, and open ones go on.
    pub fn retire(&self, reason: Fault) {
        self.reason.get_or_init(|| reason);
        self.retired.cancel();
    }

    pub fn retirement(&self) -> Option<Fault> {
        self.retired.is_cancelled().then(|| self.reason.get().cloned().unwrap_or(Fault::Replaced))
    }

    pub async fn retired(&self) {
        self.retired.cancelled().await;
    }

    /// Retires an account that the server would not even let list its tools.
    pub fn turned_away(&self, reason: Fault) {
        if let Some(flow) = &self.oauth
            && matches!(reason, Fault::NeedsConnection { .. })
            && self.retirement().is_none()
            && self.token().is_none()
            && !self.context.identifies_user()
        {
            flow.note_turned_away();
        }
        self.retire(reason);
    }

    pub fn headers(&self, templates: &BTreeMap<String, String>) -> HeaderMap {
        let id = placeholders::id_in_header(&self.user);
        spec::headers_from(templates, |placeholder| self.value(placeholder, &id)).expect("all parts were validated")
    }

    pub fn environment(&self, templates: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        let id = placeholders::id_in_env(&self.user);
        let filled = |template| placeholders::fill(template, |placeholder| self.value(placeholder, &id));
        templates.iter().map(|(name, template)| (name.clone(), filled(template))).collect()
    }

    fn value(&self, placeholder: Placeholder, id: &str) -> String {
        match placeholder {
            Placeholder::Id => id.to_owned(),
            Placeholder::ApiKey => self.api_key.clone().unwrap_or_default(),
            Placeholder::Assertion => self.context.assertion(&self.user).unwrap_or_default(),
        }
    }

    /// Takes this user's credentials out of what the server said.
    pub fn redact(&self, text: &str) -> String {
        let token = self.token();
        let is_in_jwt = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        // Assertions are not kept, but each is a JWT, and those start alike.
        let words = if self.context.signs() { text } else { "" }.split(|c| !is_in_jwt(c));
        let assertions: Vec<_> = words.filter(|word| word.starts_with("eyJ")).take(20).collect();
        let credentials = self.api_key.as_deref().into_iter().chain(token.as_ref().map(|token| &*token.secret));
        redact(text, credentials.chain(assertions))
    }

    /// Whether the server knows who this is, so that what it says is for this user alone.
    pub fn is_personal(&self) -> bool {
        self.context.identifies_user() || self.oauth.as_ref().is_some_and(|flow| flow.is_personal())
    }

    pub fn uses_oauth(&self) -> bool {
        self.oauth.is_some()
    }

    pub fn token(&self) -> Option<Arc<Token>> {
        self.oauth.as_ref().and_then(|_| self.token.lock().clone())
    }

    /// The token to send, renewed first if it is about to expire.
    pub async fn usable_token(&self) -> Result<Option<Arc<Token>>, Fault> {
        let token = self.token();
        let Some(due) = token.as_ref().filter(|token| token.is_due()) else { return Ok(token) };
        match self.renew(Some(due)).await {
            Ok(None) => Err(needs_oauth(ENDED)),
            Ok(renewed) => Ok(renewed),
            // The old one may have some life left, and the server will say so if not.
            Err(_) => {
                due.postpone();
                Ok(token)
            }
        }
    }

    /// Acts on a 401 or 403 to a request that carried `sent`. Returns a token to send the request again with, if
    /// `may_repeat`, or `None` if the refusal is not one that credentials can cure.
    pub async fn refused(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        sent: Option<&Arc<Token>>,
        may_repeat: bool,
    ) -> Result<Option<Arc<Token>>, Fault> {
        let is_unknown = status == StatusCode::UNAUTHORIZED;
        if self.api_key.is_some() && is_unknown {
            let fault = needs_key("refused your API key. Enter a valid one to go on.");
            self.retire(fault.clone());
            return Err(fault);
        }
        let Some(flow) = &self.context.oauth else { return Ok(None) };
        let challenges = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let challenge = challenges.collect::<Vec<_>>().join(", ");
        let lacking = flow.scopes_lacking(&challenge);
        // Otherwise the likelier cause is a wrong key among the configured headers.
        let means_oauth = self.uses_oauth()
            || challenge.to_lowercase().contains("bearer")
            || !self.context.spec.transport.has_headers();
        if !means_oauth || (!is_unknown && lacking.is_none()) {
            return Ok(None);
        }
        flow.note_challenge(&self.user, challenge);
        if flow.is_personal() {
            // It is up, and no connection may ever say so.
            self.context.diagnostics.update(|status| (status.state, status.error) = (State::Ready, None));
        }
        if !self.uses_oauth() {
            flow.required.cancel();
            return Err(Fault::Replaced);
        }
        if let Some(scopes) = lacking.filter(|_| sent.is_some()) {
            // Asking for the same scopes again would end the same way.
            if !flow.want(&self.user, scopes).await? {
                return Ok(None);
            } else if flow.is_personal() {
                return Err(needs_oauth("needs more access than you have granted. Connect it again to allow that."));
            }
        }
        if !may_repeat {
            return if flow.is_personal() { Err(needs_oauth(ENDED)) } else { Ok(None) };
        }
        match self.renew(sent).await? {
            None => Err(needs_oauth(if sent.is_some() { ENDED } else { NOT_CONNECTED })),
            Some(_) if sent.is_none() && flow.is_personal() => {
                // The user has just connected, and this session was opened as a stranger's.
                self.retire(Fault::Replaced);
                Err(Fault::Replaced)
            }
            renewed => Ok(renewed),
        }
    }

    /// Replaces `stale`, once however many ask. `None` means that the user has to connect.
    async fn renew(&self, stale: Option<&Arc<Token>>) -> Result<Option<Arc<Token>>, Fault> {
        let asked = Instant::now();
        let mut failure = self.renewal.lock().await;
        let current = self.token();
        if current.as_ref().map(Arc::as_ptr) != stale.map(Arc::as_ptr) {
            return Ok(current);
        }
        if let Some((_, fault)) = failure.as_ref().filter(|(at, _)| *at > asked) {
            return Err(fault.clone());
        }
        let (flow, user) = (self.oauth.clone().expect("only OAuth renews"), self.user.clone());
        // A refresh token may work only once, so its successor must be stored even if the caller leaves.
        let renewing = self.context.tasks.spawn(async move { flow.renew(&user, current.as_deref()).await });
        let renewed = renewing.await.unwrap_or(Err(Fault::ShutDown));
        let renewed = renewed.inspect_err(|fault| *failure = Some((Instant::now(), fault.clone())))?.map(Arc::new);
        self.token.lock().clone_from(&renewed);
        if renewed.is_none() && stale.is_some() {
            self.retire(Fault::Replaced);
        }
        Ok(renewed)
    }
}

const NOT_CONNECTED: &str = "needs your account. Connect it to go on.";
const ENDED: &str = "no longer accepts your sign-in. Connect it again to go on.";

fn needs_oauth(reason: &str) -> Fault {
    Fault::NeedsConnection { kind: CredentialKind::OAuth, reason: reason.into() }
}

fn needs_key(reason: &str) -> Fault {
    Fault::NeedsConnection { kind: CredentialKind::ApiKey, reason: reason.into() }
}
