//! A throwaway PostgreSQL cluster on loopback, shared by the tests of one process.

use std::{
    io::{BufRead, BufReader, Read},
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Keeps the cluster until its input closes, which happens however the tests end.
const KEEPER: &str = r#"
trap '"$1/pg_ctl" stop -D data -m immediate >/dev/null 2>&1; rm -rf "$PWD"' EXIT
settings="-p $2 -h 127.0.0.1 -k '' -c fsync=off -c max_connections=300 -c shared_buffers=16MB"
{ "$1/initdb" -D data -U casement -A trust -E UTF8 --no-locale --no-sync &&
  "$1/pg_ctl" start -D data -w -o "$settings"; } >log 2>&1 </dev/null || { cat log; exit 1; }
echo ready
cat >/dev/null
"#;

struct Cluster {
    programs: PathBuf,
    port: String,
    _keeper: Child,
}

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let advice = "these tests need PostgreSQL's server; on Debian, `apt-get install postgresql`";
    let found = Command::new("pg_config").arg("--bindir").output().expect(advice);
    let programs = PathBuf::from(String::from_utf8(found.stdout).unwrap().trim());
    assert!(programs.join("initdb").exists(), "{advice}");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let folder = tempfile::Builder::new().prefix("casement-postgres-").tempdir().unwrap().keep();

    let mut command = Command::new("sh");
    command.args(["-c", KEEPER, "keeper"]).arg(&programs).arg(&port).current_dir(&folder);
    // In a group of its own, Ctrl-C does not stop it before it has cleaned up.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    if folder.metadata().unwrap().uid() == 0 {
        chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    let mut keeper = command.spawn().unwrap();
    let (mut output, mut said) = (BufReader::new(keeper.stdout.take().unwrap()), String::new());
    output.read_line(&mut said).unwrap();
    if said != "ready\n" {
        output.read_to_string(&mut said).unwrap();
        panic!("PostgreSQL did not start:\n{said}");
    }
    Cluster { programs, port, _keeper: keeper }
});

/// The URL of a new, empty database.
pub fn new_database() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
    let Cluster { programs, port, .. } = &*CLUSTER;
    let arguments = ["-h", "127.0.0.1", "-p", port, "-U", "casement", &name];
    let created = Command::new(programs.join("createdb")).args(arguments).output().unwrap();
    assert!(created.status.success(), "{}", String::from_utf8_lossy(&created.stderr));
    format!("postgres://casement@127.0.0.1:{port}/{name}")
}
