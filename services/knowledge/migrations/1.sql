-- Each record is a JSON document; `records.rs` has one type for each kind.
CREATE TABLE knowledge_records (
    workspace TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    -- Its order within its kind: a decision's or event's number, or else a time.
    position BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (workspace, kind, id)
);
CREATE INDEX knowledge_records_in_order ON knowledge_records (workspace, kind, position);
