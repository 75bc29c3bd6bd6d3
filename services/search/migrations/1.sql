-- By the hash of the text, so that no text is embedded twice. A text that the provider refused has an empty vector.
CREATE TABLE search_vectors (
    workspace TEXT NOT NULL,
    model TEXT NOT NULL,
    text_key BIGINT NOT NULL,
    used_at BIGINT NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (workspace, model, text_key)
) WITHOUT ROWID;
CREATE INDEX search_vectors_by_use ON search_vectors (workspace, used_at);

CREATE TABLE search_collections (
    workspace TEXT NOT NULL,
    collection TEXT NOT NULL,
    revision BIGINT NOT NULL,
    PRIMARY KEY (workspace, collection)
);

CREATE TABLE search_items (
    workspace TEXT NOT NULL,
    collection TEXT NOT NULL,
    id TEXT NOT NULL,
    item_group TEXT NOT NULL,
    hash TEXT NOT NULL,
    item BLOB NOT NULL,
    PRIMARY KEY (workspace, collection, id)
);
CREATE INDEX search_items_by_group ON search_items (workspace, collection, item_group);

-- Which corpora have had each text, so that its vectors go with the last of them.
CREATE TABLE search_vector_uses (
    corpus TEXT NOT NULL,
    text_key BIGINT NOT NULL,
    workspace TEXT NOT NULL,
    PRIMARY KEY (corpus, text_key)
) WITHOUT ROWID;
CREATE INDEX search_vector_uses_by_text ON search_vector_uses (workspace, text_key);
