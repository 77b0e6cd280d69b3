//! Small helpers for what people type and read.

use casement_apps::server::Failure;

/// `text` on one line with single spaces, so that it cannot pose as another line of a tool's text.
pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// An argument as [`one_line`], unless that is longer than `limit` characters.
pub(crate) fn short_line(name: &str, text: &str, limit: usize) -> Result<String, Failure> {
    let line = one_line(text);
    if line.chars().nth(limit).is_some() {
        return Err(Failure::new(format!("The {name} is longer than {limit} characters. Shorten it.")));
    }
    Ok(line)
}

/// "1 file", "2 files".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
