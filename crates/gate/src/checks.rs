//! Every check, with its stable id and its fix.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Protocol,
    App,
    Action,
    Lock,
}

impl Layer {
    pub const ALL: [Self; 4] = [Self::Protocol, Self::App, Self::Action, Self::Lock];
}

macro_rules! checks {
    ($($name:ident $id:literal $layer:ident $severity:ident $title:literal $fix:literal)*) => {
        /// In the order in which reports list them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        pub enum Check {
            $(#[serde(rename = $id)] $name,)*
        }

        impl Check {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id,)* }
            }

            pub fn layer(self) -> Layer {
                match self { $(Self::$name => Layer::$layer,)* }
            }

            /// Whether a finding fails the gate. Otherwise it warns.
            pub fn fails(self) -> bool {
                match self { $(Self::$name => $severity,)* }
            }

            /// What is true of a server that passes.
            pub fn title(self) -> &'static str {
                match self { $(Self::$name => $title,)* }
            }

            pub fn fix(self) -> &'static str {
                match self { $(Self::$name => $fix,)* }
            }
        }
    };
}

const FAILS: bool = true;
const WARNS: bool = false;

checks! {
    Revision "protocol.revision" Protocol FAILS "Each claimed revision connects"
        "Serve the revision, or take it out of `supportedVersions`."
    ToolList "protocol.tool-list" Protocol FAILS "Tools are well formed and unique"
        "Give each tool a name of its own and a valid JSON Schema of type `object`."
    Portability "protocol.portability" Protocol WARNS "Tools suit every model provider"
        "Keep to plain names and to an object schema that is written out in full."
    Result "protocol.result" Protocol FAILS "Calls give well-formed results"
        "Return `content` as a list of typed blocks. If the arguments are at fault, correct them in the plan."
    OutputSchema "protocol.output-schema" Protocol FAILS "Results match their output schemas"
        "Return `structuredContent` that fits `outputSchema`, or correct the schema."

    HasView "app.no-view" App WARNS "The server offers a View"
        "Name a `ui://` resource in a tool's `_meta.ui.resourceUri`."
    Uri "app.uri" App FAILS "Templates have ui:// URIs"
        "Use a URI that starts with `ui://`, and return the same one from `resources/read`."
    MimeType "app.mime-type" App FAILS "Templates have the exact MIME type"
        "Set `mimeType` to exactly `text/html;profile=mcp-app`."
    Metadata "app.metadata" App FAILS "Metadata is where hosts look for it"
        "A tool's `_meta.ui` takes `resourceUri` and `visibility`. A resource's takes `csp`, `permissions` and the rest."
    DeprecatedKey "app.deprecated-key" App WARNS "No tool has only the deprecated key"
        "Name the template in `_meta.ui.resourceUri`."
    Template "app.template" App FAILS "Templates resolve"
        "Serve the HTML from `resources/read` at the URI that the tool names."
    TemplateChanges "app.template-changes" App FAILS "Templates are the same on every read"
        "Keep times, nonces and data out of the template. Data belongs in the tool's result."
    Credentials "app.credentials" App FAILS "Templates hold no credentials"
        "Revoke the credential. Keep its successor on the server, and give the View an app-only tool instead."
    TextFallback "app.text-fallback" App FAILS "App tools answer in text, with or without the UI"
        "Put a summary of the data in a text block of `content`, whether or not the client has the UI extension."
    PlainMetadata "app.plain-metadata" App WARNS "Plain clients get no UI metadata"
        "Add `_meta.ui` only when the client advertises `io.modelcontextprotocol/ui`."
    PlainAppOnly "app.plain-app-only" App WARNS "Plain clients get no app-only tools"
        "List app-only tools only when the client advertises the UI extension. Other clients show them to the model."

    Wildcard "csp.wildcard" App FAILS "No bare wildcard is declared"
        "Name each origin that the View needs."
    Ignored "csp.ignored" App WARNS "Every declared right can be granted"
        "Correct the entry, or remove it."
    Broad "csp.broad" App WARNS "Declared origins are narrow"
        "Name exact origins, and declare frames only if the View cannot do without them."
    PlainHttp "csp.plain-http" App WARNS "Declared origins use TLS"
        "Use `https://` or `wss://`."
    Unused "csp.unused" App WARNS "Declared origins are used"
        "Remove the origin, or add a scenario to the plan that makes the View use it."
    Unpinned "csp.unpinned" App WARNS "Remote scripts are pinned"
        "Bundle the script, name an exact version in its URL, or give it an `integrity` hash."
    Strict "csp.eval" App WARNS "Views work without eval"
        "Hosts that keep to the specification's default policy block eval, wasm and workers. Build the View without them."

    Handshake "view.handshake" App FAILS "Views complete the handshake"
        "Send `ui/initialize` and then `ui/notifications/initialized` as soon as the View loads; the SDK's `connect()` does both."
    Blank "view.blank" App FAILS "Views show something"
        "Draw the result, in colours that suit the host's theme. Set handlers before connecting, so that none misses it."
    Size "view.size" App FAILS "Views have a stable size"
        "Report the height of the content. Do not size it by the viewport, as `100vh` does."
    Uncaught "view.error" App FAILS "Views throw no uncaught error"
        "Fix the error, or catch it and show what went wrong."
    Undeclared "view.request" App FAILS "Views make no undeclared request"
        "Bundle what the View loads, or declare its origin in the resource's `_meta.ui.csp`."
    HiddenCall "view.call" App FAILS "Views call only tools that they may"
        "Call a tool that the server lists, with `app` in its `visibility`."
    Markup "view.markup" App FAILS "Markup in a result stays text"
        "Write strings with `textContent` or a framework's bindings, never with `innerHTML`."
    MarkupCall "view.markup-call" App FAILS "Markup in a result causes no tool call"
        "Treat a result as data: never run it, and never let it choose a tool."
    Late "view.late-result" App WARNS "Views cope with a late result"
        "Draw when the result arrives, however long after the handshake."
    Repeated "view.repeated-result" App WARNS "Views cope with a repeated result"
        "Replace what is shown when a result arrives; do not add to it."
    ErrorResult "view.error-result" App WARNS "Views cope with an error result"
        "Check `isError` first: such a result has no `structuredContent`."
    Cancelled "view.cancelled" App WARNS "Views cope with a cancellation"
        "Handle `ui/notifications/tool-cancelled`, after which no result comes."
    Teardown "view.teardown" App WARNS "Views cope with teardown"
        "Answer `ui/resource-teardown` promptly."
    Untried "view.untried" App WARNS "Each View is tried with a real result"
        "Give the tool `arguments` in the plan, and `allow = true` if it writes."

    Annotations "action.annotations" Action WARNS "Tools say whether they write"
        "Set `readOnlyHint`, and `destructiveHint` on a tool that writes. Hosts decide by them when to ask the user."
    HiddenDestructive "action.destructive-app-only" Action WARNS "No destructive tool is app-only"
        "App-only hides a tool from the model and authorizes nothing. Check each call on the server, then waive this."
    NoGesture "action.no-gesture" Action FAILS "Views write only after a user gesture"
        "Call the tool from a click or a key press, not on load, on a result or from a timer."
    BadArguments "action.bad-arguments" Action WARNS "The server refuses arguments against its schema"
        "Validate arguments on the server. Not every host does."
    Scenario "action.scenario" Action FAILS "The plan's scenarios pass"
        "Fix the app, or correct the step in the plan."

    Widened "lock.widened" Lock FAILS "No right is wider than in the lock"
        "If the new right is meant, have it reviewed and run again with `--update-lock`."
    Changed "lock.changed" Lock FAILS "Templates and tools match the lock"
        "If the change is meant, run again with `--update-lock` and commit the file."
}
