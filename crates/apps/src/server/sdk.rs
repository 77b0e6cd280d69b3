//! Puts the official View SDK into a template.

const BUNDLE: &str = include_str!("../../vendor/ext-apps/app-with-deps.js");
const LICENCE: &str = include_str!("../../vendor/ext-apps/LICENSE");
const ZOD_LICENCE: &str = include_str!("../../vendor/ext-apps/LICENSE-zod");

/// Adds the SDK as a classic script at the end of the body. Module scripts wait until the document is parsed, so they
/// find it wherever they stand, and no HTML has to be parsed to place it.
pub(super) fn inline(html: &str) -> String {
    let body = ["</html>", "</body>"].into_iter().fold(html, |html, end_tag| {
        let html = html.trim_end();
        match html.split_at_checked(html.len().saturating_sub(end_tag.len())) {
            Some((before, last)) if last.eq_ignore_ascii_case(end_tag) => before,
            _ => html,
        }
    });
    format!("{body}\n<script>{}</script>{}", script(), &html[body.len()..])
}

/// The bundle is a module, and an inline module cannot be imported. An import map would need a `data:` or `blob:`
/// script, which the specification's default policy forbids. So its export list becomes a global.
fn script() -> String {
    let (code, exports) = BUNDLE.rsplit_once("export{").expect("the vendored bundle ends with its export list");
    let members: Vec<_> = exports
        .trim_end()
        .trim_end_matches("};")
        .split(',')
        .map(|export| export.split_once(" as ").map_or(export.to_owned(), |(local, name)| format!("{name}:{local}")))
        .collect();
    format!(
        "/*! @modelcontextprotocol/ext-apps\n\n{LICENCE}\n\
         It includes @cfworker/json-schema by Jeremy Danyow, under the MIT License, and Zod:\n\n{ZOD_LICENCE}*/\n\
         (()=>{{\"use strict\";{code}globalThis.McpApps={{{}}}}})();",
        members.join(",")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_can_stand_in_a_script_element() {
        let script = script();
        for forbidden in ["</script", "<!--", "import.meta"] {
            assert!(!script.to_lowercase().contains(forbidden), "{forbidden}");
        }
        assert!(!LICENCE.contains("*/") && !ZOD_LICENCE.contains("*/"));
        assert!(script.contains("Apache License") && script.contains(",App:"));
    }

    #[test]
    fn the_script_goes_last_and_the_rest_is_untouched() {
        let element = format!("\n<script>{}</script>", script());
        for (before, after) in [
            ("<!doctype html><body><p>é</p>", "</BODY>\r\n</html>\r\n"),
            ("<script>const end = '</body>';</script>", "\n"),
            ("<p>日本語日本語", ""),
        ] {
            assert!(inline(&format!("{before}{after}")) == format!("{before}{element}{after}"), "{before}");
        }
    }
}
