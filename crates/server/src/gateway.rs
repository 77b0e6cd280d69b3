//! What every request passes first: its id, the `Host` and `Origin` checks, and CORS.

use std::{convert::Infallible, sync::Arc, time::Instant};

use axum::{
    Router,
    extract::Request,
    http::{HeaderName, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use casement_host::RequestId;
use tower::ServiceExt;

use crate::{Server, assets, replies, sandbox, site::Face};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub(crate) fn handle(
    server: Arc<Server>,
    routes: Router,
    request: Request,
) -> impl Future<Output = Result<Response, Infallible>> {
    let given = request.headers().get(REQUEST_ID).and_then(|id| RequestId::parse(id.to_str().ok()?));
    given.unwrap_or_else(RequestId::generate).scope(async move {
        let logged = tracing::enabled!(tracing::Level::DEBUG)
            .then(|| (request.method().clone(), route_of(request.uri().path()), Instant::now()));
        let mut response = respond(server, routes, request).await?;
        let id = RequestId::current().and_then(|id| HeaderValue::from_str(id.as_str()).ok());
        response.headers_mut().extend(id.map(|id| (REQUEST_ID, id)));
        if let Some((method, route, started)) = logged {
            let (status, ms) = (response.status().as_u16(), started.elapsed().as_millis() as u64);
            let route = if response.status() == StatusCode::NOT_FOUND { "" } else { &route };
            tracing::debug!(%method, route, status, ms, "request");
        }
        Ok(response)
    })
}

/// A path's first segment. The rest may be a ticket.
fn route_of(path: &str) -> String {
    path.split_inclusive('/').take(2).flat_map(str::chars).take(32).collect()
}

async fn respond(server: Arc<Server>, routes: Router, mut request: Request) -> Result<Response, Infallible> {
    // Any page may load the elements, so that one on the wrong origin can show why it is refused.
    // An opaque proxy loads its View with `Origin: null`. Neither is told that it may read the answer as data.
    if assets::is_shared(request.uri().path()) || request.uri().path().starts_with("/sandbox/") {
        request.headers_mut().remove(header::ORIGIN);
    }
    let origin = request.headers().get(header::ORIGIN).cloned();
    let mut response = match server.addresses.face(request.headers()) {
        Err(error) => replies::failure(error),
        Ok(Face::Sandbox(zone, label)) => sandbox::named(&server, &zone, &label, request.into_parts().0).await,
        Ok(Face::App(site)) => {
            let mut response = if request.method() == Method::OPTIONS {
                preflight()
            } else {
                request.extensions_mut().insert(site);
                routes.oneshot(request).await?
            };
            if let Some(origin) = origin {
                response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
                response.headers_mut().insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, REQUEST_ID.into());
                response.headers_mut().append(header::VARY, HeaderValue::from_static("origin"));
            }
            response
        }
    };
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // Anything that is not a page of ours, a 404 included, must be of no use to a frame that loads it.
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(sandbox::INERT));
    Ok(response)
}

fn preflight() -> Response {
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type, x-request-id"),
        (header::ACCESS_CONTROL_MAX_AGE, "7200"),
    ];
    (StatusCode::NO_CONTENT, headers).into_response()
}
