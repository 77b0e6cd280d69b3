//! Actions signed with TC3: ADP's envelope, always with status 200.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::StatusCode,
    response::Response,
};
use casement_host::{Caller, RequestId, Result, Subject};
use casement_protocol::{Error, ErrorCode, Failure, now_ms};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Server,
    actions::Context,
    auth::{Session, Who, verify_signature},
    body::BodyLimit,
    load::{Kind, Share},
    replies,
    site::Site,
};

/// Fields that the SDKs model twice, and the name of each twin.
const TWINS: [(&str, &str); 3] =
    [("MessageList", "Messages"), ("Contents", "ContentList"), ("ConversationList", "Conversations")];

/// Our own fields inside ADP's objects. The Python SDK warns about them, so they are sent only on request.
const ADDITIONS: [&str; 3] = ["ToolCall", "Health", "Rules"];

/// The actions whose replies ADP's SDKs model, and which hold twins or additions.
const RESHAPED: [&str; 4] =
    ["DescribeConversationMessageList", "DescribeConversationList", "DescribePlugin", "DescribePluginSummaryList"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Options {
    extended: Option<bool>,
}

pub(crate) async fn handle(State(server): State<Arc<Server>>, request: Request) -> Response {
    let reply = run(server, request).await.and_then(|(share, reply)| share.unread(enveloped(&reply)));
    reply.map_or_else(refusal, |reply| replies::json_bytes(StatusCode::OK, reply))
}

pub(crate) fn refusal(error: Error) -> Response {
    replies::json_bytes(StatusCode::OK, enveloped(&replies::to_json(&Failure { error })))
}

fn enveloped(reply: &[u8]) -> Vec<u8> {
    // Every reply is an object, so the request id can go in without parsing it again.
    let fields = &reply[1..];
    let id = RequestId::current().expect("the gateway has seen every request");
    let opening = format!(r#"{{"Response":{{"RequestId":"{}"{}"#, id.as_str(), if fields == b"}" { "" } else { "," });
    [opening.as_bytes(), fields, b"}"].concat()
}

async fn run(server: Arc<Server>, request: Request) -> Result<(Arc<Share>, Vec<u8>)> {
    let (mut parts, body) = request.into_parts();
    let site = Site::take(&mut parts.extensions);
    let signature = verify_signature(&server.credentials, &parts, now_ms() / 1000)?;
    // The user is named in the body, so until that is read it counts against the tenant.
    let tenant = Caller::new(Subject::Backend { tenant: signature.tenant().clone(), user: None });
    let mut arriving = server.load.of(&tenant).hold(Kind::Received);
    let body = BodyLimit::of_actions(server.host.limits()).read(body, &mut arriving).await?;
    drop(arriving);
    let caller = signature.covers(&body)?.caller(&replies::parse::<Who>(&body)?)?;
    let action = parts.headers.get("x-tc-action").and_then(|action| action.to_str().ok());
    let action = action.ok_or_else(|| ErrorCode::MissingParameter.because("The X-TC-Action header is missing."))?;
    let share = server.load.of(&caller);
    let admission = share.admit(body.len())?;
    let context = Context { server, session: Session { caller, proof: None }, site };
    if !RESHAPED.contains(&action) {
        return Ok((share, context.run(action, body, admission).await?));
    }
    let extended = replies::parse::<Options>(&body)?.extended == Some(true);
    let mut reply = replies::parse(&context.run(action, body, admission).await?)?;
    reshape(&mut reply, extended);
    Ok((share, replies::to_json(&reply)))
}

fn reshape(value: &mut Value, extended: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| reshape(item, extended)),
        Value::Object(fields) => {
            fields.retain(|name, _| extended || !ADDITIONS.contains(&name.as_str()));
            fields.values_mut().for_each(|field| reshape(field, extended));
            for (name, twin) in TWINS {
                if let Some(field) = fields.get(name) {
                    fields.insert(twin.into(), json!(field));
                }
            }
        }
        _ => {}
    }
}
