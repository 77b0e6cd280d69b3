//! The HTML report: one file, with no script and nothing to fetch.

use super::{Finding, Outcome, Report, Status, counted, escape};
use crate::Layer;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">"#;

impl Report {
    pub fn html(&self) -> String {
        let (name, verdict) = (escape(self.name()), self.outcome.word());
        let status = if self.outcome == Outcome::Passed { Status::Passed } else { Status::Failed };
        let facts = [
            Some(self.target.clone()),
            self.revision.as_ref().map(|revision| format!("MCP {revision}")),
            self.revision.as_ref().map(|_| counted(self.tools, "tool")),
            self.browser.clone(),
            Some(format!("{:.1} s", self.seconds)),
        ];
        let facts = tags("li", facts.into_iter().flatten().map(|fact| escape(&fact)));
        let reason = tags("pre", self.reason.as_deref().map(escape));
        let gaps =
            self.gaps().into_iter().map(|(what, why)| format!("<dt>{}</dt><dd>{}</dd>", escape(&what), prose(&why)));
        let sections = [
            section("Findings", "", self.groups().map(group).collect()),
            section("Views", "", self.gallery()),
            section("Not tested", "", tags("dl", Some(gaps.collect::<String>()).filter(|gaps| !gaps.is_empty()))),
            section("Checks", "layers", Layer::ALL.map(|layer| self.layer(layer)).concat()),
            section(
                "Waivers that are no longer needed",
                "",
                tags("p", self.unused_waivers.iter().map(|id| escape(id))),
            ),
            section("No gate can prove", "", format!("<ul>{}</ul>", tags("li", self.cannot_prove.map(escape)))),
        ];
        format!(
            r#"{HEAD}
<title>{verdict}: {name} · casement check</title>
<style>{}</style>
<main>
<header class="{status:?}"><p class="brand">casement check</p><h1>{name}</h1><ul class="facts">{facts}</ul>
<p class="verdict"><b>{} {verdict}</b> {}</p>{reason}</header>
{}</main>
"#,
            include_str!("report.css"),
            status.mark(),
            self.tally(),
            sections.concat(),
        )
    }

    fn gallery(&self) -> String {
        let mut views: Vec<_> = vec![];
        for picture in &self.pictures {
            if !views.contains(&&picture.view) {
                views.push(&picture.view);
            }
        }
        let figures = |view: &String| {
            let figures = self.pictures.iter().filter(|picture| picture.view == *view).map(|picture| {
                let (label, url) = (escape(&picture.label), escape(&picture.url));
                format!(r#"<figcaption>{label}</figcaption><img alt="{}: {label}" src="{url}">"#, escape(view))
            });
            format!(r#"<h3><code>{}</code></h3><div class="gallery">{}</div>"#, escape(view), tags("figure", figures))
        };
        views.into_iter().map(figures).collect()
    }

    fn layer(&self, layer: Layer) -> String {
        let rows = self.checks.iter().filter(|check| check.layer == layer).map(|check| {
            let (status, id) = (check.status, check.id.id());
            let title = if status > Status::Passed {
                format!("<a href=\"#{id}\">{}</a>", check.title)
            } else {
                check.title.into()
            };
            let mark = format!(r#"<i role="img" aria-label="{}">{}</i>"#, status.word(), status.mark());
            format!(r#"<li class="{status:?}">{mark}<span>{title}</span><code>{id}</code></li>"#)
        });
        format!("<h3>{layer:?}</h3><ul>{}</ul>", rows.collect::<String>())
    }
}

fn group(findings: &[Finding]) -> String {
    let Finding { check, status, fix, .. } = findings[0];
    let alike = findings.chunk_by(|a, b| (&a.evidence, &a.waiver) == (&b.evidence, &b.waiver)).map(|alike| {
        let ids = tags("dt", alike.iter().map(|finding| escape(&finding.id)));
        let reason = alike[0].waiver.as_ref().map(|reason| format!("<b>Reason</b> {}", prose(reason)));
        ids + &tags("dd", alike[0].evidence.iter().map(|line| prose(line)).chain(reason))
    });
    let fix = if status == Status::Waived { String::new() } else { format!("<p><b>Fix</b> {}</p>", prose(fix)) };
    format!(
        r#"<article id="{}" class="{status:?}"><h3><em>{}</em><small>Expected:</small> {}</h3><dl>{}</dl>{fix}</article>"#,
        check.id(),
        status.word(),
        check.title(),
        alike.collect::<String>(),
    )
}

fn section(title: &str, class: &str, body: String) -> String {
    if body.is_empty() {
        body
    } else {
        format!("<section><h2>{title}</h2><div class=\"{class}\">{body}</div></section>\n")
    }
}

/// Each piece of HTML in an element of its own.
fn tags(name: &str, pieces: impl IntoIterator<Item = String>) -> String {
    pieces.into_iter().map(|piece| format!("<{name}>{piece}</{name}>")).collect()
}

/// Escaped, with what is between backticks as code.
fn prose(text: &str) -> String {
    let text = escape(text);
    if text.matches('`').count() % 2 == 1 {
        return text;
    }
    let piece =
        |(index, piece): (usize, &str)| if index % 2 == 1 { format!("<code>{piece}</code>") } else { piece.into() };
    text.split('`').enumerate().map(piece).collect()
}
