-- Runs on SQLite and PostgreSQL, so every column is TEXT or BIGINT. Times are Unix milliseconds.

CREATE TABLE signing_keys (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- One row. It counts changes to signing keys and revocations, so that servers know when to read them again.
CREATE TABLE access_version (
    version BIGINT NOT NULL
);
INSERT INTO access_version VALUES (0);

-- A subject's tokens are refused if they were issued at or before `revoked_at`.
CREATE TABLE revocations (
    subject TEXT PRIMARY KEY,
    revoked_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE socket_tokens (
    hash TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    proof TEXT NOT NULL
);

-- Encrypted with a key that the database does not hold.
CREATE TABLE secrets (
    plugin_id TEXT NOT NULL,
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (plugin_id, owner, kind)
);

-- Locks between nodes.
CREATE TABLE leases (
    name TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    renewed_at BIGINT NOT NULL
);

CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    title TEXT NOT NULL,
    folded_title TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    reset_at BIGINT,
    reset_through TEXT,
    reset_seq BIGINT NOT NULL
);
CREATE INDEX conversations_by_owner ON conversations (owner, updated_at);

-- In records and messages, first_seq gives the order and last_seq tells a resuming client what changed.
CREATE TABLE records (
    id TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    first_seq BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    role TEXT NOT NULL,
    related_id TEXT,
    request_id TEXT NOT NULL,
    status TEXT NOT NULL,
    error_code TEXT,
    error_message TEXT,
    created_at BIGINT NOT NULL,
    -- The process that wrote it. Others close the record if that dies.
    node TEXT NOT NULL
);
CREATE INDEX records_in_order ON records (conversation_id, first_seq);
CREATE INDEX records_by_change ON records (conversation_id, last_seq);
CREATE INDEX records_running ON records (conversation_id) WHERE status = 'processing';

CREATE TABLE messages (
    id TEXT PRIMARY KEY,
    record_id TEXT NOT NULL REFERENCES records ON DELETE CASCADE,
    first_seq BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    type TEXT NOT NULL,
    status TEXT NOT NULL,
    title TEXT,
    model_call_id TEXT,
    plugin_id TEXT,
    tool_name TEXT,
    origin TEXT,
    duration_ms BIGINT,
    arguments TEXT,
    text TEXT
);
CREATE INDEX messages_in_order ON messages (record_id, first_seq);

-- Each tool result as the server sent it.
CREATE TABLE results (
    message_id TEXT PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    json TEXT NOT NULL
);

-- Each whole reply of the model, with the reasoning and signatures that providers want back.
CREATE TABLE replies (
    record_id TEXT NOT NULL REFERENCES records ON DELETE CASCADE,
    round BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (record_id, round)
);

CREATE TABLE views (
    thread_id TEXT PRIMARY KEY,
    message_id TEXT NOT NULL UNIQUE REFERENCES messages ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    resource_uri TEXT NOT NULL,
    admitted BIGINT NOT NULL,
    template_hash TEXT,
    context_at BIGINT,
    tool TEXT NOT NULL,
    context TEXT,
    state TEXT
);
CREATE INDEX views_by_context ON views (conversation_id, context_at);

CREATE TABLE template_bodies (
    hash TEXT PRIMARY KEY,
    html TEXT NOT NULL
);

CREATE TABLE templates (
    hash TEXT PRIMARY KEY,
    plugin_id TEXT NOT NULL,
    uri TEXT NOT NULL,
    body_hash TEXT NOT NULL REFERENCES template_bodies,
    bytes BIGINT NOT NULL,
    status TEXT NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    decided_at BIGINT,
    decided_by TEXT,
    ui TEXT NOT NULL,
    tools TEXT NOT NULL
);
CREATE INDEX templates_by_uri ON templates (plugin_id, uri, last_seen);

CREATE TABLE grants (
    owner TEXT NOT NULL,
    plugin_id TEXT NOT NULL,
    tool_name TEXT NOT NULL,
    definition_hash TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (owner, plugin_id, tool_name)
);

-- No foreign keys: the log outlives what it describes.
CREATE TABLE audit (
    seq BIGINT PRIMARY KEY,
    at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    origin TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    plugin_id TEXT NOT NULL,
    tool_name TEXT NOT NULL,
    template_hash TEXT NOT NULL,
    correlation_id TEXT NOT NULL,
    decision TEXT NOT NULL,
    outcome TEXT,
    duration_ms BIGINT,
    seal TEXT NOT NULL,
    detail TEXT NOT NULL,
    arguments TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_actor ON audit (actor, seq);
CREATE INDEX audit_by_correlation ON audit (correlation_id);
CREATE INDEX audit_by_conversation ON audit (conversation_id, seq);
CREATE INDEX audit_by_thread ON audit (thread_id, seq);
-- These leave out the usual value, so an ordinary call pays nothing for them.
CREATE INDEX audit_by_kind ON audit (kind, seq) WHERE kind <> 'call';
CREATE INDEX audit_by_decision ON audit (decision, seq) WHERE decision <> 'allowed';
CREATE INDEX audit_by_outcome ON audit (outcome, seq) WHERE outcome <> 'ok';

-- One row, which seals the range of rows that the log must hold.
CREATE TABLE audit_head (
    first_seq BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    tampered BIGINT NOT NULL,
    seal TEXT NOT NULL,
    singleton BIGINT NOT NULL DEFAULT 1 UNIQUE
);
