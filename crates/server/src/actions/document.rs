//! The OpenAPI document, made from the table of actions.

use casement_protocol::{ChatRequest, Event, ExportAuditRequest, Failure, SignInMethods};
use serde_json::{Map, Value, json};
use utoipa::{
    ToSchema,
    openapi::{self, RefOr},
};

use super::{Access, table};

type Named = Vec<(String, RefOr<openapi::Schema>)>;

/// Lists a type's schema last, after those that it refers to.
pub(super) struct Schema(fn() -> Named);

impl Schema {
    pub fn of<T: ToSchema>() -> Self {
        Self(|| {
            let mut schemas = vec![];
            T::schemas(&mut schemas);
            schemas.push((T::name().into(), T::schema()));
            schemas
        })
    }
}

#[derive(Default)]
struct Components(Map<String, Value>);

impl Components {
    /// Adds the schema, and returns a body of that type.
    fn body(&mut self, schema: &Schema, media_type: &str) -> Value {
        let schemas = schema.0();
        let reference = format!("#/components/schemas/{}", schemas[schemas.len() - 1].0);
        self.0.extend(schemas.into_iter().map(|(name, schema)| (name, json!(schema))));
        json!({ media_type: { "schema": { "$ref": reference } } })
    }

    fn post(&mut self, id: &str, summary: &str, request: &Schema, reply: Value) -> Value {
        json!({ "post": {
            "operationId": id,
            "summary": summary,
            "requestBody": { "required": true, "content": self.body(request, "application/json") },
            "responses": {
                "200": { "description": "Success", "content": reply },
                "default": { "description": "Failure", "content": self.body(&Schema::of::<Failure>(), "application/json") },
            },
        } })
    }
}

pub fn openapi() -> Value {
    let (mut components, mut paths) = (Components::default(), Map::new());
    for action in table::actions() {
        let restriction = match action.access {
            Access::Anyone => "",
            Access::Admin => " Admins only.",
            Access::Backend => " Only as a request signed with TC3.",
            Access::Socket => " Only over Socket.IO.",
        };
        let (summary, reply) =
            (format!("{}{restriction}", action.summary), components.body(&action.reply, "application/json"));
        paths.insert(format!("/api/{}", action.name), components.post(action.name, &summary, &action.request, reply));
    }
    let events = components.body(&Schema::of::<Event>(), "text/event-stream");
    let chat = components.post("Chat", "Runs one turn, and streams its events.", &Schema::of::<ChatRequest>(), events);
    paths.insert("/adp/v2/chat".into(), chat);
    let rows = json!({ "application/x-ndjson": {}, "text/csv": {} });
    let export =
        components.post("ExportAudit", "Streams audit rows. Admins only.", &Schema::of::<ExportAuditRequest>(), rows);
    paths.insert("/audit/export".into(), export);
    let methods = json!({ "200": { "description": "Success", "content": components.body(&Schema::of::<SignInMethods>(), "application/json") } });
    let methods = json!({ "operationId": "SignInMethods", "summary": "Says how people sign in.", "security": [], "responses": methods });
    paths.insert("/auth/methods".into(), json!({ "get": methods }));
    components.0.sort_keys();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Casement",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Each action under /api is also served as `POST /` signed with TC3, and as a Socket.IO event with an acknowledgement.",
        },
        "security": [{ "bearer": [] }],
        "paths": paths,
        "components": { "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" } }, "schemas": components.0 },
    })
}

#[cfg(test)]
mod tests {
    /// `UPDATE_OPENAPI=1 cargo test -p casement-server` rewrites the file.
    #[test]
    fn the_published_document_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
        let current = format!("{:#}\n", super::openapi());
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(path, &current).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == current,
            "docs/openapi.json is stale: run this test with UPDATE_OPENAPI=1"
        );
    }
}
