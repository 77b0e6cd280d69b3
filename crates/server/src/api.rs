//! Actions with a bearer token: bare replies and true statuses.

use std::sync::Arc;

use axum::{
    body::{Body, Bytes},
    extract::{Path, Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use casement_host::Result;
use casement_protocol::{ExportAuditRequest, ExportFormat};

use crate::{Server, actions::Context, body::BodyLimit, load::Admission, replies, site::Site};

/// The body is read only for a caller with a good token.
async fn accept(server: Arc<Server>, request: Request) -> Result<(Context, Bytes, Admission)> {
    let (mut parts, body) = request.into_parts();
    let session = server.bearer(&parts.headers).await?;
    let mut admission = server.load.of(&session.caller).admit(0)?;
    let body = BodyLimit::of_actions(server.host.limits()).read(body, &mut admission.body).await?;
    Ok((Context { server, session, site: Site::take(&mut parts.extensions) }, body, admission))
}

pub(crate) async fn handle(
    State(server): State<Arc<Server>>,
    Path(action): Path<String>,
    request: Request,
) -> Response {
    let run = async {
        let (context, body, admission) = accept(server, request).await?;
        let share = admission.share().clone();
        share.unread(context.run(&action, body, admission).await?)
    };
    run.await.map_or_else(replies::failure, |reply| replies::json_bytes(StatusCode::OK, reply))
}

pub(crate) async fn export_audit(State(server): State<Arc<Server>>, request: Request) -> Response {
    let export = async {
        let (context, body, _) = accept(server, request).await?;
        context.require_admin()?;
        let ExportAuditRequest { filter, format } = replies::parse(&body)?;
        let log = context.server.host.audit_log().clone();
        log.flush().await?;
        let media_type = if format == ExportFormat::Csv { "text/csv; charset=utf-8" } else { "application/x-ndjson" };
        let rows = casement_host::export_audit(log, filter.unwrap_or_default(), format);
        Ok(([(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "no-store")], Body::from_stream(rows))
            .into_response())
    };
    export.await.unwrap_or_else(replies::failure)
}

pub(crate) async fn metrics(State(server): State<Arc<Server>>, request: Request) -> Response {
    let read = async {
        let (context, ..) = accept(server, request).await?;
        context.require_admin()?;
        let media_type = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
        Ok((media_type, context.server.host.metrics_text()).into_response())
    };
    read.await.unwrap_or_else(replies::failure)
}
