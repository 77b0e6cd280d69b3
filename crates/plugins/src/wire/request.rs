//! Outgoing messages.

use std::sync::Arc;

use casement_apps::{ASSERTION_KEY, CORRELATION_ID_KEY};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, CustomRequest, GetExtensions, GetMeta, JsonRpcMessage, RequestId,
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::account::Account;
use crate::callers::{Caller, Listener};
use crate::writing::Arguments;

/// A request whose parameters travel through rmcp by reference, since it would copy them to serialize them and we
/// would copy them to retry.
#[derive(Clone)]
pub(crate) struct Request {
    pub method: &'static str,
    pub params: Map<String, Value>,
    /// One more parameter, for a tool call.
    pub(super) arguments: Option<Arguments>,
    /// `None` for Casement's own housekeeping.
    pub caller: Option<Arc<Caller>>,
    correlation_id: Option<String>,
}

impl Request {
    fn new(method: &'static str, params: impl IntoIterator<Item = (&'static str, Value)>, user: Option<&str>) -> Self {
        let params = params.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Self { method, params, arguments: None, caller: user.map(|user| Caller::new(user, None)), correlation_id: None }
    }

    pub fn call(name: &str, arguments: Arguments, correlation_id: &str, caller: Arc<Caller>) -> Arc<Self> {
        let request = Self::new("tools/call", [("name", name.into())], None);
        let correlation_id = Some(correlation_id.to_owned());
        Arc::new(Self { arguments: Some(arguments), caller: Some(caller), correlation_id, ..request })
    }

    pub fn other(method: &'static str, params: Map<String, Value>, user: &str) -> Arc<Self> {
        Arc::new(Self { params, ..Self::new(method, [], Some(user)) })
    }

    pub fn read(uri: &str, user: &str) -> Arc<Self> {
        Arc::new(Self::new("resources/read", [("uri", uri.into())], Some(user)))
    }

    pub fn list(method: &'static str, cursor: Option<String>, user: Option<&str>) -> Arc<Self> {
        Arc::new(Self::new(method, cursor.map(|cursor| ("cursor", cursor.into())), user))
    }

    pub fn listen(tools: bool, resources: bool) -> Arc<Self> {
        let filter = json!({ "toolsListChanged": tools, "resourcesListChanged": resources });
        Arc::new(Self::new("subscriptions/listen", [("notifications", filter)], None))
    }

    /// The same request with more parameters.
    pub fn with(&self, additions: Map<String, Value>) -> Arc<Self> {
        let mut request = self.clone();
        request.params.extend(additions);
        Arc::new(request)
    }

    pub fn listener(&self) -> Option<&Listener> {
        self.caller.as_ref()?.listener.as_ref()
    }

    pub fn for_rmcp(self: &Arc<Self>, account: &Account) -> ClientRequest {
        let mut request = ClientRequest::CustomRequest(CustomRequest::new(self.method, None));
        request.extensions_mut().insert(self.clone());
        if let Some(id) = &self.correlation_id {
            request.get_meta_mut().insert(CORRELATION_ID_KEY.to_owned(), id.as_str().into());
        }
        if account.context.identity.assertion_in_meta
            && let Some(assertion) =
                account.context.assertion(self.caller.as_ref().map_or(&account.user, |caller| &caller.user))
        {
            request.get_meta_mut().insert(ASSERTION_KEY.to_owned(), assertion.into());
        }
        request
    }

    /// Ties a request to its caller, now that rmcp has given it an id and a progress token.
    pub(super) fn leave_trail(request: &mut ClientRequest, id: &RequestId) {
        let Some(caller) = Self::inside(request).and_then(|request| request.caller.as_ref()) else { return };
        caller.note_sent(id);
        if let Some(token) = caller.progress_token() {
            request.get_meta_mut().insert("progressToken".into(), token.into());
        }
    }

    pub(super) fn inside(request: &ClientRequest) -> Option<&Self> {
        request.extensions().get::<Arc<Self>>().map(Arc::as_ref)
    }
}

pub(super) fn encode(message: &ClientJsonRpcMessage) -> Vec<u8> {
    #[derive(Serialize)]
    struct Envelope<'a> {
        jsonrpc: &'static str,
        id: &'a RequestId,
        method: &'static str,
        params: Params<'a>,
    }
    #[derive(Serialize)]
    struct Params<'a> {
        #[serde(rename = "_meta")]
        meta: &'a Map<String, Value>,
        #[serde(flatten)]
        rest: &'a Map<String, Value>,
    }
    let JsonRpcMessage::Request(sent) = message else { return to_json(message) };
    let Some(request) = Request::inside(&sent.request) else { return to_json(message) };
    let params = Params { meta: sent.request.get_meta(), rest: &request.params };
    let envelope = to_json(&Envelope { jsonrpc: "2.0", id: &sent.id, method: request.method, params });
    let Some(arguments) = &request.arguments else { return envelope };
    // The arguments are JSON already, and become the last parameter. The spare byte is for stdio's line break.
    let (opening, closing) = envelope.split_at(envelope.len() - "}}".len());
    let mut bytes = [opening, br#","arguments":"#, arguments.as_str().as_bytes(), closing, b"\n"].concat();
    bytes.pop();
    bytes
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    serde_json::to_writer(&mut bytes, value).expect("JSON values always serialize");
    bytes
}
