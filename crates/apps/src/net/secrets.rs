//! Keeping credentials out of errors and logs.

use std::cmp::Reverse;

use url::Url;

/// Shorter values (`1`, `true`, a port) would match all over ordinary text.
const SHORTEST_SECRET: usize = 6;

/// A URL without its user name, password and query.
pub fn without_secrets(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// The parts of a URL that may be credentials. Its query's values come as written, and decoded.
pub fn secrets_in(url: &Url) -> impl Iterator<Item = String> {
    let as_written = url.query().into_iter().flat_map(|query| query.split('&'));
    let query = as_written.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    let decoded = url.query_pairs().map(|(_, value)| value.into_owned());
    query.chain([url.username()]).chain(url.password()).map(Into::into).chain(decoded)
}

/// Longest first, so that a secret which contains another goes whole.
pub fn redact<'a>(text: &str, secrets: impl Iterator<Item = &'a str>) -> String {
    let mut secrets: Vec<_> = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET).collect();
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_that_contains_another_goes_whole() {
        assert_eq!(super::redact("a key-12-more b", ["key-12", "key-12-more"].into_iter()), "a [redacted] b");
    }
}
