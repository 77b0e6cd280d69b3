//! Finding credentials in a template. Evidence says where one is, never what it is.

use std::sync::LazyLock;

use casement_plugins::Transport;
use regex::bytes::{Regex, RegexBuilder};

use crate::templates::line_at;

/// Shorter values, such as `production`, are settings and turn up in any text.
const SHORTEST_SECRET: usize = 16;

/// In each, the group is the secret.
const PATTERNS: [(&str, &str); 11] = [
    ("an AWS access key", r"((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("a Tencent Cloud SecretId", r"(AKID[A-Za-z0-9]{32})\b"),
    ("a GitHub token", r"(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,})"),
    ("a Slack token", r"(xox[abprs]-[0-9]{6,}-[\w-]{10,})"),
    ("a Google API key", r"(AIza[\w-]{35})\b"),
    ("a secret API key", r"(sk-[\w-]{20,}|[sr]k_live_\w{16,})"),
    ("a signed token (JWT)", r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,})"),
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\[rn])*([A-Za-z0-9+/]{16,})"),
    ("a bearer token", r"Bearer ([\w.~+/-]{20,})"),
    ("a password in a URL", r"://[\w.-]+:([\w.~%!*+-]{8,})@\w"),
    (
        "a secret in an assignment",
        r#"(?i:api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|(?:access|auth|api|refresh)[_-]?token|password)["']?\s*[:=]\s*["'`]([\w.~+/=-]{16,})["'`]"#,
    ),
];

static COMPILED: LazyLock<[Regex; PATTERNS.len()]> = LazyLock::new(|| {
    PATTERNS.map(|(_, pattern)| RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid"))
});

pub fn found_in(html: &str, target: &Transport) -> Vec<String> {
    let mut found = vec![];
    for ((kind, _), pattern) in PATTERNS.iter().zip(COMPILED.iter()) {
        let mut secrets = pattern.captures_iter(html.as_bytes()).filter_map(|captures| {
            let (whole, secret) = (captures.get(0)?, captures.get(1)?);
            // Any prefix turns up somewhere inside a long run of base64.
            let before = html.as_bytes()[..whole.start()].last();
            let inside_a_word = whole.start() == secret.start()
                && before.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte));
            (!inside_a_word && looks_random(secret.as_bytes())).then_some(secret)
        });
        if let Some(secret) = secrets.next() {
            let start = String::from_utf8_lossy(&secret.as_bytes()[..if secret.len() < 20 { 0 } else { 4 }]);
            let (line, length) = (line_at(html, secret.start()), secret.len());
            found.push(format!("Line {line} holds {kind}: {start}… ({length} characters)."));
        }
    }
    for (name, value) in given_to(target).filter(|(name, _)| names_a_secret(name)) {
        found.extend(html.find(value).map(|at| format!("Line {} holds the value of {name}.", line_at(html, at))));
    }
    found
}

/// The header and environment values that the server was given, with their names.
pub fn given_to(target: &Transport) -> impl Iterator<Item = (&str, &str)> {
    let (Transport::Stdio { env: values, .. } | Transport::Http { headers: values, .. }) = target;
    // A server that repeats a credential tends to leave out its scheme.
    let bare = values.iter().map(|(name, value)| (name.as_str(), value.trim().rsplit(' ').next().unwrap_or_default()));
    bare.filter(|(_, value)| value.len() >= SHORTEST_SECRET && !value.contains("://") && !value.starts_with('/'))
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "cookie", "credential", "key", "passw", "secret", "token"].iter().any(|word| name.contains(word))
}

/// Placeholders and identifiers, such as `YOUR_API_KEY_GOES_HERE` or `xxxxxxxx`, lack digits or variety.
fn looks_random(secret: &[u8]) -> bool {
    let distinct: std::collections::BTreeSet<_> = secret.iter().collect();
    distinct.len() >= 7 && secret.iter().any(u8::is_ascii_digit) && secret.iter().any(u8::is_ascii_alphabetic)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(html: &str) -> Vec<String> {
        let headers = [("Authorization".to_owned(), "Token 9f8e7d6c5b4a39281706".to_owned())].into();
        found_in(html, &Transport::Http { url: "http://127.0.0.1/".parse().unwrap(), headers })
    }

    #[test]
    fn each_kind_is_found_and_never_quoted() {
        let body = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
        for (text, kind) in [
            (format!("'AKIA{}'", body[..16].to_uppercase()), "an AWS access key"),
            (format!("'AKID{}'", &body[..32]), "a Tencent Cloud SecretId"),
            (format!("'ghp_{body}'"), "a GitHub token"),
            (format!("'xoxb-1234567-{body}'"), "a Slack token"),
            (format!("?key=AIza{}&", &body[..35]), "a Google API key"),
            (format!("'sk-proj-{body}'"), "a secret API key"),
            (format!("'eyJ{body}.eyJ{body}.{body}'"), "a signed token"),
            (format!("-----BEGIN RSA PRIVATE KEY-----\\n{body}"), "a private key"),
            (format!("'Bearer {body}'"), "a bearer token"),
            (format!("postgres://app:{body}@db"), "a password in a URL"),
            (format!("{{\"clientSecret\": \"{body}\"}}"), "a secret in an assignment"),
            ("x = '9f8e7d6c5b4a39281706'".into(), "the value of Authorization"),
        ] {
            let found = found(&format!("<p>\n{text}"));
            assert!(found.len() == 1 && found[0].starts_with(&format!("Line 2 holds {kind}")), "{text}: {found:?}");
            assert!(!found[0].contains(&body[..6]) && !found[0].contains("9f8e"), "{found:?}");
        }
    }

    #[test]
    fn what_only_resembles_a_credential_is_not() {
        for text in [
            "apiKey: 'YOUR_API_KEY_GOES_HERE'",
            "`Bearer ${token}`",
            "class='task-a1b2c3d4e5f6g7h8i9j0k1 sk-loading-spinner-container'",
            "base64,QUJDAKIA1234567890ABCDEF+",
            "startsWith('-----BEGIN PRIVATE KEY-----')",
            "https://user:password@host",
            "password: 'current-password-field'",
        ] {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }
}
