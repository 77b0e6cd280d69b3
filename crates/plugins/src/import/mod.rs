//! The `mcpServers` and `servers` files of Claude Desktop, Claude Code, Cursor, Windsurf and VS Code.

mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use self::variables::Variables;
use crate::spec::{PluginSpec, SpecError, Transport, parse_url, split_command};

const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
const OTHER_KEYS: [&str; 10] =
    ["args", "command", "cwd", "disabled", "enabled", "env", "envFile", "headers", "transport", "type"];
/// Settings of other programs whose absence changes nothing that a person would miss.
const IGNORED_KEYS: [&str; 8] =
    ["alwaysAllow", "autoApprove", "description", "dev", "gallery", "name", "transportType", "version"];

#[derive(Debug, Default)]
pub struct Imported {
    pub specs: Vec<PluginSpec>,
    /// Each names the file, line and key.
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}:{line}: {}{message}", path.display(), key.as_ref().map_or(String::new(), |key| format!("{key}: ")))]
pub struct ImportError {
    pub path: PathBuf,
    pub line: usize,
    pub key: Option<String>,
    pub message: String,
}

/// Reads the servers in `text`, which came from `path`. `env` looks up environment variables.
///
/// A mistake in the file is an error. A server that only lacks a variable is left out with a warning, since the same
/// file works in the program that it was written for.
pub fn import_mcp_servers(
    path: &Path,
    text: &str,
    env: &dyn Fn(&str) -> Option<String>,
) -> Result<Imported, ImportError> {
    let file = File { path, text: text.trim_start_matches('\u{feff}') };
    // Extended escapes would read `C:\Users` as `C:Users`.
    let options = ParseOptions { allow_extended_string_escapes: false, ..ParseOptions::default() };
    let parsed = parse_to_ast(file.text, &CollectOptions::default(), &options)
        .map_err(|error| file.error(error.range().start, None, format!("this is not valid JSON: {}", error.kind())))?;
    let no_servers = || file.error(0, None, "the file needs an object named \"mcpServers\" or \"servers\"".into());
    let root = parsed.value.as_ref().and_then(Value::as_object).ok_or_else(no_servers)?;
    // VS Code's settings.json nests the same layout under `mcp`.
    let (root, prefix) = root.get_object("mcp").map_or((root, ""), |nested| (nested, "mcp."));
    let is_table = |property: &&ObjectProp| {
        ["mcpServers", "servers"].iter().any(|name| property.name.as_str().trim().eq_ignore_ascii_case(name))
    };
    let tables: Vec<_> = root.properties.iter().filter(is_table).collect();
    if tables.is_empty() {
        return Err(no_servers());
    }

    let variables = Variables::new(path, root, env);
    let mut imported = Imported::default();
    for table in tables {
        let table = Node { file: &file, key: format!("{prefix}{}", table.name.as_str()), value: &table.value };
        for (name, server) in table.entries()? {
            let id = name.trim();
            if let Some(earlier) = imported.specs.iter().position(|spec| spec.id == id) {
                imported.specs.remove(earlier);
                imported.warnings.push(server.error("this replaces an earlier server of the same name").to_string());
            }
            match (Server { node: &server, variables: &variables }).read(id, &mut imported.warnings) {
                Ok(spec) => imported.specs.extend(spec),
                Err(Problem::Unresolved(error)) => imported.warnings.push(format!("{error}. \"{id}\" is left out.")),
                Err(Problem::Mistake(error)) => return Err(error),
            }
        }
    }
    Ok(imported)
}

enum Problem {
    Mistake(ImportError),
    Unresolved(ImportError),
}

impl From<ImportError> for Problem {
    fn from(error: ImportError) -> Self {
        Self::Mistake(error)
    }
}

struct File<'a> {
    path: &'a Path,
    text: &'a str,
}

impl File<'_> {
    fn error(&self, offset: usize, key: Option<String>, message: String) -> ImportError {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        ImportError { path: self.path.to_owned(), line, key, message }
    }
}

/// A value that knows where it is.
struct Node<'a> {
    file: &'a File<'a>,
    key: String,
    value: &'a Value<'a>,
}

impl<'a> Node<'a> {
    fn error(&self, message: impl ToString) -> ImportError {
        self.file.error(self.value.range().start, Some(self.key.clone()), message.to_string())
    }

    /// An object's members, without those that are `null`.
    fn entries(&self) -> Result<Vec<(&'a str, Self)>, ImportError> {
        let object: &Object = self.value.as_object().ok_or_else(|| self.error("expected an object, in { }"))?;
        let present = object.properties.iter().filter(|property| property.value.as_null_keyword().is_none());
        let entry = |property: &'a ObjectProp<'a>| {
            let name = property.name.as_str();
            (name, Self { file: self.file, key: format!("{}.{name}", self.key), value: &property.value })
        };
        Ok(present.map(entry).collect())
    }

    fn items(&self) -> Result<Vec<Self>, ImportError> {
        let array = self.value.as_array().ok_or_else(|| self.error("expected a list, such as [\"-y\", \"server\"]"))?;
        let item = |(index, value)| Self { file: self.file, key: format!("{}[{index}]", self.key), value };
        Ok(array.elements.iter().enumerate().map(item).collect())
    }

