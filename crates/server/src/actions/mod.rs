//! The one table of actions, behind every transport.

mod document;
mod table;

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
    time::Instant,
};

use axum::body::Bytes;
use casement_host::{Caller, Result};
use casement_protocol::ErrorCode;
use futures::{FutureExt, future::BoxFuture};
use serde::{Serialize, de::DeserializeOwned};
use utoipa::ToSchema;

use self::document::Schema;
pub use self::document::openapi;
use crate::{Server, auth::Session, load::Admission, replies, site::Site};

/// What an action knows of its request, beyond the request's own fields.
#[derive(Clone)]
pub(crate) struct Context {
    pub server: Arc<Server>,
    pub session: Session,
    pub site: Site,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Anyone,
    Admin,
    Backend,
    Socket,
}

type Handler = dyn Fn(Context, Bytes) -> BoxFuture<'static, Result<Vec<u8>>> + Send + Sync;

struct Action {
    name: &'static str,
    summary: &'static str,
    access: Access,
    request: Schema,
    reply: Schema,
    handler: Box<Handler>,
}

static ACTIONS: LazyLock<HashMap<&str, Action>> =
    LazyLock::new(|| table::actions().into_iter().map(|action| (action.name, action)).collect());

impl Action {
    /// Whether it waits for the database and nothing else: not for a plugin, a model or a person.
    fn is_storage(&self) -> bool {
        self.name.contains("Conversation")
            || matches!(
                self.name,
                "Subscribe"
                    | "SaveViewState"
                    | "UpdateModelContext"
                    | "DescribeModelContextList"
                    | "CreateWebSocketToken"
            )
    }

    fn new<Request, Reply, Work>(
        name: &'static str,
        access: Access,
        summary: &'static str,
        run: fn(Context, Request) -> Work,
    ) -> Self
    where
        Request: DeserializeOwned + Send + ToSchema + 'static,
        Reply: Serialize + ToSchema + 'static,
        Work: Future<Output = Result<Reply>> + Send + 'static,
    {
        Self::written_by(replies::to_json, name, access, summary, run)
    }

    fn written_by<Request, Reply, Work>(
        write: fn(&Reply) -> Vec<u8>,
        name: &'static str,
        access: Access,
        summary: &'static str,
        run: fn(Context, Request) -> Work,
    ) -> Self
    where
        Request: DeserializeOwned + Send + ToSchema + 'static,
        Reply: ToSchema + 'static,
        Work: Future<Output = Result<Reply>> + Send + 'static,
    {
        let handler = move |context, body: Bytes| match replies::parse(&body) {
            Ok(request) => async move { Ok(write(&run(context, request).await?)) }.boxed(),
            Err(error) => std::future::ready(Err(error)).boxed(),
        };
        Self {
            name,
            summary,
            access,
            request: Schema::of::<Request>(),
            reply: Schema::of::<Reply>(),
            handler: Box::new(handler),
        }
    }
}

impl Context {
    pub fn caller(&self) -> &Caller {
        &self.session.caller
    }

    pub fn require_admin(&self) -> Result<()> {
        let refusal = || {
            ErrorCode::UnauthorizedOperation
                .because("This is for admins. `casement token --admin` makes a token for one.")
        };
        self.caller().admin.then_some(()).ok_or_else(refusal)
    }

    /// Runs an action to its end, even if the client leaves, and returns its reply as JSON.
    pub async fn run(self, name: &str, body: Bytes, admission: Admission) -> Result<Vec<u8>> {
        let unknown = || {
            ErrorCode::InvalidAction
                .because(format!("There is no action {:?}.", &name[..name.floor_char_boundary(100)]))
        };
        let action = ACTIONS.get(name).ok_or_else(unknown)?;
        let (host, subject, started) = (self.server.host.clone(), self.caller().subject.clone(), Instant::now());
        let reply = self.perform(action, body, admission).await;
        host.note_action(action.name, &subject, reply.as_ref().err().map(|error| error.code), started.elapsed());
        reply
    }

    async fn perform(self, action: &'static Action, body: Bytes, admission: Admission) -> Result<Vec<u8>> {
        match action.access {
            Access::Admin => self.require_admin()?,
            Access::Backend if !self.caller().is_backend() => {
                return Err(ErrorCode::UnauthorizedOperation.because("This action needs a request signed with TC3."));
            }
            _ => {}
        }
        if !self.caller().is_backend() {
            crate::auth::check_named_user(self.caller(), &body)?;
        }
        let host = self.server.host.clone();
        let work = (action.handler)(self, body);
        host.detach(async move {
            let _lane = if action.is_storage() { Some(admission.lane().await?) } else { None };
            work.await
        })
        .await
    }
}
