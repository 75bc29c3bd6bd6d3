-- The revision that a source's stored links describe, and what made them.
CREATE TABLE link_states (
    source TEXT PRIMARY KEY,
    revision BIGINT NOT NULL,
    linker TEXT NOT NULL
);

CREATE TABLE links (
    source TEXT NOT NULL REFERENCES link_states ON DELETE CASCADE,
    path TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (source, path)
);

-- A remote caller's graph.json, as LZ4 after its length in four bytes.
CREATE TABLE named_graphs (
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    hash TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (workspace, name)
);