    /// People write ports and flags without quotes.
    fn text(&self) -> Result<&'a str, ImportError> {
        match self.value {
            Value::StringLit(text) => Ok(&text.value),
            Value::NumberLit(number) => Ok(number.value),
            Value::BooleanLit(flag) => Ok(if flag.value { "true" } else { "false" }),
            _ => Err(self.error("expected a string")),
        }
    }

    fn flag(&self) -> Result<bool, ImportError> {
        let flag = self.text().ok().and_then(|text| text.trim().to_lowercase().parse().ok());
        flag.ok_or_else(|| self.error("expected true or false"))
    }
}

struct Server<'a> {
    node: &'a Node<'a>,
    variables: &'a Variables<'a>,
}

impl<'a> Server<'a> {
    /// `None` if the server is switched off.
    fn read(&self, id: &str, warnings: &mut Vec<String>) -> Result<Option<PluginSpec>, Problem> {
        let entries = self.node.entries()?;
        let flag = |name| self.get(&[name]).map(|node| node.flag()).transpose();
        if flag("disabled")? == Some(true) || flag("enabled")? == Some(false) {
            return Ok(None);
        }
        for (name, node) in &entries {
            if !URL_KEYS.iter().chain(&OTHER_KEYS).chain(&IGNORED_KEYS).any(|key| same_key(key, name)) {
                warnings.push(node.error("Casement does not know this key, and ignores it.").to_string());
            }
        }
        let transport = match (self.is_http()?, self.get(&["command"]), self.get(&URL_KEYS)) {
            (None, Some(_), Some(_)) => return Err(self.node.error("give `command` or `url`, not both").into()),
            (None | Some(false), Some(command), _) => self.stdio(&command)?,
            (None | Some(true), _, Some(url)) => Transport::Http {
                url: parse_url(self.expand(&url)?.trim()).map_err(|error| url.error(error))?,
                headers: self.table("headers")?,
            },
            (Some(true), ..) => return Err(self.node.error("a server of this type needs a `url`").into()),
            (Some(false), ..) => return Err(self.node.error("a stdio server needs a `command`").into()),
            (None, None, None) => return Err(self.node.error("a server needs a `command` or a `url`").into()),
        };
        let spec = PluginSpec { id: id.to_owned(), transport, restart_on_change: false };
        spec.validate().map_err(|error: SpecError| {
            let at_fault =
                error.key().and_then(|key| if key == "url" { self.get(&URL_KEYS) } else { self.get(&[key]) });
            at_fault.as_ref().unwrap_or(self.node).error(error)
        })?;
        Ok(Some(spec))
    }

    fn get(&self, names: &[&str]) -> Option<Node<'a>> {
        let entries = self.node.entries().ok()?;
        entries.into_iter().rfind(|(name, _)| names.iter().any(|key| same_key(key, name))).map(|(_, node)| node)
    }

    fn is_http(&self) -> Result<Option<bool>, ImportError> {
        let Some(node) = self.get(&["type", "transport"]) else { return Ok(None) };
        match node.text()?.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "stdio" | "local" => Ok(Some(false)),
            // Many servers declared as `sse` speak both, and one that does not is told so when it connects.
            "http" | "streamablehttp" | "remote" | "sse" => Ok(Some(true)),
            _ => Err(node.error("expected \"stdio\" or \"http\"")),
        }
    }

    fn stdio(&self, program: &Node) -> Result<Transport, Problem> {
        let workspace = &self.variables.workspace;
        let cwd = self.get(&["cwd"]).map(|cwd| self.path(&cwd)).transpose()?;
        let cwd = cwd.map_or_else(|| workspace.clone(), |cwd| workspace.join(cwd));
        let words = |list: &Node| list.items()?.iter().map(|word| self.expand(word)).collect::<Result<Vec<_>, _>>();
        let arguments = self.get(&["args"]).map(|list| words(&list)).transpose()?.unwrap_or_default();
        let mut command = if program.value.as_array().is_some() {
            words(program)?
        } else {
            let text = self.path(program)?;
            // Cursor takes a whole command line here.
            let is_line = arguments.is_empty() && text.contains(' ') && !cwd.join(&text).is_file();
            if is_line { split_command(&text).map_err(|error| program.error(error))? } else { vec![text] }
        };
        command.extend(arguments);
        let mut env = BTreeMap::new();
        if let Some(node) = self.get(&["envFile"]) {
            let path = workspace.join(self.path(&node)?);
            let text = std::fs::read_to_string(&path)
                .map_err(|error| Problem::Unresolved(node.error(format!("cannot read {}: {error}", path.display()))))?;
            env.extend(variables::env_file(&text));
        }
        env.extend(self.table("env")?);
        Ok(Transport::Stdio { command, env, cwd: Some(cwd) })
    }

    fn table(&self, name: &str) -> Result<BTreeMap<String, String>, Problem> {
        let entries = self.get(&[name]).map(|table| table.entries()).transpose()?.unwrap_or_default();
        entries.iter().map(|(name, value)| Ok((name.trim().to_owned(), self.expand(value)?))).collect()
    }

    fn path(&self, node: &Node) -> Result<String, Problem> {
        Ok(self.variables.expand_home(self.expand(node)?.trim()))
    }

    fn expand(&self, node: &Node) -> Result<String, Problem> {
        self.variables.expand(node.text()?).map_err(|reason| Problem::Unresolved(node.error(reason)))
    }
}

fn same_key(known: &str, written: &str) -> bool {
    known.eq_ignore_ascii_case(written.trim())
}
