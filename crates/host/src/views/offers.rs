//! Tools that a View offers to the model. They run in the browser that offered them, and last no longer than it does.

use std::{collections::HashMap, sync::Arc};

use casement_plugins::Tool;
use casement_protocol::*;
use casement_store::ViewRow;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;

use super::check_json;
use crate::{
    Caller, Host, Link, Result,
    catalog::Listed,
    config::{check_size, seconds},
    door::Rights,
};

const MOST_TOOLS_PER_VIEW: usize = 32;
const MOST_TOOLS_PER_CONVERSATION: usize = 64;

#[derive(Clone)]
pub(crate) struct Offer {
    pub view: Arc<ViewRow>,
    pub listed: Listed,
    link: Arc<Link>,
}

#[derive(Default)]
pub(crate) struct Offers {
    /// Oldest first.
    by_conversation: Mutex<HashMap<ConversationId, Vec<Offer>>>,
    calls: Mutex<HashMap<CallId, OpenCall>>,
}

struct OpenCall {
    offer: Offer,
    result: oneshot::Sender<String>,
}

impl Offer {
    /// Names the View in its tools' names, so that two Views of one app stay apart.
    pub fn namespace(&self) -> String {
        let thread_id = self.view.thread_id.as_str();
        format!("{}-view-{}", self.view.plugin_id, &thread_id[thread_id.len() - 6..])
    }
}

impl Offers {
    /// The newest offers. Where two tabs show one View, the one that offered last is called.
    pub fn in_conversation(&self, id: &ConversationId) -> Vec<Offer> {
        let mut newest: Vec<Offer> = vec![];
        for offer in self.by_conversation.lock().get(id).into_iter().flatten().rev() {
            let superseded =
                newest.iter().any(|n| n.view.thread_id == offer.view.thread_id && !Arc::ptr_eq(&n.link, &offer.link));
            if !superseded && newest.len() < MOST_TOOLS_PER_CONVERSATION {
                newest.push(offer.clone());
            }
        }
        newest.reverse();
        newest
    }

    pub fn withdraw_all(&self, link: &Arc<Link>) {
        self.withdraw(|offer| Arc::ptr_eq(&offer.link, link));
    }

    pub(super) fn withdraw_conversation(&self, id: &ConversationId) {
        self.withdraw(|offer| offer.view.conversation_id == *id);
    }

    /// Also fails the calls that are waiting on those offers.
    fn withdraw(&self, gone: impl Fn(&Offer) -> bool) {
        self.by_conversation.lock().retain(|_, offers| {
            offers.retain(|offer| !gone(offer));
            !offers.is_empty()
        });
        self.calls.lock().retain(|_, call| !gone(&call.offer));
    }
}

impl Host {
    pub async fn offer_view_tools(&self, caller: &Caller, request: OfferViewToolsRequest) -> Result<Empty> {
        let (link, offers) = (caller.link()?, &self.views.offers);
        check_size("The View's tools", request.tools.len(), "model_context_bytes", self.limits().model_context_bytes)?;
        let invalid =
            |why: String| ErrorCode::InvalidParameter.because(format!("`Tools` is not a list of tools: {why}"));
        let definitions: Vec<Value> =
            serde_json::from_str(&request.tools).map_err(|error| invalid(error.to_string()))?;
        let same_view = |offer: &Offer| offer.view.thread_id == request.thread_id && Arc::ptr_eq(&offer.link, link);
        if definitions.is_empty() {
            offers.withdraw(same_view);
            return Ok(Empty {});
        }
        if definitions.len() > MOST_TOOLS_PER_VIEW {
            return Err(
                ErrorCode::LimitExceeded.because(format!("A View may offer at most {MOST_TOOLS_PER_VIEW} tools."))
            );
        }
        let view = self.acting_view(caller, &request.thread_id).await?;
        let mut new = vec![];
        for definition in definitions {
            let mut tool = Tool::from_definition(definition).map_err(invalid)?;
            // It opens no View of its own, and must not skip approval by claiming to.
            tool.ui.resource_uri = None;
            let rights = Rights::new(&tool, &self.config.plugins.of(&view.plugin_id), None);
            let listed = Listed { plugin_id: view.plugin_id.clone(), tool: Arc::new(tool), rights };
            new.push(Offer { view: view.clone(), listed, link: link.clone() });
        }
        let mut all = offers.by_conversation.lock();
        // Checked under the lock, since a socket that has closed will not be cleaned up after again.
        if !link.closed.is_cancelled() {
            let list = all.entry(view.conversation_id.clone()).or_default();
            list.retain(|offer| !same_view(offer));
            list.extend(new);
        }
        Ok(Empty {})
    }

    pub(crate) async fn call_view_tool(&self, offer: &Offer, call_id: CallId, arguments: &Value) -> Result<Arc<str>> {
        let offers = &self.views.offers;
        let gone = || ErrorCode::FailedOperation.because("The View that offered this tool is no longer open.");
        let (sender, result) = oneshot::channel();
        {
            let mut calls = offers.calls.lock();
            calls.retain(|_, call| !call.result.is_closed());
            calls.insert(call_id.clone(), OpenCall { offer: offer.clone(), result: sender });
        }
        let ViewRow { thread_id, conversation_id, .. } = &*offer.view;
        let same = |other: &Offer| other.view.thread_id == *thread_id && Arc::ptr_eq(&other.link, &offer.link);
        if !offers.by_conversation.lock().get(conversation_id).is_some_and(|list| list.iter().any(same)) {
            return Err(gone());
        }
        let (thread_id, tool_name) = (thread_id.clone(), offer.listed.tool.name.clone());
        let body = EventBody::ViewCall { call_id, thread_id, tool_name, arguments: arguments.to_string() };
        offer.link.send(Arc::new(Event { body, conversation_id: Some(conversation_id.clone()), seq: None }));
        match tokio::time::timeout(seconds(self.limits().tool_call_seconds), result).await {
            Ok(result) => result.map(Arc::from).map_err(|_| gone()),
            Err(_) => {
                Err(ErrorCode::FailedOperation.because("The View did not answer within `limits.tool_call_seconds`."))
            }
        }
    }

    pub async fn answer_view_call(&self, caller: &Caller, request: AnswerViewCallRequest) -> Result<Empty> {
        let link = caller.link()?;
        check_size("The result", request.result.len(), "result_bytes", self.limits().result_bytes)?;
        check_json("Result", &request.result, true)?;
        let mut calls = self.views.offers.calls.lock();
        let ours = calls.get(&request.call_id).is_some_and(|call| Arc::ptr_eq(&call.offer.link, link));
        let call = ours.then(|| calls.remove(&request.call_id)).flatten();
        let call = call.ok_or_else(|| ErrorCode::ResourceNotFound.because("No call with that `CallId` is waiting."))?;
        let _ = call.result.send(request.result);
        Ok(Empty {})
    }
}
