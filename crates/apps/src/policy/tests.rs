use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    grant::{MAX_ENTRIES, MAX_HEADER_BYTES},
    *,
};

fn source(entry: &str) -> Source {
    entry.parse().unwrap()
}

fn laptop() -> Ceiling {
    Ceiling { own_hosts: vec!["localhost".into()], own_port: Some(7340), allow_loopback: true, ..Ceiling::default() }
}

fn production() -> Ceiling {
    let own_hosts = ["Chat.Example.com", "apps.example.net", "192.0.2.7"].map(String::from).into();
    Ceiling { own_hosts, own_port: Some(7340), ..Ceiling::default() }
}

fn connecting_to(entries: &[impl AsRef<str>], ceiling: &Ceiling) -> Grant {
    let entries: Vec<_> = entries.iter().map(AsRef::as_ref).collect();
    Grant::new(&json!({ "csp": { "connectDomains": entries } }), ceiling)
}

fn granted(grant: &Grant) -> Vec<String> {
    grant.sources(DomainList::Connect).map(Source::to_string).collect()
}

#[test]
fn entries_are_normalised_as_urls_are() {
    for (entry, normal) in [
        (" HTTPS://API.Example.COM.:443/ ", "https://api.example.com"),
        ("api.example.com", "https://api.example.com"),
        ("//cdn.example.com/*", "https://cdn.example.com"),
        ("*.example.co.uk:*", "https://*.example.co.uk:*"),
        ("localhost:3000", "http://localhost:3000"),
        ("wss://live.example.com:8443", "wss://live.example.com:8443"),
        ("https://bücher.example", "https://xn--bcher-kva.example"),
        ("https://cdn.example.com/npm/@scope/lib@1.2/", "https://cdn.example.com/npm/@scope/lib@1.2/"),
        ("http://0x7f.1", "http://127.0.0.1"),
        ("http://2130706433:80", "http://127.0.0.1"),
        ("http://ｌｏｃａｌｈｏｓｔ。", "http://localhost"),
    ] {
        assert_eq!(source(entry).to_string(), normal);
    }
}

#[test]
fn malformed_entries_are_refused_by_cause() {
    use SourceError::*;
    let long = "a".repeat(300);
    for (cause, entries) in [
        (TooBroad, &["*", "https://*", "*:443", "https://*.com", "*.COM.", "https://*.co.uk"][..]),
        (Keyword, &["'self'", "self", "'unsafe-eval'", "https:", "data:", "blob:"]),
        (Separator, &["a.com b.com", "a.com;script-src", "a.com,b.com", "a.com\r\nSet-Cookie:x"]),
        (Scheme, &["file:///etc", "ftp://a.com", "*://a.com"]),
        (Wildcard, &["https://a.*.com", "https://*a.com", "*.*.a.com", "http://*.0.0.1"]),
        (Credentials, &["https://a.com@b.com", "https://user:secret@a.com"]),
        (Ipv6, &["http://[::1]:3000", "http://[::ffff:127.0.0.1]"]),
        (Host, &["", "https://", "https://a..com", "a.com..", "a.com\\b.com", "a%3bb.com", "%2a.com", "a\".com"]),
        (Port, &["a.com:0", "a.com:65536", "https://a.com:", "javascript:alert(1)"]),
        (Path, &["a.com/?q", "a.com#f", "a.com/a/../b", "a.com/%2e%2e/", "a.com/*.js"]),
        (TooLong, &[long.as_str()]),
    ] {
        for entry in entries {
            assert_eq!(entry.parse::<Source>(), Err(cause.clone()), "{entry}");
        }
    }
}

#[test]
fn covering_follows_csp() {
    for (wide, narrow, expected) in [
        ("https://*.a.com", "https://x.y.a.com", true),
        ("https://*.a.com", "https://*.y.a.com", true),
        ("https://*.a.com", "https://a.com", false),
        ("https://*.a.com", "https://xa.com", false),
        ("http://a.com", "https://a.com", true),
        ("https://a.com", "http://a.com", false),
        ("https://a.com", "wss://a.com", true),
        ("https://a.com", "https://a.com:8443", false),
        ("https://a.com:*", "https://a.com:8443", true),
        ("https://a.com/lib/", "https://a.com/lib/x.js", true),
        ("https://a.com/lib", "https://a.com/library", false),
        ("https://a.com/lib/", "https://a.com", false),
    ] {
        assert_eq!(source(wide).covers(&source(narrow)), expected, "{wide} over {narrow}");
    }
    assert!(source("wss://*.a.com:1").covers_host("X.a.com."));
    assert!(!source("https://a.com").covers_host("x.a.com"));
}

