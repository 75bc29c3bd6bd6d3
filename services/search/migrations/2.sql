-- Which corpora have had each text, so that its vectors go with the last of them.
CREATE TABLE search_vector_uses (
    corpus TEXT NOT NULL,
    text_key BIGINT NOT NULL,
    workspace TEXT NOT NULL,
    PRIMARY KEY (corpus, text_key)
) WITHOUT ROWID;
CREATE INDEX search_vector_uses_by_text ON search_vector_uses (workspace, text_key);
