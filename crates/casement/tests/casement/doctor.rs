//! `casement doctor`. The browser tests also run it against nginx.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
};

use crate::support::*;

/// The exit code, and what was said with its padding taken out.
async fn doctor(folder: &Folder, flags: &[&str]) -> (i32, String) {
    let Output { status, stdout, stderr } = folder.run(&[&["doctor"], flags].concat()).await;
    assert!(!stdout.contains(SECRET) && stderr.is_empty(), "{stdout}{stderr}");
    let lines: Vec<_> = stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    (status.code().unwrap(), lines.join("\n"))
}

async fn assert_finds(folder: &Folder, flags: &[&str], code: i32, findings: &[&str]) {
    let (exit, said) = doctor(folder, flags).await;
    findings.iter().for_each(|finding| assert_contains(&said, finding));
    assert_eq!(exit, code, "{said}");
}

#[tokio::test]
async fn a_healthy_installation_passes_and_is_left_as_it_was() {
    let mut app = Setup { plugin_toml: "tools.ehco.approval = 'deny'", ..Default::default() }.start().await;
    let address = app.server.url.replace("http://", "");
    app.script([says("OK"), says("OK")]);
    let findings = [
        "casement.db opens with this key",
        "ok model openai/test answers",
        "warning plugin app It speaks MCP 2025-11-25, and lists 8 tools.\nThe configuration has a rule for \"ehco\"",
        "ok listen Casement is serving",
        "0 failed, 1 with a warning, 0 skipped",
    ];
    assert_finds(&app.folder, &["--listen", &address], 0, &findings).await;

    app.server.stop().await;
    let files = || {
        let paths = app.folder.path("data").read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect::<BTreeMap<_, _>>()
    };
    let before = files();
    assert_finds(&app.folder, &["--listen", "0"], 0, &["No server is running"]).await;
    assert!(files() == before && app.called().is_empty());

    let fresh = Folder::new();
    assert_finds(&fresh, &["--listen", "0", "--demo"], 0, &["set up on first use", "ok plugin todo"]).await;
    assert_eq!(fresh.path("").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn each_fault_is_named_with_its_remedy() {
    let (closed, taken) = (closed_address().port(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    std::thread::spawn(move || taken.incoming().take(2).for_each(drop));
    let folder = Folder::with_config(format!(
        "listen = '{port}'\ndatabase = 'postgres://ada:${{SECRET}}@127.0.0.1:{closed}/x'\n\
         public_url = 'https://chat.localhost:{closed}'\n\
         [model]\nprovider = 'openai'\nname = 'm'\napi_key = '${{SECRET}}'\nbase_url = 'http://127.0.0.1:{closed}'\n\
         [sign_in]\nissuer = 'http://127.0.0.1:{closed}'\nclient_id = 'c'\n\
         [plugins.dies]\ncommand = ['sh', '-c', 'echo no licence for $KEY >&2; exit 3']\nenv.KEY = '${{SECRET}}'\n\
         [plugins.far]\nurl = 'http://127.0.0.1:{closed}/mcp?key=${{SECRET}}'"
    ));
    let findings = [
        "FAILED database cannot connect to PostgreSQL",
        "FAILED model Cannot reach the model",
        "FAILED plugin dies",
        "| no licence for [redacted]",
        "FAILED plugin far",
        "is in use. Stop the program",
        "FAILED public_url https://chat.localhost",
        "FAILED sign_in",
        "7 failed",
    ];
    assert_finds(&folder, &[], 1, &findings).await;
    folder.write("casement.toml", "\nlissen = '1'");
    assert_finds(&folder, &[], 1, &["FAILED configuration casement.toml:2: lissen", "1 skipped"]).await;
}

#[tokio::test]
async fn a_wrong_key_or_a_newer_database_fails_on_either_database() {
    for toml in [String::new(), format!("database = '{}'", postgres::new_database())] {
        let (folder, flags) = (Folder::with_config(&toml), ["--listen", "0"]);
        for _ in 0..2 {
            assert_finds(&folder, &flags, 0, &["set up on first use"]).await;
        }
        folder.print(&["token", "--user", "ada"]).await;
        assert_finds(&folder, &flags, 0, &["opens with this key"]).await;
        folder.write("data/local.key", "another");
        assert_finds(&folder, &flags, 1, &["FAILED database this data was written with another key"]).await;
        if toml.is_empty() {
            folder.sql("UPDATE _sqlx_migrations SET version = 99").await;
            assert_finds(&folder, &flags, 1, &["newer Casement"]).await;
        }
    }
}

#[tokio::test]
async fn addresses_that_lead_to_another_casement_do_not_pass() {
    let (ours, theirs) = (Folder::with_config("sandbox_domain = 'apps.localhost'"), Folder::new());
    theirs.write("casement.toml", "sandbox_domain = 'apps.localhost'");
    let servers = [ours.serve(&[]).await, theirs.serve(&[]).await];
    let [own, other] = servers.each_ref().map(|server| server.url.rsplit(':').next().unwrap());
    for (port, code, finding) in
        [(own, 0, "*.apps.localhost reaches this Casement"), (other, 1, "leads to another server")]
    {
        ours.write(
            "casement.toml",
            format!("public_url = 'http://localhost:{port}'\nsandbox_domain = 'apps.localhost'"),
        );
        assert_finds(&ours, &["--listen", own], code, &[finding, &format!("{} failed", code * 2)]).await;
    }
}

/// The origin of a provider that has good and bad key sets, and metadata that names it as the issuer at `/id`.
fn provider() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let metadata = json!({
        "issuer": format!("{origin}/id"), "jwks_uri": format!("{origin}/good"),
        "authorization_endpoint": origin, "token_endpoint": origin,
    });
    let (x, y) = ("WA-_e24gCd6u6P3ZHqqSZ8AgZiozQMrcWZfugOQx4SA", "hic-OtqcPK_p7c5uyoNC0GHmiS0k4-oJpoVuzlwg3tE");
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let body = match head[0].split(' ').nth(1).unwrap() {
                "/good" => json!({"keys": [{"kty": "EC", "crv": "P-256", "x": x, "y": y}]}),
                "/huge/.well-known/openid-configuration" => json!("x".repeat(300_000)),
                "/empty" => json!({"keys": []}),
                "/shared" => json!({"keys": [{"kty": "oct", "k": y}]}),
                _ => metadata.clone(),
            };
            // The reader may hang up on a long one.
            let _ = write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}");
        }
    });
    origin
}

