//! Parsing the configuration, expanding `${VAR}`, and saying where a mistake is.

use std::{collections::HashMap, fmt::Display, path::PathBuf};

use anyhow::anyhow;
use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use super::Needs;

/// Where each key of a file is. Errors never quote a line, since it may hold a secret.
#[derive(Default)]
pub struct Document {
    pub path: PathBuf,
    pub written: toml::Table,
    /// The offset at which each line ends.
    line_ends: Vec<usize>,
    /// The offset of each key, by its dotted path.
    keys: HashMap<String, usize>,
    /// The strings that hold the value of a variable.
    expanded: Vec<String>,
}

impl Document {
    pub fn parse<T: DeserializeOwned>(
        path: PathBuf,
        text: &str,
        needs: Needs,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> anyhow::Result<(Self, T)> {
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let mut document = Self { path, line_ends, ..Self::default() };
        let mut table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(document.line(offset) - 1).unwrap_or_default().trim_ascii();
            let is_key =
                |key: &&str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-.[]".contains(c));
            let key = line
                .split('=')
                .next()
                .map(str::trim)
                .filter(is_key)
                .filter(|_| line.contains('=') || line.starts_with('['));
            let message = likely_cause(line).unwrap_or(error.message());
            document.error_at(Some(offset), key.unwrap_or("this line is not valid TOML"), message)
        })?;
        document.written = text.parse().unwrap_or_default();
        for (key, value) in table.get_mut().iter_mut() {
            let needed = needs == Needs::Everything
                || ["data_dir", "database", "encryption_key"].contains(&key.get_ref().as_ref());
            document.visit(key.get_ref().to_string(), key.span().start, value, needed, env)?;
        }
        let file = serde_path_to_error::deserialize(Deserializer::from(table))
            .map_err(|error| document.error(&error.path().to_string(), document.explain(error.inner().message())))?;
        Ok((document, file))
    }

    /// Notes where a key is, and expands the variables in its strings. One that is not `needed` may be unset.
    fn visit(
        &mut self,
        key: String,
        offset: usize,
        value: &mut Spanned<DeValue>,
        needed: bool,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> anyhow::Result<()> {
        self.keys.insert(key.clone(), offset);
        match value.get_mut() {
            DeValue::String(text) => match expand(text, env) {
                Ok(expanded) if expanded == *text => {}
                Ok(expanded) => {
                    self.expanded.push(expanded.clone());
                    *text = expanded.into();
                }
                Err(why) if needed => return Err(self.error(&key, why)),
                Err(_) => {}
            },
            DeValue::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.visit(format!("{key}[{index}]"), item.span().start, item, needed, env)?;
                }
            }
            DeValue::Table(table) => {
                for (name, item) in table.iter_mut() {
                    self.visit(format!("{key}.{}", name.get_ref()), name.span().start, item, needed, env)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Puts serde's message in TOML's words, without the value that it quotes.
    fn explain(&self, message: &str) -> String {
        let Some((_, expected)) = message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid ")) else {
            let quoted = self.expanded.iter().filter(|value| !value.is_empty());
            return quoted.fold(message.into(), |message, value| message.replace(value, "${…}"));
        };
        let expected = match expected {
            "a sequence" => "a list, such as [\"one\", \"two\"]",
            "a boolean" => "true or false",
            "u32" | "u64" | "usize" => "a whole number, 0 or more",
            "a nonzero u32" => "a whole number, 1 or more",
            "path string" => "a string",
            other if other == "a map" || other.starts_with("struct ") => "a table",
            other => other,
        };
        format!("expected {expected}")
    }

    /// An error at this key, or at the nearest table around it that the file has.
    pub fn error(&self, key: &str, message: impl Display) -> anyhow::Error {
        let mut around = std::iter::successors(Some(key), |key| key.rfind(['.', '[']).map(|end| &key[..end]));
        self.error_at(around.find_map(|key| self.keys.get(key).copied()), key, message)
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    fn error_at(&self, offset: Option<usize>, key: &str, message: impl Display) -> anyhow::Error {
        anyhow!("{}:{}: {key}: {message}", self.path.display(), self.line(offset.unwrap_or(0)))
    }

    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }
}

/// What a web page, a word processor or an input method leaves in a line. The parser's own words would not lead to it.
fn likely_cause(line: &str) -> Option<&'static str> {
    let (mut quote, mut characters) = (None, line.chars());
    while let Some(c) = characters.next() {
        match (quote, c) {
            (Some('"'), '\\') if !characters.next().is_none_or(|next| "btnfr\"\\".contains(next)) => {
                return Some("in double quotes `\\` starts an escape; put a Windows path in single quotes");
            }
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '#') => break,
            (None, '‘'..='”') => return Some("it has curly quotes; type straight ones"),
            (None, '！'..='～') => return Some("it has a full-width character; type the ASCII one"),
            (None, _) if c.is_whitespace() && !c.is_ascii() => {
                return Some("it has a no-break or wide space; type an ordinary one");
            }
            _ => {}
        }
    }
    None
}

