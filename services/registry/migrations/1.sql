CREATE TABLE mcp_servers (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT,
    -- An `Address` in JSON.
    address TEXT NOT NULL,
    auth_type TEXT NOT NULL,
    -- `Secrets` in JSON, sealed to the id and to the address's origin.
    secrets BLOB,
    status TEXT NOT NULL,
    -- Counts edits, so that a sync or a connection can tell that it is out of date.
    edition BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    tool_count BIGINT NOT NULL DEFAULT 0,
    last_checked_at BIGINT,
    last_synced_at BIGINT,
    last_error TEXT,
    -- In a row.
    failures BIGINT NOT NULL DEFAULT 0,
    -- Null: only a person starts the next sync.
    next_sync_at BIGINT,
    -- Changes that the search service has not been told of.
    unindexed BIGINT NOT NULL DEFAULT 0,
    UNIQUE (workspace, name)
);

CREATE TABLE mcp_tools (
    id TEXT PRIMARY KEY,
    server TEXT NOT NULL REFERENCES mcp_servers ON DELETE CASCADE,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    -- BLAKE3 of the definition with its keys sorted.
    hash TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (server, name)
);
