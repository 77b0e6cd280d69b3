//! The HTML that the sandbox serves.

use std::cell::Cell;

use base64::{Engine, engine::general_purpose::STANDARD};
use lol_html::{HtmlRewriter, Settings, doctype, element};
use ring::digest;

use crate::assets::inline_script;

pub(super) const BLANK: &str = "<!doctype html><meta name=\"color-scheme\" content=\"light dark\">";

/// The proxy's document, and the CSP source that admits its script. The origin is one that we built.
pub(super) fn proxy(view_origin: &str) -> (String, String) {
    let script = inline_script("proxy.js");
    let source = format!("'sha256-{}'", STANDARD.encode(digest::digest(&digest::SHA256, script.as_bytes())));
    (format!("<!doctype html><html data-view-origin=\"{view_origin}\"><body><script>{script}</script>"), source)
}

pub(super) fn view(template: &str) -> String {
    with_script_first(template, &inline_script("prelude.js"))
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
