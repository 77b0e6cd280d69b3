//! An `mcpServers` file.
#![no_main]

#[path = "../../../crates/plugins/src/import/mod.rs"]
mod import;
#[path = "../../../crates/plugins/src/placeholders.rs"]
mod placeholders;
#[path = "../../../crates/plugins/src/spec.rs"]
mod spec;

/// An imported server has no settings of this kind.
mod identity {
    #[derive(Default)]
    pub struct Identity {}

    impl Identity {
        pub fn check(&self, _: &crate::spec::Transport) -> Result<(), (&'static str, &'static str)> {
            Ok(())
        }
    }
}

use import::{ImportError, Imported};

/// Made of characters that the input is not allowed, so that it can only come from the environment.
const SECRET: &str = "zzzz";

fn read(text: &str) -> Result<Imported, ImportError> {
    let env = |name: &str| match name {
        "HOME" => Some("/home/ada".into()),
        "KEY" => Some(SECRET.into()),
        _ => None,
    };
    import::import_mcp_servers("/project/.vscode/mcp.json".as_ref(), text, &env)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // `envFile` would open whatever path the fuzzer makes up.
    if ["file", "\\u00", "zz"].iter().any(|word| text.to_lowercase().contains(word)) {
        return;
    }
    let imported = match read(text) {
        Ok(imported) => imported,
        Err(error) => {
            assert!((1..=text.split('\n').count()).contains(&error.line), "{error}");
            assert!(!error.to_string().contains(SECRET), "{error}");
            return;
        }
    };
    assert!(!format!("{:?}", imported.warnings).contains(SECRET), "{:?}", imported.warnings);
    for (index, spec) in imported.specs.iter().enumerate() {
        assert_eq!(spec.validate(), Ok(()));
        assert!(spec.id == spec.id.trim() && imported.specs[..index].iter().all(|other| other.id != spec.id));
    }
    let saved_on_windows = format!("\u{feff}{}\r\n", text.replace("\r\n", "\n").replace('\n', "\r\n"));
    assert!(read(&saved_on_windows).unwrap().specs == imported.specs, "line ends change what is read");
});
