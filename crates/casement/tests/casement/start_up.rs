//! The command line and the configuration: what they say about mistakes, and what they keep to themselves.

use reqwest::Method;

use crate::support::*;

/// What `serve` says when it refuses to start.
async fn complaint(folder: &Folder, arguments: &[&str]) -> String {
    folder
        .try_serve(arguments)
        .await
        .err()
        .unwrap_or_else(|| panic!("it started with {}", folder.read("casement.toml")))
}

fn as_admin(server: &Server, action: &str, fields: Value) -> Action {
    let url = format!("{}/api/{action}", server.url);
    Action::send(request(Method::POST, url).bearer_auth(&server.admin_token).json(&fields))
}

async fn failed_plugin(server: &Server, id: &str) -> Value {
    let describe = async || as_admin(server, "DescribePlugin", json!({"PluginId": id})).await["Plugin"].take();
    eventually(async || Some(describe().await).filter(|plugin| plugin["Health"]["State"] == "failed")).await
}

#[tokio::test]
async fn a_mistake_names_its_file_line_and_key_and_shows_no_secret() {
    for (toml, place) in [
        ("\nlisen = '1'", "2: lisen"),
        ("public_url = 'chat.example'", "1: public_url"),
        ("allowed_origins = [\n'https://a.example',\n'*']", "3: allowed_origins[1]"),
        ("database = 'mysql://ada:${SECRET}@127.0.0.1/x'", "1: database"),
        ("[model]\nprovider = 'opneai'\nname = 'x'", "2: model.provider"),
        ("[model]\napi_key = '${UNSET}'", "2: model.api_key"),
        ("[model]\napi_key = hunter2-hunter2", "2: api_key"),
        ("[limits]\ntool_rounds = 'many'", "2: limits.tool_rounds"),
        ("[limits]\n\ntool_call_seconds = 0", "3: limits.tool_call_seconds"),
        ("[plugins.a]\ncommand = 'server --key ${SECRET}'", "2: plugins.a.command"),
        ("[plugins.a]\ncommand = []", "2: plugins.a.command"),
        ("[plugins.a]\nurl = 'ftp://ada:${SECRET}@127.0.0.1'", "2: plugins.a.url"),
        ("[plugins.a]\nheaders = 'Bearer ${SECRET}'", "2: plugins.a.headers"),
        ("[plugins.a.tools.b]\napproval = 'never'", "2: plugins.a.tools.b.approval"),
        ("\n[plugins.tood]\napproval = 'deny'", "2: plugins.tood"),
        ("encryption_key = '${SECRET}'", "1: encryption_key"),
        ("[sign_in]\nissuer = 'http://id.example'\nclient_id = 'a'", "2: sign_in.issuer"),
        ("[[credentials]]\nsecret_id = 'a:b'\nsecret_key = '${SECRET}'", "2: credentials[0].secret_id"),
        (&"[[credentials]]\nsecret_id = 'a'\nsecret_key = '${SECRET}'\n".repeat(2), "5: credentials[1].secret_id"),
    ] {
        let folder = Folder::with_config(toml);
        let said = complaint(&folder, &[]).await;
        assert!(said.contains(&format!("casement.toml:{place}: ")) && !said.contains(SECRET), "{said}");
        assert!(!folder.path("data").exists(), "{toml}");
    }
}

#[tokio::test]
async fn a_bad_command_line_says_what_to_give() {
    for (arguments, advice) in [
        (&["--config", "missing.toml"][..], "missing.toml"),
        (&["--mcp", "http://127.0.0.1/mcp?a=b"], "NAME=URL_OR_COMMAND"),
        (&["--mcp", "a=node 'server"], "--mcp a"),
        (&["--demo", "--mcp", "todo=true"], "defined twice"),
        (&["--mcp-config", "missing.json"], "missing.json"),
        (&["--model", "gpt-5"], "PROVIDER/NAME"),
        (&["--model", "openai/gpt-5"], "OPENAI_API_KEY"),
        (&["--model", "openai/x", "--model-url", "not a url"], "--model-url"),
    ] {
        assert_contains(&complaint(&Folder::new(), arguments).await, advice);
    }
    for (arguments, advice) in [
        (&["serve", "--listen", "99999"][..], "127.0.0.1:7340"),
        (&["token", "--user", " "], "user id"),
        (&["token", "--user", "ada", "--expires-in", "soon"], "12h"),
        (&["audit"], "no Casement data"),
        (&["revoke", "--user", "acem:ada"], "no tenant \"acem\""),
        (&["audit", "--kind", "calls"], "possible values: call, approval"),
        (&["templates", "list"], "no Casement data"),
    ] {
        assert_contains(&Folder::new().complaint(arguments).await, advice);
    }
}

