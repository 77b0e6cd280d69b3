//! `{{user.id}}` and its kin, in headers and environment variables.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// With everything outside ASCII. `%` is among them so that two ids never meet.
const ENCODED_IN_HEADERS: &AsciiSet = &CONTROLS.add(b' ').add(b'%');
const ENCODED_IN_ENV: &AsciiSet = &ENCODED_IN_HEADERS.add(b'/').add(b'\\');

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placeholder {
    Id,
    ApiKey,
    Assertion,
}

impl Placeholder {
    /// Reads what follows a `{{`, and returns the text after the `}}` too.
    fn read(text: &str) -> Option<(Self, &str)> {
        let (name, rest) = text.split_once("}}")?;
        let placeholder = match name.trim() {
            "user.id" => Self::Id,
            "user.api_key" => Self::ApiKey,
            "user.assertion" => Self::Assertion,
            _ => return None,
        };
        Some((placeholder, rest))
    }

    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        text.split("{{").skip(1).filter_map(|part| Some(Self::read(part)?.0))
    }

    /// What follows each `{{` that opens no placeholder.
    pub fn strays_in(text: &str) -> impl Iterator<Item = &str> {
        text.split("{{").skip(1).filter(|part| Self::read(part).is_none())
    }
}

/// Values are not searched for placeholders in turn, and other braces stay as they are.
pub(crate) fn fill(template: &str, value: impl Fn(Placeholder) -> String) -> String {
    let mut parts = template.split("{{");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match Placeholder::read(part) {
            Some((placeholder, rest)) => text.extend([&value(placeholder), rest]),
            None => text.extend(["{{", part]),
        }
    }
    text
}

pub(crate) fn id_in_header(user: &str) -> String {
    utf8_percent_encode(user, ENCODED_IN_HEADERS).to_string()
}

/// Variables often name a file or folder, which an id must not be able to leave.
pub(crate) fn id_in_env(user: &str) -> String {
    let id = utf8_percent_encode(user, ENCODED_IN_ENV).to_string();
    id.strip_prefix('.').map_or_else(|| id.clone(), |rest| format!("%2E{rest}"))
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use percent_encoding::percent_decode_str;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_id_in_a_variable_is_one_file_name_and_stays_distinct(user in r"[./\\%2Eaé\x00 ]{1,6}") {
            let id = id_in_env(&user);
            prop_assert_eq!(Path::new(&id).components().collect::<Vec<_>>(), [Component::Normal(id.as_ref())]);
            prop_assert_eq!(percent_decode_str(&id).decode_utf8().unwrap(), user);
        }

        #[test]
        fn values_and_other_braces_are_left_alone(value in r"(\{\{user\.api_key\}\}|[{}a])*") {
            prop_assert_eq!(fill("{{.Name}} {{ user.id }} {{", |_| value.clone()), format!("{{{{.Name}}}} {value} {{{{"));
        }
    }
}
