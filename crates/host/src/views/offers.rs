//! Tools that a View offers to the model. They run in the browser that offered them, and last no longer than it does.

use std::{collections::HashMap, sync::Arc};

use casement_plugins::Tool;
use casement_protocol::*;
use casement_store::{NodeId, ViewRow};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use super::check_json;
use crate::{
    Caller, Host, Link, Result,
    catalog::Listed,
    cluster::Query,
    config::{check_size, seconds},
    door::Rights,
    live::FeedId,
};

const MOST_TOOLS_PER_VIEW: usize = 32;
const MOST_TOOLS_PER_CONVERSATION: usize = 64;
const MOST_BYTES_PER_USER: usize = 8 << 20;
/// What a tool counts for beyond its text.
const BYTES_PER_TOOL: usize = 1024;

#[derive(Clone)]
pub(crate) struct Offer {
    pub view: Arc<ViewRow>,
    pub listed: Listed,
    place: Place,
    made_at: i64,
    bytes: usize,
}

#[derive(Clone)]
enum Place {
    Socket(Arc<Link>),
    /// The node that has the socket.
    Node(NodeId),
}

/// An offer as one node describes it to another.
#[derive(Serialize, Deserialize)]
pub(crate) struct DescribedOffer {
    node: NodeId,
    thread_id: ThreadId,
    definition: Value,
    made_at: i64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct OfferedCall {
    call_id: CallId,
    feed: FeedId,
    thread_id: ThreadId,
    tool_name: String,
    arguments: String,
}

#[derive(Default)]
pub(crate) struct Offers {
    /// Oldest first.
    by_user: Mutex<HashMap<User, Vec<Offer>>>,
    calls: Mutex<HashMap<CallId, OpenCall>>,
}

struct OpenCall {
    offer: Offer,
    result: oneshot::Sender<String>,
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Socket(one), Self::Socket(other)) => Arc::ptr_eq(one, other),
            (Self::Node(one), Self::Node(other)) => one == other,
            _ => false,
        }
    }
}

impl Offer {
    fn is_on(&self, link: &Arc<Link>) -> bool {
        matches!(&self.place, Place::Socket(own) if Arc::ptr_eq(own, link))
    }

    /// Names the View in its tools' names, so that two Views of one app stay apart.
    pub fn namespace(&self) -> String {
        let thread_id = self.view.thread_id.as_str();
        format!("{}-view-{}", self.view.plugin_id, &thread_id[thread_id.len() - 6..])
    }
}

/// The newest offers, oldest first. Where two tabs show one View, the one that offered last is called.
fn newest<'a>(offers: impl DoubleEndedIterator<Item = &'a Offer>) -> Vec<Offer> {
    let mut newest: Vec<Offer> = vec![];
    for offer in offers.rev() {
        let superseded = newest.iter().any(|n| n.view.thread_id == offer.view.thread_id && n.place != offer.place);
        if !superseded && newest.len() < MOST_TOOLS_PER_CONVERSATION {
            newest.push(offer.clone());
        }
    }
    newest.reverse();
    newest
}

fn gone() -> Error {
    ErrorCode::FailedOperation.because("The View that offered this tool is no longer open.")
}

impl Offers {
    fn in_conversation(&self, id: &FeedId) -> Vec<Offer> {
        let all = self.by_user.lock();
        newest(all.get(&id.owner).into_iter().flatten().filter(|offer| offer.view.conversation_id == id.conversation))
    }

    pub fn withdraw_all(&self, user: &User, link: &Arc<Link>) {
        self.withdraw(user, |offer| offer.is_on(link));
    }

    pub(super) fn withdraw_conversation(&self, id: &FeedId) {
        self.withdraw(&id.owner, |offer| offer.view.conversation_id == id.conversation);
    }

    /// Also fails the calls that are waiting on those offers.
    fn withdraw(&self, user: &User, gone: impl Fn(&Offer) -> bool) {
        let mut all = self.by_user.lock();
        if let Some(offers) = all.get_mut(user) {
            offers.retain(|offer| !gone(offer));
            if offers.is_empty() {
                all.remove(user);
            }
        }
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
        let same_view = |offer: &Offer| offer.view.thread_id == request.thread_id && offer.is_on(link);
        if definitions.is_empty() {
            offers.withdraw(caller.user()?, same_view);
            return Ok(Empty {});
        }
        if definitions.len() > MOST_TOOLS_PER_VIEW {
            return Err(
                ErrorCode::LimitExceeded.because(format!("A View may offer at most {MOST_TOOLS_PER_VIEW} tools."))
            );
        }
        let view = self.acting_view(caller, &request.thread_id).await?;
        let offer = |definition| self.make_offer(view.clone(), definition, Place::Socket(link.clone()), now_ms());
        let new: Vec<_> = definitions.into_iter().map(offer).collect::<std::result::Result<_, _>>().map_err(invalid)?;
        let mut all = offers.by_user.lock();
        let kept = all.get(&view.owner).into_iter().flatten().filter(|offer| !same_view(offer));
        if kept.chain(&new).map(|offer| offer.bytes).sum::<usize>() > MOST_BYTES_PER_USER {
            let most = MOST_BYTES_PER_USER >> 20;
            return Err(ErrorCode::RequestLimitExceeded
                .because(format!("One user's Views may offer at most {most} MiB of tools. Close some Views.")));
        }
        // Checked under the lock, since a socket that has closed will not be cleaned up after again.
        if !link.closed.is_cancelled() {
            let list = all.entry(view.owner.clone()).or_default();
            list.retain(|offer| !same_view(offer));
            list.extend(new);
        }
        Ok(Empty {})
    }

