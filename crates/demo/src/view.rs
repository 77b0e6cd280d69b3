//! Joins a View's files in `views/` into the one document that a template is.

use casement_apps::server::{DisplayMode, Template};

const SHARED_STYLE: &str = include_str!("../views/shared.css");
const SHARED_SCRIPT: &str = include_str!("../views/shared.js");

/// Puts the shared files and the View's own at the end of `html`'s head. The two scripts become one module, so the
/// line that imports one into the other is left out.
pub(crate) fn template(uri: &str, html: &str, style: &str, script: &str) -> Template {
    let script = script.lines().filter(|line| !line.ends_with(r#"from "./shared.js";"#)).collect::<Vec<_>>().join("\n");
    let head = format!(
        "<style>\n{SHARED_STYLE}{style}</style>\n<script type=\"module\">\n{SHARED_SCRIPT}{script}\n</script>\n</head>"
    );
    Template::new(uri, html.replacen("</head>", &head, 1))
        .inline_sdk()
        .prefers_border(true)
        .display_modes([DisplayMode::Inline, DisplayMode::Fullscreen])
}
