CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    home TEXT UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    scopes TEXT NOT NULL,
    operator BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT
);
CREATE UNIQUE INDEX live_token_names ON tokens (workspace, name) WHERE revoked_at IS NULL;

CREATE TABLE sources (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    location TEXT NOT NULL,
    watch BIGINT NOT NULL DEFAULT 0,
    revision BIGINT NOT NULL DEFAULT 0,
    -- Deltas reach back to this revision and no further.
    oldest_revision BIGINT NOT NULL DEFAULT 0,
    -- The extractors whose facts the revision has.
    extractors TEXT NOT NULL DEFAULT '',
    stale TEXT,
    published_at BIGINT,
    git_ref TEXT,
    git_commit TEXT,
    -- Added by the machine's own user, whose git settings and network it may use.
    trusted BIGINT NOT NULL DEFAULT 0,
    sealed_secrets BLOB,
    checked_at BIGINT,
    -- For a personal source: its subject, and the name of the team's source that it is a working copy of.
    owner TEXT,
    copy_of TEXT,
    UNIQUE (workspace, name)
);

-- A row belongs to the revisions from added_in up to, but not including, removed_in.
CREATE TABLE files (
    source TEXT NOT NULL REFERENCES sources ON DELETE CASCADE,
    path TEXT NOT NULL,
    added_in BIGINT NOT NULL,
    removed_in BIGINT,
    hash TEXT NOT NULL,
    size BIGINT NOT NULL,
    modified_at BIGINT NOT NULL,
    skipped TEXT,
    -- Tells without reading whether the file may have changed.
    stamp TEXT NOT NULL,
    PRIMARY KEY (source, path, added_in)
) WITHOUT ROWID;
CREATE INDEX files_by_addition ON files (source, added_in);
CREATE INDEX files_by_removal ON files (source, removed_in) WHERE removed_in IS NOT NULL;
CREATE INDEX files_by_hash ON files (hash) WHERE hash <> '';

-- Data is LZ4, after its length in four bytes.
CREATE TABLE contents (
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    hash TEXT NOT NULL,
    stored_at BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (workspace, hash)
);

CREATE TABLE facts (
    workspace TEXT NOT NULL,
    hash TEXT NOT NULL,
    extractor TEXT NOT NULL,
    problem TEXT,
    data BLOB NOT NULL,
    PRIMARY KEY (workspace, hash, extractor),
    FOREIGN KEY (workspace, hash) REFERENCES contents ON DELETE CASCADE
);

CREATE TABLE jobs (
    workspace TEXT NOT NULL,
    hash TEXT NOT NULL,
    extractor TEXT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace, hash, extractor),
    FOREIGN KEY (workspace, hash) REFERENCES contents ON DELETE CASCADE
);

CREATE TABLE removals (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    removed_at BIGINT NOT NULL
);

CREATE TABLE audit (
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    at BIGINT NOT NULL,
    subject TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    outcome TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (workspace, at);
