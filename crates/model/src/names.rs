//! Tool names and call ids that every provider accepts.

use ring::digest::{SHA256, digest};

const MAX_NAME: usize = 64;
const HASH_BYTES: usize = 6;
const MAX_PLUGIN_PART: usize = 16;
/// Mistral accepts exactly nine letters and digits, and nobody refuses that.
const ID_LENGTH: usize = 9;

/// The name under which a model sees a plugin's tool: `todo__show_todos` where that is legal and can come from no
/// other pair, and otherwise a cleaned, shortened form that ends in a hash of the pair.
pub fn tool_name(plugin_id: &str, tool_name: &str) -> String {
    let plain = format!("{plugin_id}__{tool_name}");
    if is_legal_name(&plain) && plain.find("__") == Some(plugin_id.len()) {
        return plain;
    }
    // These never hold a double underscore, so they cannot meet a plain name.
    let hash = digest(&SHA256, format!("{}:{plain}", plugin_id.len()).as_bytes());
    let hash = hex::encode(&hash.as_ref()[..HASH_BYTES]);
    let plugin = clean(plugin_id, MAX_PLUGIN_PART);
    let prefix = if plugin.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "tool_" };
    let readable = clean(&format!("{prefix}{plugin}_{tool_name}"), MAX_NAME - hash.len() - 1);
    format!("{readable}_{hash}")
}

/// A name that a model made up is refused when it comes back in the history, unless it is cleaned.
pub(crate) fn legal_name(name: &str) -> String {
    if is_legal_name(name) { name.to_owned() } else { clean(&format!("tool_{name}"), MAX_NAME) }
}

fn is_legal_name(name: &str) -> bool {
    name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
}

/// The ASCII words of `text`, joined by single underscores.
fn clean(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("_");
    joined[..joined.len().min(limit)].trim_end_matches('_').to_owned()
}

pub(crate) fn new_call_id() -> String {
    call_id_from(uuid::Uuid::new_v4().as_bytes())
}

pub(crate) fn is_legal_call_id(id: &str) -> bool {
    id.len() == ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

pub(crate) fn call_id_from(seed: &[u8]) -> String {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    let hash = digest(&SHA256, seed);
    hash.as_ref()[..ID_LENGTH].iter().map(|byte| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()])).collect()
}
