use std::ops::Deref;

use casement_protocol::*;
use casement_store::{Location, Store};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;

/// Text that a database could mangle: NUL, the character that escapes it, quotes, wildcards and wide characters.
pub const AWKWARD: &str = "a\0b\u{1}0\u{1}\0 '\"\\ %_! $1 ? é 写周报 😀\r\n";

/// An open store that nothing else uses.
pub struct Database {
    store: Store,
    pub location: Location,
    _folder: TempDir,
}

impl Database {
    pub async fn sqlite() -> Self {
        Self::open(None).await
    }

    pub async fn postgres() -> Self {
        Self::open(Some(casement_testkit::postgres::new_database())).await
    }

    async fn open(postgres_url: Option<String>) -> Self {
        let folder = TempDir::new().unwrap();
        let location = Location { data_dir: folder.path().join("data"), postgres_url };
        Self { store: Store::open(&location).await.unwrap(), location, _folder: folder }
    }

    /// Opens the same data as another process would.
    pub async fn reopen(&self) -> casement_store::Result<Store> {
        Store::open(&self.location).await
    }

    /// A connection that goes round the store, as someone with access to the database has.
    pub async fn connect(&self) -> AnyConnection {
        let file = || format!("sqlite://{}", self.location.data_dir.join("casement.db").display());
        AnyConnection::connect(&self.location.postgres_url.clone().unwrap_or_else(file)).await.unwrap()
    }

    pub async fn run(&self, statements: &str) {
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut self.connect().await).await.unwrap();
    }

    pub async fn count(&self, table: &str) -> i64 {
        let select = sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
        select.fetch_one(&mut self.connect().await).await.unwrap()
    }

    pub async fn new_conversation(&self, owner: &str) -> ConversationId {
        let id = ConversationId::generate();
        self.create_conversation(&id, &user(owner)).await.unwrap();
        id
    }

    /// Adds an assistant's record that is still being written.
    pub async fn new_record(&self, conversation: &ConversationId) -> Record {
        let record = Record::new(conversation.clone(), Role::Assistant, Status::Processing);
        self.add_records(conversation, &user("ada"), &[&record], "", "Title").await.unwrap();
        record
    }
}

impl Deref for Database {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

pub fn user(id: &str) -> User {
    User::new(None, id).unwrap()
}

pub fn text_message(record: &Record, r#type: MessageType, text: &str) -> Message {
    Message { contents: vec![Content::Text { text: text.into() }], ..record.new_message(r#type, Status::Success) }
}

/// A pending tool call that has a View, and the id of that View.
pub fn call_message(record: &Record) -> (Message, ThreadId) {
    let thread_id = ThreadId::generate();
    let (plugin_id, resource_uri) = (String::from("todo"), "ui://todo/list".into());
    let mcp_app =
        McpApp { thread_id: thread_id.clone(), plugin_id: plugin_id.clone(), resource_uri, tool_result: None };
    let (tool_name, arguments) = ("show".into(), AWKWARD.into());
    let message = Message {
        title: Some("Todos".into()),
        contents: vec![Content::McpApp { mcp_app }],
        tool_call: Some(ToolCall {
            plugin_id,
            tool_name,
            origin: Origin::Model,
            arguments,
            duration_ms: None,
            progress: None,
        }),
        ..record.new_message(MessageType::ToolCall, Status::Pending)
    };
    (message, thread_id)
}

/// Wire types are compared by what they would send.
pub fn wire(value: &impl serde::Serialize) -> serde_json::Value {
    serde_json::to_value(value).unwrap()
}

/// Waits for the clock to move on, for rows that are ordered by it.
pub async fn next_millisecond() -> i64 {
    let start = now_ms();
    while now_ms() == start {
        tokio::task::yield_now().await;
    }
    now_ms()
}
