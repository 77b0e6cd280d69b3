//! The MCP fixture as a child process. `cargo test` builds no other package's programs, so the test binary plays it.

use std::path::PathBuf;

use casement_testkit::mcp;

use super::*;

impl Folder {
    /// The keys of a plugin that serves this folder's `spec`, and lists its requests in `log`.
    pub fn stdio_plugin(&self) -> String {
        let (program, test) = (std::env::current_exe().unwrap(), "support::stdio::this_binary_serves_the_fixture");
        format!("command = [{program:?}, '--exact', {test:?}, '--nocapture']\nenv.FIXTURE = {:?}", self.path(""))
    }
}

#[tokio::test]
async fn this_binary_serves_the_fixture() {
    if let Some(folder) = std::env::var_os("FIXTURE").map(PathBuf::from) {
        mcp::run(&folder.join("spec"), None, Some(&folder.join("log"))).await;
        std::process::exit(0);
    }
    let fixture = Folder::new();
    fixture.write("spec", plugin_spec(&[]).to_string());
    let toml = format!("[plugins.local]\n{}", fixture.stdio_plugin());
    Setup { toml, ..Setup::default() }.start().await.plugin_ready("local").await;
    assert!(!mcp::logged(&fixture.path("log"), "tools/list").is_empty());
}
