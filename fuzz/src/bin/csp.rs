//! Each line is an entry of a template's domain lists.
#![no_main]

use casement_apps::{Ceiling, DomainList, Grant, Source};
use serde_json::json;
use url::Url;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let entries: Vec<&str> = text.split('\n').take(4).collect();
    let sources: Vec<Source> = entries.iter().filter_map(|entry| entry.parse().ok()).collect();
    for source in &sources {
        let written = source.to_string();
        assert!(written.bytes().all(|b| b.is_ascii_alphanumeric() || b":/*-._~@+".contains(&b)), "{written}");
        assert_eq!(written.parse().as_ref(), Ok(source), "{written} is not read back as it was written");
        assert!(source.covers(source));
        // A browser must take it for the same place.
        let sample = written.replace("*.", "any.").replace(":*", ":8");
        let url = Url::parse(&sample).unwrap_or_else(|error| panic!("{sample}: {error}"));
        assert_eq!(url.as_str().trim_end_matches('/'), sample.trim_end_matches('/'));
        assert!(source.covers_host(url.host_str().unwrap()));
    }
    if let [a, b, c, ..] = &sources[..] {
        assert!(!(a.covers(b) && b.covers(c)) || a.covers(c), "covering is not transitive");
    }

    let cap: Vec<Source> = ["https://*.example.com", "http://cdn.test:8080/lib/"].map(|s| s.parse().unwrap()).into();
    let ui = json!({"csp": {"connectDomains": entries, "frameDomains": entries}});
    for domains in [None, Some(cap)] {
        let ceiling = Ceiling { own_hosts: vec!["chat.example.com".into()], domains, ..Ceiling::default() };
        let grant = Grant::new(&ui, &ceiling);
        for source in grant.sources(DomainList::Connect) {
            assert!(!source.is_loopback() && !source.covers_host("chat.example.com"), "{source}");
            assert!(sources.iter().any(|asked| asked.covers(source)), "{source} was not asked for");
            assert!(ceiling.domains.as_ref().is_none_or(|cap| cap.iter().any(|limit| limit.covers(source))));
        }
        assert_eq!(grant.content_security_policy().split([';', ',']).count(), 12);
        assert_eq!(Grant::new(&grant.granted_ui(&ui), &ceiling).rights(), grant.rights());
    }
});