    fn make_offer(
        &self,
        view: Arc<ViewRow>,
        definition: Value,
        place: Place,
        made_at: i64,
    ) -> std::result::Result<Offer, String> {
        let bytes = definition.to_string().len() + BYTES_PER_TOOL;
        let mut tool = Tool::from_definition(definition)?;
        // It opens no View of its own, and must not skip approval by claiming to.
        tool.ui.resource_uri = None;
        let rights = Rights::new(&tool, &self.config.plugins.of(&view.plugin_id), None);
        let listed = Listed { plugin_id: view.plugin_id.clone(), tool: Arc::new(tool), rights };
        Ok(Offer { view, listed, place, made_at, bytes })
    }

    /// What the conversation's Views offer, on any node.
    pub(crate) async fn offers_in(&self, id: &FeedId) -> Vec<Offer> {
        let mut offers = self.views.offers.in_conversation(id);
        for DescribedOffer { node, thread_id, definition, made_at } in
            self.cluster.gather(|| Query::Offers(id.clone())).await
        {
            if let Ok(view) = self.any_view(&thread_id).await {
                offers.extend(self.make_offer(view, definition, Place::Node(node), made_at));
            }
        }
        offers.sort_by_key(|offer| offer.made_at);
        newest(offers.iter())
    }

    pub(crate) fn describe_offers(&self, id: &FeedId) -> Vec<DescribedOffer> {
        let describe = |Offer { view, listed, made_at, .. }| {
            let (node, thread_id) = (self.cluster.id.clone(), view.thread_id.clone());
            DescribedOffer { node, thread_id, definition: listed.tool.definition.clone(), made_at }
        };
        self.views.offers.in_conversation(id).into_iter().map(describe).collect()
    }

    pub(crate) async fn call_view_tool(&self, offer: &Offer, call_id: CallId, arguments: &str) -> Result<Arc<str>> {
        let call = OfferedCall {
            call_id,
            feed: FeedId::new(&offer.view.owner, &offer.view.conversation_id),
            thread_id: offer.view.thread_id.clone(),
            tool_name: offer.listed.tool.name.clone(),
            arguments: arguments.into(),
        };
        match &offer.place {
            Place::Node(node) => self.cluster.ask(node, Query::CallView(call)).await.ok_or_else(gone)?,
            Place::Socket(_) => self.call_view_here(call).await,
        }
    }

    pub(crate) async fn call_view_here(&self, call: OfferedCall) -> Result<Arc<str>> {
        let OfferedCall { call_id, feed, thread_id, tool_name, arguments } = call;
        let (offers, (sender, result)) = (&self.views.offers, oneshot::channel());
        {
            // Held until the call is registered, so that a withdrawal either comes first or fails the call.
            let all = offers.by_user.lock();
            let is_called = |offer: &&Offer| offer.view.thread_id == thread_id && offer.listed.tool.name == tool_name;
            let offer = all.get(&feed.owner).into_iter().flatten().rfind(is_called);
            let Some(offer @ Offer { place: Place::Socket(link), .. }) = offer else { return Err(gone()) };
            let mut calls = offers.calls.lock();
            calls.retain(|_, call| !call.result.is_closed());
            calls.insert(call_id.clone(), OpenCall { offer: offer.clone(), result: sender });
            let body = EventBody::ViewCall { call_id, thread_id, tool_name, arguments };
            link.send(Arc::new(Event { body, conversation_id: Some(feed.conversation), seq: None }));
        }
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
        let ours = calls.get(&request.call_id).is_some_and(|call| call.offer.is_on(link));
        let call = ours.then(|| calls.remove(&request.call_id)).flatten();
        let call = call.ok_or_else(|| ErrorCode::ResourceNotFound.because("No call with that `CallId` is waiting."))?;
        let _ = call.result.send(request.result);
        Ok(Empty {})
    }
}