#[test]
fn no_declaration_means_no_network() {
    let grant = Grant::new(&Value::Null, &laptop());
    assert_eq!(
        grant.content_security_policy(),
        "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' 'wasm-unsafe-eval' data: blob:; \
         style-src 'unsafe-inline' data: blob:; img-src data: blob:; font-src data: blob:; media-src data: blob:; \
         connect-src data: blob:; worker-src blob:; frame-src 'none'; object-src 'none'; base-uri 'none'; \
         form-action 'none'"
    );
    assert_eq!(grant.connection_allowlist(), "(response-origin);redirects=allow;webrtc=block");
    assert_eq!(grant.allow_attribute(), "");
    assert_eq!(grant.granted_ui(&Value::Null), json!({}));
    assert!(grant.rights().is_empty() && grant.diagnostics.is_empty());
}

#[test]
fn each_list_feeds_only_its_own_directives() {
    let ui = json!({
        "csp": {
            "connectDomains": ["ws://c.test:81"], "resourceDomains": ["*.r.test"],
            "frameDomains": ["f.test/embed/"], "baseUriDomains": ["b.test"],
        },
        "permissions": { "clipboardWrite": {}, "camera": {} },
    });
    let grant = Grant::new(&ui, &Ceiling { strict: true, ..laptop() });
    assert_eq!(
        grant.content_security_policy(),
        "default-src 'none'; script-src 'unsafe-inline' https://*.r.test; style-src 'unsafe-inline' https://*.r.test; \
         img-src data: https://*.r.test; font-src https://*.r.test; media-src data: https://*.r.test; \
         connect-src ws://c.test:81; worker-src 'none'; frame-src https://f.test/embed/; object-src 'none'; \
         base-uri https://b.test; form-action 'none'"
    );
    assert_eq!(
        grant.connection_allowlist(),
        r#"(response-origin "http://c.test:81" "https://*.r.test" "https://c.test:81" "https://f.test");redirects=allow;webrtc=block"#
    );
    assert_eq!(grant.allow_attribute(), "camera; clipboard-write");
    assert_eq!(grant.rights().len(), 6);
    assert!(grant.rights().contains("connect to ws://c.test:81") && grant.rights().contains("use the camera"));
}

#[test]
fn the_host_and_its_sandbox_are_out_of_reach() {
    let on_laptop =
        ["localhost:7340", "http://*.localhost:7340", "ws://127.9.9.9:*", "0.0.0.0:7340", "x.localhost.:7340"];
    let in_production = [
        "chat.example.com:8443",
        "ws://CHAT.example.com.",
        "*.example.com",
        "*.example.net",
        "*.apps.example.net",
        "a1.apps.example.net/x",
        "http://0xc0000207",
    ];
    for (ceiling, entries) in [(laptop(), &on_laptop[..]), (production(), &in_production[..])] {
        let grant = connecting_to(entries, &ceiling);
        assert_eq!(granted(&grant), [""; 0]);
        assert_eq!(grant.diagnostics.iter().filter(|line| line.contains("host's own")).count(), entries.len());
    }
    let neighbours = ["https://api.example.com", "https://myapps.example.net"];
    assert_eq!(granted(&connecting_to(&neighbours, &production())), neighbours);
    let upgraded = connecting_to(&["http://localhost"], &Ceiling { own_port: Some(443), ..laptop() });
    assert_eq!(granted(&upgraded), [""; 0]);
}

#[test]
fn loopback_counts_only_on_a_laptop() {
    let entries = ["http://localhost:3000", "http://*.localhost:3000", "http://0.0.0.0:3000", "http://127.0.0.1:3000"];
    assert_eq!(granted(&connecting_to(&entries, &laptop())), entries);
    assert_eq!(granted(&connecting_to(&entries, &production())), [""; 0]);
}

#[test]
fn the_operator_caps_origins_and_permissions() {
    let ceiling = Ceiling {
        domains: Some(vec![source("*.a.test"), source("live.b.test")]),
        permissions: Some(vec![Permission::Microphone]),
        ..production()
    };
    let ui = json!({
        "csp": { "connectDomains": ["api.a.test", "wss://*.b.test", "c.test"] },
        "permissions": { "camera": {}, "microphone": {} },
    });
    let grant = Grant::new(&ui, &ceiling);
    assert_eq!(granted(&grant), ["https://api.a.test", "wss://live.b.test"]);
    assert_eq!(grant.allow_attribute(), "microphone");
    assert_eq!(
        grant.diagnostics,
        [
            r#"connectDomains: "wss://*.b.test" was narrowed to the origins that the operator allows"#,
            r#"connectDomains: "c.test" was dropped: the operator does not allow it"#,
            r#"permissions: "camera" was dropped: the operator does not allow it"#,
        ]
    );
}

