//! The HTML that the sandbox serves.

use std::cell::Cell;

use axum::http::Uri;
use base64::{Engine, engine::general_purpose::STANDARD};
use lol_html::{HtmlRewriter, Settings, doctype, element};
use ring::digest;

use crate::assets::inline_script;

/// The proxy's document, and the CSP source that admits its script. The origin is one that we built.
pub(super) fn proxy(view_origin: &str) -> (String, String) {
    let script = inline_script("proxy.js");
    let source = format!("'sha256-{}'", STANDARD.encode(digest::digest(&digest::SHA256, script.as_bytes())));
    (format!("<!doctype html><html data-view-origin=\"{view_origin}\"><body><script>{script}</script>"), source)
}

/// The two documents that a View's address serves, under the same policy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Running,
    /// Holds the View as text, and runs it when its proxy says so.
    Held,
}

impl Form {
    pub fn of(uri: &Uri) -> Self {
        if uri.query() == Some("held") { Self::Held } else { Self::Running }
    }
}

pub(super) fn view(template: &str, form: Form) -> String {
    let html = with_script_first(template, &inline_script("prelude.js"));
    match form {
        Form::Running => html,
        Form::Held => held(&html, &inline_script("held.js")),
    }
}

/// Without a `<`, nothing in the View can end the element that holds it, or be taken for a tag by the preload scanner.
fn held(html: &str, script: &str) -> String {
    let text = serde_json::Value::from(html).to_string().replace('<', "\\u003c");
    format!("<!doctype html><script type=\"application/json\">{text}</script><script>{script}</script>")
}

/// Puts a script before anything of the template's that can run, and leaves the rest byte for byte.
fn with_script_first(template: &str, script: &str) -> String {
    let html = template.trim_start_matches('\u{feff}');
    let (has_doctype, place) = (Cell::new(false), Cell::new(None));
    let settings = Settings::new()
        .append_document_content_handler(doctype!(|_| {
            has_doctype.set(true);
            Ok(())
        }))
        .append_element_content_handler(element!("*", |element| {
            let tag = element.source_location().bytes();
            match element.tag_name().as_str() {
                "html" => return Ok(()),
                "head" => place.set(Some(tag.end)),
                _ => place.set(Some(tag.start)),
            }
            Err("found, so the rest need not be read".into())
        }));
    let _ = HtmlRewriter::new(settings, |_: &[u8]| {}).write(html.as_bytes());
    let (before, after) = html.split_at(place.get().unwrap_or(html.len()));
    // Hosts that use `srcdoc` never put a View in quirks mode, so authors leave the doctype out and expect the same.
    let doctype = if has_doctype.get() { "" } else { "<!doctype html>" };
    format!("{doctype}{before}<script>{script}</script>{after}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_held_view_is_text_and_loses_nothing() {
        let html = "</script><!--<script></SCRIPT ><img src=x>\\u003c\\<\"\0\r\n\u{2028}注";
        let held = super::held(html, "h");
        let text = held.strip_prefix("<!doctype html><script type=\"application/json\">").unwrap();
        let text = text.strip_suffix("</script><script>h</script>").unwrap();
        assert!(!text.contains(['<', '\0', '\r']));
        assert_eq!(serde_json::from_str::<String>(text).unwrap(), html);
    }

    #[test]
    fn the_prelude_runs_first_and_never_causes_quirks_mode() {
        for (template, expected) in [
            ("<!DOCTYPE html><html lang=zh><head a='>'><title>", "<!DOCTYPE html><html lang=zh><head a='>'>@<title>"),
            ("\u{feff}<!-- <head> 注 --><!doctype html><body>x", "<!-- <head> 注 --><!doctype html>@<body>x"),
            ("<!doctype html><script>1</script><head>", "<!doctype html>@<script>1</script><head>"),
            ("<header>x</header>", "<!doctype html>@<header>x</header>"),
            ("plain text", "<!doctype html>plain text@"),
        ] {
            assert_eq!(super::with_script_first(template, "p"), expected.replace('@', "<script>p</script>"));
        }
    }
}
