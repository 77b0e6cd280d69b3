//! The `${...}` forms that editors fill in.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use jsonc_parser::ast::Object;

pub(super) struct Variables<'a> {
    /// The project that the file belongs to: its folder, or the one above `.vscode` or `.cursor`.
    pub workspace: PathBuf,
    root: &'a Object<'a>,
    env: &'a dyn Fn(&str) -> Option<String>,
}

impl<'a> Variables<'a> {
    pub fn new(file: &Path, root: &'a Object<'a>, env: &'a dyn Fn(&str) -> Option<String>) -> Self {
        let mut workspace = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        workspace.pop();
        if workspace.ends_with(".vscode") || workspace.ends_with(".cursor") {
            workspace.pop();
        }
        Self { workspace, root, env }
    }

    /// The error says what is missing.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${")
            && let Some((name, after)) = after.split_once('}')
        {
            expanded.extend([before, &self.value(name.trim())?]);
            rest = after;
        }
        Ok(expanded + rest)
    }

    pub fn expand_home(&self, path: &str) -> String {
        match (path.strip_prefix('~'), self.home()) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with(std::path::is_separator) => home + rest,
            _ => path.to_owned(),
        }
    }

    fn home(&self) -> Option<String> {
        (self.env)("HOME").or_else(|| (self.env)("USERPROFILE"))
    }

    fn value(&self, name: &str) -> Result<String, String> {
        if let Some(id) = name.strip_prefix("input:") {
            return self.input(id);
        }
        let name = name.strip_prefix("env:").unwrap_or(name);
        if let Some((name, default)) = name.split_once(":-") {
            return Ok((self.env)(name).filter(|value| !value.is_empty()).unwrap_or_else(|| default.to_owned()));
        }
        match name {
            "workspaceFolder" | "workspaceRoot" => Ok(self.workspace.to_string_lossy().into()),
            "workspaceFolderBasename" => Ok(self.workspace.file_name().unwrap_or_default().to_string_lossy().into()),
            "pathSeparator" | "/" => Ok(MAIN_SEPARATOR_STR.into()),
            "userHome" => self.home().ok_or_else(|| "the environment variable HOME is not set".into()),
            _ if name.contains(':') => Err(format!("only an editor can fill in ${{{name}}}; write its value instead")),
            _ => (self.env)(name).ok_or_else(|| format!("the environment variable {name} is not set")),
        }
    }

    /// VS Code prompts for these. Here the environment answers, or else the input's default.
    fn input(&self, id: &str) -> Result<String, String> {
        let variable = id.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let default = || {
            let mut inputs = self.root.get_array("inputs")?.elements.iter().filter_map(|input| input.as_object());
            let input = inputs.find(|input| input.get_string("id").is_some_and(|found| found.value == id))?;
            Some(input.get_string("default")?.value.to_string())
        };
        (self.env)(&variable).or_else(default).ok_or_else(|| {
            format!("Casement cannot prompt for ${{input:{id}}}; set the environment variable {variable}")
        })
    }
}

/// The `NAME=value` entries of a `.env` file.
pub(super) fn env_file(text: &str) -> Vec<(String, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (mut entries, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (line, mut later) = rest.split_once('\n').unwrap_or((rest, ""));
        if let Some((name, bare)) = line.split_once('=').filter(|_| !line.starts_with('#')) {
            let bare_value = bare.split(" #").next().unwrap_or(bare).trim();
            let value;
            (value, later) =
                quoted(rest[name.len() + 1..].trim_start_matches([' ', '\t'])).unwrap_or((bare_value, later));
            entries.push((name.strip_prefix("export ").unwrap_or(name).trim().to_owned(), value.to_owned()));
        }
        rest = later.trim_start();
    }
    entries
}

/// A quoted value, and the lines after it. It may span lines, and ends at the first quote that ends an entry.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let inside = &text[1..];
    // Without this, text after a closing quote would draw the next lines into the value.
    let room = inside.lines().next().filter(|first| first.contains(quote)).unwrap_or(inside);
    room.match_indices(quote).find_map(|(end, _)| {
        let (line, later) = inside[end + 1..].split_once('\n').unwrap_or((&inside[end + 1..], ""));
        // A `#` straight after a quote may open a string of JSON.
        let is_comment = line.trim_start().starts_with('#') && !(line.starts_with('#') && line.contains(quote));
        (line.trim().is_empty() || is_comment).then_some((&inside[..end], later))
    })
}
