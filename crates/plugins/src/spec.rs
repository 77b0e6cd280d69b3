use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::identity::Identity;
use crate::placeholders::{self, Placeholder};

/// Headers that carry the transport itself.
const RESERVED_HEADERS: [&str; 5] =
    ["content-length", "last-event-id", "mcp-protocol-version", "mcp-session-id", "transfer-encoding"];

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct PluginSpec {
    pub id: String,
    pub transport: Transport,
    /// Restart a stdio server when its executable or a script on its command line changes.
    pub restart_on_change: bool,
}

#[derive(Clone, Eq, PartialEq)]
pub enum Transport {
    Stdio { command: Vec<String>, env: BTreeMap<String, String>, cwd: Option<PathBuf> },
    Http { url: Url, headers: BTreeMap<String, String> },
}

#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SpecError {
    #[error("the plugin has no name; give it one")]
    EmptyId,
    #[error("the command is empty; give a program to run, or a URL")]
    EmptyCommand,
    #[error("the command has a quote that is never closed")]
    UnclosedQuote,
    #[error("the URL is not valid: {0}")]
    Url(url::ParseError),
    #[error("the URL must start with http:// or https://")]
    Scheme,
    #[error("{0:?} is not a valid name for an environment variable")]
    EnvName(String),
    #[error("the value of {0} holds a NUL character, which no environment variable can")]
    EnvValue(String),
    #[error("a header name may hold only letters, digits and dashes; look at the one that starts with {0:?}")]
    HeaderName(String),
    #[error("the header {0} is set by the transport; remove it")]
    ReservedHeader(String),
    #[error("the value of the header {0} holds a line break or another control character")]
    HeaderValue(String),
    #[error(
        "the header {0} holds an unknown placeholder; use {{{{user.id}}}}, {{{{user.api_key}}}} or \
         {{{{user.assertion}}}}"
    )]
    UnknownPlaceholder(String),
    #[error("placeholders such as {{{{user.id}}}} work only in `headers` and `env`, but one is in `{0}`")]
    MisplacedPlaceholder(&'static str),
    #[error("{problem}")]
    Identity { key: &'static str, problem: &'static str },
}

impl SpecError {
    /// The configuration key at fault, unless that is the plugin's own.
    pub fn key(&self) -> Option<&'static str> {
        match self {
            Self::EmptyId => None,
            Self::EmptyCommand | Self::UnclosedQuote => Some("command"),
            Self::Url(_) | Self::Scheme => Some("url"),
            Self::EnvName(_) | Self::EnvValue(_) => Some("env"),
            Self::HeaderName(_) | Self::ReservedHeader(_) | Self::HeaderValue(_) | Self::UnknownPlaceholder(_) => {
                Some("headers")
            }
            Self::MisplacedPlaceholder(key) | Self::Identity { key, .. } => Some(key),
        }
    }
}

impl PluginSpec {
    pub fn validate(&self) -> Result<(), SpecError> {
        self.validate_with(&Identity::default())
    }

    pub fn validate_with(&self, identity: &Identity) -> Result<(), SpecError> {
        if self.id.trim().is_empty() {
            return Err(SpecError::EmptyId);
        }
        self.transport.validate()?;
        identity.check(&self.transport).map_err(|(key, problem)| SpecError::Identity { key, problem })
    }
}

impl Transport {
    /// Reads a URL, or a command line with a shell's quoting and leading `NAME=value` assignments. No shell runs it.
    pub fn parse(url_or_command: &str) -> Result<Self, SpecError> {
        let text = url_or_command.trim();
        let transport = if looks_like_url(text) {
            Self::Http { url: parse_url(text)?, headers: BTreeMap::new() }
        } else {
            let mut command = split_command(text)?;
            let env: Vec<_> = command.iter().map_while(|word| assignment(word)).collect();
            command.drain(..env.len());
            Self::Stdio { command, env: env.into_iter().collect(), cwd: None }
        };
        transport.validate().map(|()| transport)
    }

