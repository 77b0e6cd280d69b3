//! A link to PostgreSQL that a test can cut.

use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinHandle,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinkState {
    Up,
    /// Connections are closed, as when the database restarts.
    Cut,
    /// Connections stay open and carry nothing, as when a network drops packets.
    Mute,
    /// Those that are open stay mute for good, and new ones work, as after a failover.
    Replaced,
}

pub struct DatabaseLink {
    /// For `database`.
    pub url: String,
    state: watch::Sender<LinkState>,
    accepting: JoinHandle<()>,
}

impl DatabaseLink {
    pub async fn to(database_url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut url = reqwest::Url::parse(database_url).unwrap();
        let port = url.port().unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let (state, states) = watch::channel(LinkState::Up);
        let accepting = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, port, states.clone()));
            }
        });
        Self { url: url.into(), state, accepting }
    }

    pub fn set(&self, state: LinkState) {
        self.state.send_replace(state);
    }
}

impl Drop for DatabaseLink {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn relay(mut client: TcpStream, port: u16, mut states: watch::Receiver<LinkState>) -> Option<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await.ok()?;
    client.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    let mut copying = std::pin::pin!(tokio::io::copy_bidirectional(&mut client, &mut server));
    let mut is_old = *states.borrow() != LinkState::Replaced;
    loop {
        let state = *states.borrow_and_update();
        is_old |= state != LinkState::Replaced;
        (state != LinkState::Cut).then_some(())?;
        tokio::select! {
            changed = states.changed() => changed.ok()?,
            _ = &mut copying, if state == LinkState::Up || !is_old => return None,
        }
    }
}
