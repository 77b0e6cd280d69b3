use std::collections::BTreeMap;
use std::path::Path;

use casement_plugins::{ImportError, Imported, SpecError, Transport, import_mcp_servers};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::rig::{assert_says, http, plugin, set_header};

fn pairs(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

fn stdio(command: &[&str], env: &[(&str, &str)], cwd: Option<&str>) -> Transport {
    Transport::Stdio {
        command: command.iter().map(|&word| word.into()).collect(),
        env: pairs(env),
        cwd: cwd.map(Into::into),
    }
}

fn import(text: &str) -> Result<Imported, ImportError> {
    let env = pairs(&[("HOME", "/home/me"), ("TOKEN", "t0ken"), ("API_KEY", "k3y")]);
    import_mcp_servers(Path::new("/app/.vscode/mcp.json"), text, &|name| env.get(name).cloned())
}

#[test]
fn a_url_or_command_line_is_parsed() {
    assert_eq!(Transport::parse(" HTTP://LocalHost:1/mcp "), Ok(http("http://localhost:1/mcp")));
    let command = stdio(&["node", "my server.js", "--at=http://x"], &[("KEY", "a b")], None);
    assert_eq!(Transport::parse("KEY='a b' node \"my server.js\" --at=http://x"), Ok(command));
    for (text, error) in [
        (" ", SpecError::EmptyCommand),
        ("KEY=1", SpecError::EmptyCommand),
        ("node 'x", SpecError::UnclosedQuote),
        ("KEY=a\0b node", SpecError::EnvValue("KEY".into())),
        ("ws://localhost/mcp", SpecError::Scheme),
        ("localhost:3001/mcp", SpecError::Scheme),
        ("http://", SpecError::Url(url::ParseError::EmptyHost)),
        ("http://localhost/{{user.id}}", SpecError::MisplacedPlaceholder("url")),
    ] {
        assert_eq!(Transport::parse(text), Err(error), "{text}");
    }
}

#[test]
fn a_bad_header_is_named_without_its_value() {
    for (name, value, error) in [
        ("Authorization: Bearer secret", "", SpecError::HeaderName("Authorization".into())),
        ("X-A", "secret\nX-B: 1", SpecError::HeaderValue("X-A".into())),
        ("X-A", "{{user.name}}", SpecError::UnknownPlaceholder("X-A".into())),
        ("X-A", "{{user.id", SpecError::UnknownPlaceholder("X-A".into())),
        ("Mcp-Session-Id", "1", SpecError::ReservedHeader("Mcp-Session-Id".into())),
    ] {
        let mut spec = plugin(http("http://localhost/mcp"));
        set_header(&mut spec, name, value);
        assert_eq!(spec.validate(), Err(error));
    }
}

const EDITOR_FILE: &str = r#"// Servers for this project
{
  "inputs": [{ "id": "api-key", "type": "promptString" }, { "id": "region", "default": "eu" }],
  "servers": {
    "待办": {
      "type": "stdio", /* the default */
      "command": " ~/bin/node ",
      "args": ["${workspaceFolder}/server.js", "--port", 3001, "${input:region}",],
      "env": { "A": "${env:TOKEN}", "B": "${UNSET:-b}", "C": true, "D": null, "E": "${input:api-key}" },
      "cwd": "tools",
    },
    "line": { "command": "npx -y 'some server'", "autoApprove": [] },
    "remote": { "Type": "Streamable-HTTP", "serverUrl": "https://example.com/mcp", "headers": { "X": "${TOKEN}" } },
    "off": { "disabled": true, "command": "${UNSET}" },
  },
}"#;

#[test]
fn an_editor_file_is_read_however_it_was_saved() {
    let env = [("A", "t0ken"), ("B", "b"), ("C", "true"), ("E", "k3y")];
    let expected = [
        ("待办", stdio(&["/home/me/bin/node", "/app/server.js", "--port", "3001", "eu"], &env, Some("/app/tools"))),
        ("line", stdio(&["npx", "-y", "some server"], &[], Some("/app"))),
        (
            "remote",
            Transport::Http { url: "https://example.com/mcp".parse().unwrap(), headers: pairs(&[("X", "t0ken")]) },
        ),
    ];
    let windows = format!("\u{feff}{}", EDITOR_FILE.replace('\n', "\r\n"));
    let settings = format!("{{\"editor.tabSize\": 2, \"mcp\": {EDITOR_FILE}}}");
    for text in [EDITOR_FILE, &windows, &settings, &EDITOR_FILE.replace("\"servers\"", "\"mcpServers\"")] {
        let imported = import(text).unwrap();
        assert_eq!(imported.specs.iter().map(|spec| (&*spec.id, spec.transport.clone())).collect::<Vec<_>>(), expected);
        assert_eq!(imported.warnings, [""; 0]);
    }
}

#[test]
fn a_mistake_names_file_line_and_key() {
    for (server, message) in [
        (r#"{"command": "a", "args": "-y"}"#, "mcpServers.s.args: expected a list"),
        (r#"{"command": "a", "env": {"K": []}}"#, "mcpServers.s.env.K: expected a string"),
        (r#"{"command": ""}"#, "mcpServers.s.command: the command is empty"),
        (r#"{"comand": "a"}"#, "mcpServers.s: a server needs a `command` or a `url`"),
        (r#"{"command": "a", "url": "http://b"}"#, "mcpServers.s: give `command` or `url`, not both"),
        (r#"{"type": "ws", "url": "ws://b"}"#, "mcpServers.s.type: expected"),
        (r#"{"serverUrl": "ftp://b"}"#, "mcpServers.s.serverUrl: the URL must start with http"),
        (r#"{"url": "http://b", "headers": {"a b": "c"}}"#, "mcpServers.s.headers: a header name"),
        (r#"{"command": "C:\Users\me"}"#, "this is not valid JSON"),
    ] {
        let error = import(&format!("{{\r\n\"mcpServers\": {{\n\"s\": {server}\n}}}}")).unwrap_err();
        assert_says(error, &[&format!("/app/.vscode/mcp.json:3: {message}")]);
    }
    for text in ["", "[]", "{}"] {
        assert_says(import(text).unwrap_err(), &["mcp.json:1", "\"mcpServers\" or \"servers\""]);
    }
}

#[test]
fn a_server_that_lacks_a_value_is_left_out_with_a_warning() {
    let text = r#"{"servers": {
        "a": {"command": "a", "env": {"K": "${env:UNSET}"}},
        "b": {"url": "http://b", "headers": {"K": "${input:pass-word}"}},
        "c": {"command": "old"},
        "c": {"command": "new", "arg": []}}}"#;
    let Imported { specs, warnings } = import(text).unwrap();
    assert_eq!(specs.into_iter().map(|spec| spec.transport).collect::<Vec<_>>(), [stdio(&["new"], &[], Some("/app"))]);
    assert_says(&warnings[0], &[":2: servers.a.env.K", "UNSET is not set", "\"a\" is left out"]);
    assert_says(&warnings[1], &[":3: servers.b.headers.K", "variable PASS_WORD"]);
    assert_says(&warnings[2], &[":5: servers.c", "replaces"]);
    assert_says(&warnings[3], &[":5: servers.c.arg", "ignores"]);
}

#[test]
fn an_env_file_is_read_and_env_wins() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(".env"), "\u{feff}# keys\r\nexport A=\"a # b\"\r\nB = b # note\r\nC=old")
        .unwrap();
    let text = r#"{"servers": {"s": {"command": "a", "envFile": "${workspaceFolder}/.env", "env": {"C": "c"}}}}"#;
    let imported = import_mcp_servers(&folder.path().join("mcp.json"), text, &|_| None).unwrap();
    assert_eq!(
        imported.specs[0].transport,
        stdio(&["a"], &[("A", "a # b"), ("B", "b"), ("C", "c")], folder.path().to_str())
    );
}

#[test]
fn a_quoted_value_in_an_env_file_may_span_lines_and_hold_quotes() {
    let folder = tempfile::tempdir().unwrap();
    let file = "A=\"BEGIN\r\nab==\r\nEND\"\r\nB='b' # not 'c=d'\nC=\"{\"e\":\"#f\"}\"\nD= # none\nE=\"open";
    std::fs::write(folder.path().join(".env"), file).unwrap();
    let text = r#"{"servers": {"s": {"command": "a", "envFile": ".env"}}}"#;
    let imported = import_mcp_servers(&folder.path().join("mcp.json"), text, &|_| None).unwrap();
    let env = [("A", "BEGIN\nab==\nEND"), ("B", "b"), ("C", r##"{"e":"#f"}"##), ("D", ""), ("E", "\"open")];
    assert_eq!(imported.specs[0].transport, stdio(&["a"], &env, folder.path().to_str()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_gives_valid_plugins_or_a_line_in_it(at in 0..EDITOR_FILE.len(), cut in 0..9usize, junk in "[\"{}\\[\\]$:,\\\\é\n]{0,3}") {
        let (start, end) = (EDITOR_FILE.floor_char_boundary(at), EDITOR_FILE.floor_char_boundary(at + cut));
        let text = [&EDITOR_FILE[..start], &junk, &EDITOR_FILE[end..]].concat();
        match import(&text) {
            Ok(imported) => prop_assert!(imported.specs.iter().all(|spec| spec.validate().is_ok())),
            Err(error) => prop_assert!((1..=text.split('\n').count()).contains(&error.line)),
        }
    }

    #[test]
    fn quoted_words_come_back_unchanged(words in prop::collection::vec("[a '\"$中=#]{0,5}", 0..4)) {
        let words: Vec<_> = std::iter::once("node").chain(words.iter().map(String::as_str)).collect();
        prop_assert_eq!(Transport::parse(&shell_words::join(&words)), Ok(stdio(&words, &[], None)));
    }
}
