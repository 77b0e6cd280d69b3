//! What a template declares, and whether it needs it.

use std::{cell::RefCell, collections::BTreeSet, sync::LazyLock};

use casement_apps::{Ceiling, DomainList, Grant, Source, SourceError};
use casement_host::Offered;
use lol_html::{HtmlRewriter, Settings, element};
use regex::Regex;
use url::Url;

use crate::{Check, Gate, browser::Request, items};

/// A module that inline script imports, statically or not.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u:\b)(?:from|import)[ \t\n]*\(?[ \t\n]*["'`](https?://[^"'` $]+)["'`]"#).expect("it is valid")
});

/// A full version, a version as a path segment, or a hash.
static PINNED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[@/=v-][0-9]+\.[0-9]+\.[0-9]+|/(?:r[0-9]{2,}|v?[0-9]+\.[0-9]+)/|[0-9a-f]{12}").expect("it is valid")
});

/// What a host on the author's own machine grants.
pub fn grant(template: &Offered) -> Grant {
    Grant::new(&template.ui, &Ceiling { allow_loopback: true, ..Ceiling::default() })
}

/// The host of a source, with its wildcard if it has one.
pub fn host_of(source: &Source) -> String {
    source.to_string().split(['/', ':']).nth(3).unwrap_or_default().to_owned()
}

impl Gate<'_> {
    pub(crate) fn check_policy(&mut self, uri: &str, template: &Offered) {
        let grant = grant(template);
        let (mut wildcards, mut broad, mut insecure) = (vec![], vec![], vec![]);
        let mut ignored = grant.diagnostics.clone();
        for list in DomainList::ALL {
            let key = list.key();
            for entry in items(&template.ui["csp"][key]).filter_map(|entry| entry.as_str()) {
                let is_scheme =
                    ["http:", "https:", "ws:", "wss:"].contains(&entry.trim().to_ascii_lowercase().as_str());
                if is_scheme || entry.parse::<Source>() == Err(SourceError::TooBroad) {
                    wildcards.push(format!("{key} has {entry:?}."));
                    ignored.retain(|note| !note.starts_with(&format!("{key}: {entry:?}")));
                }
            }
            for source in grant.sources(list) {
                let written = source.to_string();
                if list == DomainList::Frame {
                    broad.push(format!("{key} has {source}. A nested frame can reach any site."));
                } else if written.contains('*') {
                    broad.push(format!("{key} has {source}, a wildcard."));
                }
                if written.starts_with("http:") || written.starts_with("ws:") {
                    insecure.push(format!("{key} has {source}."));
                }
            }
        }
        self.report.record(Check::Wildcard, uri, wildcards);
        self.report.record(Check::Ignored, uri, ignored);
        self.report.record(Check::Broad, uri, broad);
        self.report.record(Check::PlainHttp, uri, insecure);
        self.check_pinned(uri, template, &[]);
    }

    /// `requests` are those that the template's Views made, and `results` the text of what they were given.
    pub(crate) fn check_usage(&mut self, uri: &str, template: &Offered, requests: &[Request], results: &str) {
        let grant = grant(template);
        let requested: Vec<Source> = requests.iter().filter_map(|request| source_of(&request.url)).collect();
        let mut unused = vec![];
        for list in DomainList::ALL {
            for source in grant.sources(list).filter(|source| !requested.iter().any(|url| source.covers(url))) {
                // A View may go there only after a click, so it is enough that something names the place.
                let written = source.to_string();
                let place =
                    written.split('/').nth(2).unwrap_or_default().trim_start_matches("*.").trim_end_matches(":*");
                if !template.html.contains(place) && !results.contains(place) {
                    unused.push(format!("{} has {source}, which no View requested and nothing names.", list.key()));
                }
            }
        }
        self.report.record(Check::Unused, uri, unused);
        self.check_pinned(uri, template, requests);
    }

    fn check_pinned(&mut self, uri: &str, template: &Offered, requests: &[Request]) {
        let (mut scripts, checked) = script_tags(&template.html);
        scripts.extend(IMPORT.captures_iter(&template.html).map(|captures| captures[1].to_owned()));
        scripts.extend(requests.iter().filter(|request| request.is_script).map(|request| request.url.clone()));
        let grant = grant(template);
        let may_load = |url: &Source| grant.sources(DomainList::Resource).any(|source| source.covers(url));
        let is_pinned = |url: &str| Url::parse(url).is_ok_and(|url| PINNED.is_match(&url[url::Position::BeforePath..]));
        let unpinned = (scripts.difference(&checked))
            .filter(|url| source_of(url).is_some_and(|url| may_load(&url)) && !is_pinned(url))
            .map(|url| format!("{url} has no exact version and no `integrity`."));
        self.report.record(Check::Unpinned, uri, unpinned);
    }
}

fn source_of(url: &str) -> Option<Source> {
    let url = Url::parse(url).ok()?;
    url[..url::Position::AfterPath].parse().or_else(|_| url[..url::Position::BeforePath].parse()).ok()
}

/// The URLs of script tags: those without an `integrity` hash, and those with one.
fn script_tags(html: &str) -> (BTreeSet<String>, BTreeSet<String>) {
    let found = RefCell::new((BTreeSet::new(), BTreeSet::new()));
    let settings = Settings::new().append_element_content_handler(element!("script[src]", |script| {
        let (unchecked, checked) = &mut *found.borrow_mut();
        let url = script.get_attribute("src").and_then(|url| Url::parse(&url.replace("&amp;", "&")).ok());
        if script.has_attribute("integrity") { checked } else { unchecked }.extend(url.map(String::from));
        Ok(())
    }));
    // HTML that cannot be parsed to its end still has the tags before that point.
    let _ = HtmlRewriter::new(settings, |_: &[u8]| {}).write(html.as_bytes());
    found.into_inner()
}
