//! What a client without the UI extension gets, and the text that every client gets.

use std::sync::LazyLock;

use casement_plugins::{Greeting, Tool, shorten};
use regex::Regex;
use serde_json::Value;

use crate::{
    Check, Gate, Result,
    protocol::{Sample, Samples},
    target::{Answer, Target, success, text_of},
    templates::Templates,
};

/// A whole text that only acknowledges the call, or only points at the View.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"ok|okay|done|success|true|null|none|undefined|object object|loading|todo|result|widget|ui|app|view";
    let verb = r"see|check|open|opened|view|use|shown|displayed|rendered|rendering|showing|loaded";
    let place = r"widget|ui|app|view|iframe|panel|interface|above|below";
    let filler = r"the|in|a|an|is|are|for|please|details|results?|data|interactive|successfully";
    Regex::new(&format!(r"^(?:{word}|(?:(?:{verb}|{place}|{filler})(?: |$)){{2,}})$")).expect("it is valid")
});

impl Gate<'_> {
    pub(crate) async fn check_plain_client(
        &mut self,
        with_ui: &Target,
        templates: &Templates,
        samples: &Samples,
    ) -> Result<()> {
        let plain = match self.reconnect(Greeting { plain: true, revision: None }).await? {
            Ok(plain) => plain,
            Err(refusal) => {
                self.report.record(Check::TextFallback, "connection", [format!("Without the UI extension: {refusal}")]);
                return Ok(());
            }
        };
        for (uri, template) in templates {
            // A plain client need not be given templates at all.
            if let Ok(again) = plain.template(uri).await? {
                self.check_unchanged(uri, template, Ok(again), "A read on another connection");
            }
        }
        for tool in plain.tools.iter() {
            let meta = &tool.definition["_meta"];
            let has_ui = !meta["ui"].is_null() || tool.ui.resource_uri.is_some();
            self.report.record(Check::PlainMetadata, &tool.name, has_ui.then_some("It is listed with UI metadata."));
        }
        for tool in with_ui.tools.iter() {
            let listed = plain.tools.get(&tool.name);
            if !tool.ui.visibility.model {
                self.report.record(Check::PlainAppOnly, &tool.name, listed.map(|_| "It is listed."));
            } else if tool.ui.resource_uri.is_some() {
                let missing = listed.is_none().then_some("Without the UI extension, the tool is not listed.");
                self.report.record(Check::TextFallback, &tool.name, missing);
                let Some(Ok(Sample { arguments, result: Ok(result) })) = samples.get(&tool.name) else { continue };
                self.check_text(tool, "With", Ok(result));
                // The same name may now be declared to write.
                if listed
                    .is_some_and(|listed| listed.read_only == tool.read_only && listed.destructive == tool.destructive)
                {
                    let answer = success(plain.call(tool, arguments).await?);
                    self.check_text(tool, "Without", answer.as_ref().map_err(Clone::clone));
                } else if listed.is_some() {
                    self.report
                        .untested(&tool.name, "Not called without the UI extension: its annotations differ there.");
                }
            }
        }
        Ok(())
    }

    fn check_text(&mut self, tool: &Tool, mode: &str, answer: Answer<&Value>) {
        let problem = match answer.map(text_of) {
            Err(why) => Some(format!("the call failed. {why}")),
            Ok(text) if text.trim().is_empty() => Some("the result has no text.".into()),
            Ok(text) if !is_meaningful(&text) => Some(format!("the only text is {:?}.", shorten(&text, 100))),
            Ok(_) => None,
        };
        self.report.record(Check::TextFallback, &tool.name, problem.map(|it| format!("{mode} the UI extension, {it}")));
    }
}

fn is_meaningful(text: &str) -> bool {
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(20).collect();
    !words.is_empty() && !PLACEHOLDER.is_match(&words.join(" ").to_lowercase())
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_must_say_something_about_the_result() {
        for text in ["OK", "{}", "…", "[object Object]", "See the widget above.", "UI rendered successfully!"] {
            assert!(!super::is_meaningful(text), "{text}");
        }
        for text in ["3", "The list is empty.", "晴", "Showing 3 results", "See Paris", r#"{"ok":true,"n":2}"#] {
            assert!(super::is_meaningful(text), "{text}");
        }
    }
}