    fn validate(&self) -> Result<(), SpecError> {
        match self {
            Self::Stdio { command, env, .. } => {
                if command.first().is_none_or(|program| program.trim().is_empty()) {
                    Err(SpecError::EmptyCommand)
                } else if let Some(name) = env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
                    Err(SpecError::EnvName(name.split_inclusive('=').next().unwrap_or_default().to_owned()))
                } else if let Some((name, _)) = env.iter().find(|(_, value)| value.contains('\0')) {
                    Err(SpecError::EnvValue(name.clone()))
                } else if command.iter().any(|word| names_user(word)) {
                    Err(SpecError::MisplacedPlaceholder("command"))
                } else {
                    Ok(())
                }
            }
            Self::Http { url, .. } if !matches!(url.scheme(), "http" | "https") => Err(SpecError::Scheme),
            Self::Http { url, .. } if names_user(&url.as_str().replace("%7B", "{").replace("%7D", "}")) => {
                Err(SpecError::MisplacedPlaceholder("url"))
            }
            Self::Http { headers, .. } => headers_from(headers, |_| String::new()).map(drop),
        }
    }

    pub(crate) fn placeholders(&self) -> impl Iterator<Item = Placeholder> {
        let (Self::Stdio { env: templates, .. } | Self::Http { headers: templates, .. }) = self;
        templates.values().flat_map(|template| Placeholder::all_in(template))
    }

    pub(crate) fn uses(&self, placeholder: Placeholder) -> bool {
        self.placeholders().any(|used| used == placeholder)
    }

    pub(crate) fn has_headers(&self) -> bool {
        matches!(self, Self::Http { headers, .. } if !headers.is_empty())
    }

    /// The URL of an HTTP server that is given no other credential in place of OAuth.
    pub(crate) fn oauth_url(&self) -> Option<&Url> {
        let Self::Http { url, headers } = self else { return None };
        let has_credential = url.authority().contains('@')
            || headers.keys().any(|name| name.trim().eq_ignore_ascii_case("authorization"))
            || self.uses(Placeholder::ApiKey);
        (!has_credential).then_some(url)
    }
}

/// Arguments, values and most of a URL can be secret, so they are left out.
impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdio { command, env, cwd } => {
                let mut stdio = f.debug_struct("Stdio");
                stdio.field("program", &command.first()).field("env", &env.keys()).field("cwd", cwd);
                stdio.finish_non_exhaustive()
            }
            Self::Http { url, headers } => {
                f.debug_struct("Http").field("url", &origin(url)).field("headers", &headers.keys()).finish()
            }
        }
    }
}

/// The part of a URL that is safe to show. Hosted servers often take their key in the path.
pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub(crate) fn parse_url(text: &str) -> Result<Url, SpecError> {
    if text.contains("://") { Url::parse(text).map_err(SpecError::Url) } else { Err(SpecError::Scheme) }
}

/// A scheme, or a host and port whose scheme was forgotten.
fn looks_like_url(text: &str) -> bool {
    text.split_once(':').is_some_and(|(before, after)| {
        before.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
            && (after.starts_with("//") || after.starts_with(|c: char| c.is_ascii_digit()))
    })
}

pub(crate) fn split_command(text: &str) -> Result<Vec<String>, SpecError> {
    if Path::new(text).is_file() {
        return Ok(vec![text.to_owned()]);
    }
    let text = if cfg!(windows) { text.replace('\\', "\\\\") } else { text.to_owned() };
    shell_words::split(&text).map_err(|_| SpecError::UnclosedQuote)
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then(|| (name.to_owned(), value.to_owned()))
}

fn names_user(text: &str) -> bool {
    Placeholder::all_in(text).next().is_some()
}

/// The configured headers as one user's requests carry them.
pub(crate) fn headers_from(
    headers: &BTreeMap<String, String>,
    value: impl Fn(Placeholder) -> String,
) -> Result<HeaderMap, SpecError> {
    let mut filled = HeaderMap::new();
    for (name, template) in headers {
        // Somebody who pasted a whole header line as the name must not see its value in a log.
        let start = || name.trim().split([':', ' ', '=']).next().unwrap_or_default().to_owned();
        let header = HeaderName::try_from(name.trim()).map_err(|_| SpecError::HeaderName(start()))?;
        if RESERVED_HEADERS.contains(&header.as_str()) {
            return Err(SpecError::ReservedHeader(name.clone()));
        }
        if Placeholder::strays_in(template).next().is_some() {
            return Err(SpecError::UnknownPlaceholder(name.clone()));
        }
        let text = placeholders::fill(template.trim(), &value);
        let mut value = HeaderValue::try_from(text).map_err(|_| SpecError::HeaderValue(name.clone()))?;
        value.set_sensitive(true);
        filled.insert(header, value);
    }
    Ok(filled)
}