#[tokio::test]
async fn a_provider_passes_only_if_someone_could_sign_in_through_it() {
    let origin = provider();
    let issuer = |name| {
        format!("[[issuers]]\ntenant = '{name}'\nissuer = '{name}'\naudience = 'a'\njwks_url = '{origin}/{name}'\n")
    };
    let sign_in = |path| format!("[sign_in]\nissuer = '{origin}/{path}'\nclient_id = 'c'\n");
    let folder = Folder::with_config(sign_in("id") + &issuer("good"));
    assert_finds(&folder, &["--listen", "0"], 0, &["ok sign_in", "ok issuer good"]).await;

    folder.write("casement.toml", sign_in("other") + &["empty", "shared", "metadata"].map(issuer).concat());
    let findings = ["which is not `sign_in.issuer`", "no public key for signatures. Check `jwks_url`", "4 failed"];
    assert_finds(&folder, &["--listen", "0"], 1, &findings).await;

    folder.write("casement.toml", sign_in("huge"));
    assert_finds(&folder, &["--listen", "0"], 1, &["larger than 256 KiB"]).await;
}

#[tokio::test]
async fn the_cause_of_a_crash_is_shown_although_a_stack_trace_follows_it() {
    let folder = Folder::with_config("[plugins.app]\ncommand = ['node', 'missing.js']");
    assert_finds(&folder, &["--listen", "0"], 1, &["| Error: Cannot find module"]).await;
}