#[tokio::test]
async fn what_is_taken_or_unreachable_is_named() {
    let folder = Folder::new();
    let server = folder.serve(&[]).await;
    let address = server.url.strip_prefix("http://").unwrap();
    let said = Folder::new().complaint(&["serve", "--listen", address]).await;
    assert!(said.contains(address) && said.contains("--listen"), "{said}");
    assert_contains(&complaint(&folder, &[]).await, "another Casement");

    let closed = closed_address();
    let said =
        complaint(&Folder::with_config(format!("database = 'postgres://ada:${{SECRET}}@{closed}/x'")), &[]).await;
    assert!(said.contains(&closed.to_string()) && !said.contains(SECRET), "{said}");

    let folder = Folder::new();
    folder.write("data", "a file");
    assert_contains(&complaint(&folder, &[]).await, folder.path("data").to_str().unwrap());
}

#[tokio::test]
async fn a_broken_plugin_or_no_model_stops_nothing_else_and_says_what_to_do() {
    let closed = closed_address();
    let folder = Folder::with_config(format!(
        "[plugins.missing]\ncommand = ['no-such-program', '--key', '${{SECRET}}']\n\
         [plugins.away]\nurl = 'http://{closed}/mcp?key=${{SECRET}}'\nheaders.Authorization = 'Bearer ${{SECRET}}'"
    ));
    let server = folder.serve(&[]).await;
    assert_eq!(request(Method::GET, format!("{}/readyz", server.url)).send().await.unwrap().status(), 200);
    for (id, cause) in [("missing", "no-such-program"), ("away", &closed.to_string())] {
        let plugin = failed_plugin(&server, id).await;
        assert_contains(text(&plugin["Health"]["Error"]), cause);
        folder.logged(cause).await;
        assert!(!format!("{plugin}{}", folder.log()).contains(SECRET), "{plugin}");
    }
    let chat = request(Method::POST, format!("{}/adp/v2/chat", server.url)).bearer_auth(&server.admin_token);
    let chat = chat.json(&with(question("Hi"), json!({"ConversationId": "c".repeat(32)})));
    assert_contains(text(&Events::open(chat).await.refusal().await["Message"]), "--model");
}

#[tokio::test]
async fn a_child_gets_none_of_our_secrets_and_does_not_outlive_us() {
    // The demo server ends when its input closes; `sleep` stands for a server that would then stay.
    let script = format!("env > env.txt; echo $$ > pid; {BINARY} demo todo --data-dir todos; exec sleep 600");
    let toml = format!(
        "[[credentials]]\nsecret_id = 'a'\nsecret_key = '${{SECRET}}'\n\
         [plugins.child]\ncommand = ['sh', '-c', '{script}']\nenv.GIVEN = 'yes'"
    );
    let mut app = TestApp::with_toml(toml).await;
    for crash in [false, true] {
        app.plugin_ready("child").await;
        let environment = app.folder.read("env.txt");
        assert!(environment.contains("GIVEN=yes") && environment.contains("PATH="), "{environment}");
        assert!(!environment.contains(SECRET) && !environment.contains("CASEMENT_"), "{environment}");

        let pid = app.folder.read("pid");
        let is_running = || {
            let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
            state.status.success() && !state.stdout.starts_with(b"Z")
        };
        assert!(is_running());
        if crash {
            app.crash_and_restart().await
        } else {
            app.restart().await
        }
        eventually(async || (!is_running()).then_some(())).await;
    }
}

#[tokio::test]
async fn a_configuration_saved_on_windows_means_the_same() {
    let toml = "\u{feff}# 配置\r\ndata_dir = '数据 1' \r\n";
    for bytes in [toml.as_bytes().to_vec(), toml.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let folder = Folder::new();
        folder.write("etc/casement.toml", bytes);
        let mut command = folder.command(&["token", "--user", "ada", "--config", "etc/casement.toml"]);
        let output = command.env_remove("CASEMENT_DATA_DIR").output().await.unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap().split_whitespace().count(), 1);
        assert!(folder.path("etc/数据 1/casement.db").exists());
    }
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let script = Folder::new().print(&["completions", "bash"]).await;
    for (typed, completed) in [
        ("casement doc", "doctor\n"),
        ("casement serve --mcp-", "--mcp-config\n"),
        ("casement audit --decision ref", "refused\n"),
    ] {
        let complete = format!(
            "{script}\nCOMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _casement casement ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[@]}}"
        );
        let folder = Folder::new();
        folder.write("complete.sh", complete);
        let output = std::process::Command::new("bash").arg(folder.path("complete.sh")).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), completed);
    }
}