/// Replaces `${NAME}` and `${NAME:-default}`. `$${` is a literal `${`.
fn expand(text: &str, env: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            out.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (inside, after) = after.split_once('}').ok_or("`${` is never closed. For a literal one, write `$${`.")?;
        let value = match inside.split_once(":-") {
            Some((name, default)) => env(name.trim()).filter(|value| !value.is_empty()).unwrap_or(default.into()),
            None => {
                env(inside.trim()).ok_or_else(|| format!("the environment variable {} is not set", inside.trim()))?
            }
        };
        out.extend([before, &value]);
        rest = after;
    }
    Ok(out + rest)
}

#[cfg(test)]
mod tests {
    use super::{super::file::File, *};

    fn env(name: &str) -> Option<String> {
        (name == "KEY").then(|| "s${ECRET}".into())
    }

    #[test]
    fn variables_expand_once() {
        assert_eq!(expand("a ${KEY} $${KEY} ${NONE:-x} $5", &env).unwrap(), "a s${ECRET} ${KEY} x $5");
    }

    #[test]
    fn a_mistake_names_the_file_line_and_key() {
        for (text, start) in [
            ("listen = 1", "c.toml:1: listen: expected a string"),
            ("[plugins.a]\ncommand = 'node hunter2'", "c.toml:2: plugins.a.command: expected a list"),
            ("[plugins.a]\napproval = '${NONE:-hunter2}'", "c.toml:2: plugins.a.approval: unknown variant `${…}`"),
            ("\r\n[model]\r\nnmae = 'x'", "c.toml:3: model.nmae: unknown field `nmae`"),
            ("[model]\napi_key = \"${NONE}\"", "c.toml:2: model.api_key: the environment variable NONE is not set"),
            ("[model]\napi_key = hunter2", "c.toml:2: api_key: "),
            ("[plugins.'a.b']\n\napproval = 'maybe'", "c.toml:3: plugins.a.b.approval: unknown variant `maybe`"),
            ("\n[[credentials]]\nsecret_id = 'a'", "c.toml:2: credentials[0]: missing field `secret_key`"),
            ("listen =\u{a0}'1'", "c.toml:1: listen: it has a no-break"),
            ("[model]\napi_key = “hunter2”", "c.toml:2: api_key: it has curly quotes"),
            ("allowed_hosts = ['a'，'b']", "c.toml:1: allowed_hosts: it has a full-width"),
            (r#"data_dir = "C:\Users\hunter2""#, "c.toml:1: data_dir: in double quotes"),
            ("listen = '“' x # ”", "c.toml:1: listen: unexpected"),
            ("[limits]\ntool_rounds = -1", "c.toml:2: limits.tool_rounds: expected a whole number"),
        ] {
            let error =
                Document::parse::<File>("c.toml".into(), text, Needs::Everything, &env).err().unwrap().to_string();
            assert!(error.starts_with(start) && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn a_command_that_only_opens_storage_needs_no_other_variable() {
        assert!(Document::parse::<File>("c.toml".into(), "[model]\napi_key = '${NONE}'", Needs::Storage, &env).is_ok());
        assert!(Document::parse::<File>("c.toml".into(), "data_dir = '${NONE}'", Needs::Storage, &env).is_err());
    }
}
