//! What nodes say to each other, and what each does on hearing it.

use std::sync::Arc;

use casement_protocol::*;
use casement_store::NodeId;
use futures::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Caller, Host, Result,
    live::{Batch, FeedId},
    views::OfferedCall,
};

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    Beat,
    /// The sender knows nothing of the hearer, which is to forget the sender too. Both then start afresh.
    Hello,
    Goodbye,
    Notice(Notice),
    Question(u64, Query),
    Answer(u64, Value),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Notice {
    /// For a node that watches the feed.
    Events(FeedId, Batch),
    Unwatch(FeedId),
    ForUser(User, Arc<Event>),
    Deleted(FeedId),
    TemplateDecided,
    CredentialChanged {
        user: User,
        plugin_id: String,
        connected: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Query {
    Nothing,
    /// Asks for these feeds' events from now on, beginning with what is unfinished.
    Watch(Vec<FeedId>),
    /// Answered once the events of all that has been stored for these feeds are sent.
    Flush(Vec<FeedId>),
    Stop(RecordId),
    Approvals(Caller, DescribeApprovalListRequest),
    ResolveApproval(Caller, ResolveApprovalRequest),
    Inputs(Caller, DescribeInputListRequest),
    ResolveInput(Caller, ResolveInputRequest),
    Offers(FeedId),
    CallView(OfferedCall),
    ReloadPlugins(User),
}

pub(crate) fn no_answer() -> Error {
    ErrorCode::InternalError.because("One of Casement's nodes did not answer. Try again.")
}

impl Host {
    pub(super) fn take_notice(&self, from: &NodeId, notice: Notice) {
        match notice {
            Notice::Events(feed, batch) => self.hub.hear(from, &feed, batch),
            Notice::Unwatch(feed) => self.hub.remove_watcher(from, &feed),
            Notice::ForUser(user, event) => self.hub.tell_user_here(&user, &event),
            Notice::Deleted(feed) => self.forget_conversation(&feed),
            Notice::TemplateDecided => self.views.forget_all(),
            Notice::CredentialChanged { user, plugin_id, connected } => {
                self.plugins.get(&plugin_id).inspect(|plugin| plugin.credential_changed(user.key(), connected));
                if connected {
                    self.inputs.connected(&user, &plugin_id)
                }
            }
        }
    }

    /// Whatever must happen in the order of the messages is done before this returns.
    pub(super) fn answer(self: &Arc<Self>, from: &NodeId, query: Query) -> BoxFuture<'static, Value> {
        let host = self.clone();
        let answer = match query {
            Query::Nothing => Value::Null,
            Query::Watch(feeds) => {
                feeds.iter().for_each(|feed| self.hub.add_watcher(from, feed));
                Value::Null
            }
            Query::Flush(feeds) => {
                return async move {
                    host.hub.flush(&feeds).await;
                    Value::Null
                }
                .boxed();
            }
            Query::Stop(record) => json!(self.stop_here(&record)),
            Query::Approvals(caller, request) => json!(self.approvals.list(&caller, &request)),
            Query::ResolveApproval(caller, request) => json!(self.approvals.resolve(&caller, &request)),
            Query::Inputs(caller, request) => json!(self.inputs.list(&caller, &request)),
            Query::ResolveInput(caller, request) => json!(self.inputs.resolve(&caller, &request)),
            Query::Offers(feed) => json!(self.describe_offers(&feed)),
            Query::CallView(call) => return async move { json!(host.call_view_here(call).await) }.boxed(),
            Query::ReloadPlugins(by) => return async move { json!(host.reload_plugins(&by).await) }.boxed(),
        };
        std::future::ready(answer).boxed()
    }

    /// Takes a decision to whichever node holds what it decides. `here` is what this node made of it.
    pub(crate) async fn wherever_it_waits(&self, here: Result<()>, query: impl Fn() -> Query) -> Result<Empty> {
        let is_elsewhere = |outcome: &Result<()>| matches!(outcome, Err(e) if e.code == ErrorCode::ResourceNotFound);
        if !is_elsewhere(&here) {
            return here.map(|()| Empty {});
        }
        let answers = self.cluster.ask_all::<Result<()>>(query).await;
        let otherwise = match answers.iter().all(Option::is_some) {
            true => here,
            false => Err(no_answer()),
        };
        answers.into_iter().flatten().find(|outcome| !is_elsewhere(outcome)).unwrap_or(otherwise).map(|()| Empty {})
    }
}
