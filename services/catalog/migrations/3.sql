-- Texts that were pasted into the pages. An id is a hash of the text.
CREATE TABLE pastes (
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id TEXT NOT NULL,
    stored_at BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (workspace, id)
);