#[test]
fn a_view_is_told_only_what_it_got() {
    let ui = json!({
        "csp": { "connectDomains": ["*", "A.test", 7], "frameDomains": "f.test", "resourceDomains": null, "x": [] },
        "permissions": { "camera": null, "microphone": false, "geolocation": {}, "usb": {}, "clipboardWrite": "no" },
        "domain": "chat.example.com", "prefersBorder": false, "preferredDisplayMode": null, "future": [1],
    });
    let grant = Grant::new(&ui, &production());
    assert_eq!(
        grant.granted_ui(&ui),
        json!({
            "csp": { "connectDomains": ["https://a.test"] }, "permissions": { "geolocation": {} },
            "prefersBorder": false, "future": [1],
        })
    );
    assert_eq!(grant.diagnostics.len(), 6, "{:?}", grant.diagnostics);
}

#[test]
fn a_huge_declaration_leaves_servable_headers() {
    let entries: Vec<_> = (0..10_000).map(|n| format!("http://{}.n{n}.test", "a".repeat(60))).collect();
    let grant = Grant::new(&json!({ "csp": { "resourceDomains": entries } }), &production());
    assert!(grant.content_security_policy().len() + grant.connection_allowlist().len() <= MAX_HEADER_BYTES);
    let kept = grant.sources(DomainList::Resource).count();
    assert!(kept > 10);
    assert_eq!(kept + grant.diagnostics.len(), MAX_ENTRIES + 1);
}

/// Mostly well-formed entries near the hosts of `production()`, some with a stray character spliced in.
fn entry() -> impl Strategy<Value = String> {
    let parts = (
        select(&["", "http://", "HTTPS://", "ws://", "wss://"][..]),
        select(&["", "", "*.", "a.", "chat.", "*.apps.", "APPS.", "é."][..]),
        select(&["example.com", "example.net.", "other.test", "com", "localhost", "127.1", "192.0.2.7"][..]),
        select(&["", "", ":*", ":80", ":443", ":7340"][..]),
        select(&["", "", "/", "/a/", "/a/b.js"][..]),
    );
    let stray = proptest::option::weighted(0.3, (any::<prop::sample::Index>(), any::<char>()));
    (parts, stray).prop_map(|((scheme, label, domain, port, path), stray)| {
        let mut entry: Vec<_> = [scheme, label, domain, port, path].concat().chars().collect();
        if let Some((at, character)) = stray {
            entry.insert(at.index(entry.len()), character);
        }
        entry.into_iter().collect()
    })
}

fn entries() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(entry(), 0..8)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7340), failure_persistence: None, ..ProptestConfig::with_cases(512) })]

    #[test]
    fn a_source_is_one_token_that_parses_to_itself(entry in entry()) {
        if let Ok(parsed) = entry.parse::<Source>() {
            let written = parsed.to_string();
            prop_assert!(written.bytes().all(|byte| byte.is_ascii_graphic() && !b";,'\"\\()".contains(&byte)));
            prop_assert_eq!(written.parse(), Ok(parsed));
        }
    }

    #[test]
    fn nothing_granted_reaches_the_host(entries in entries()) {
        let grant = connecting_to(&entries, &production());
        prop_assert_eq!(grant.content_security_policy().split(';').count(), 12);
        for written in granted(&grant) {
            // Judged by the URL parser and plain suffixes, not by the code under test.
            let url: url::Url = written.replace(":*", "").replace("*.", "any.").parse().unwrap();
            let host = format!(".{}", url.host_str().unwrap());
            for own in [".chat.example.com", ".apps.example.net", ".192.0.2.7", ".localhost", ".127.0.0.1"] {
                prop_assert!(!host.ends_with(own), "{written}");
            }
            prop_assert!(![".any.example.com", ".any.example.net", ".any.com"].contains(&host.as_str()), "{written}");
        }
    }

    #[test]
    fn a_grant_is_within_both_the_request_and_the_cap(entries in entries(), cap in entries()) {
        let parsed = |entries: &[String]| entries.iter().filter_map(|entry| entry.parse().ok()).collect::<Vec<Source>>();
        let grant = connecting_to(&entries, &Ceiling { domains: Some(parsed(&cap)), ..laptop() });
        for source in grant.sources(DomainList::Connect) {
            prop_assert!(parsed(&cap).iter().any(|limit| limit.covers(source)));
            prop_assert!(parsed(&entries).iter().any(|asked| asked.covers(source)));
        }
    }

    #[test]
    fn what_was_granted_is_granted_again_in_any_order(entries in entries()) {
        let first = connecting_to(&entries, &laptop());
        let reversed: Vec<_> = granted(&first).into_iter().rev().collect();
        prop_assert_eq!(connecting_to(&reversed, &laptop()), Grant { diagnostics: vec![], ..first });
    }
}
