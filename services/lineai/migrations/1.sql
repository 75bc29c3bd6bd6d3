CREATE TABLE lineai_hosts (
    workspace TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    workspace_name TEXT,
    -- The user name and password, sealed to the workspace and the URL.
    credentials BLOB NOT NULL,
    updated_at BIGINT NOT NULL
);
