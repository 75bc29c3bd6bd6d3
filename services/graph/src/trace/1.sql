CREATE TABLE traces (
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    revision BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    -- A `stored::Stored` in postcard, as LZ4 after its length in four bytes.
    data BLOB NOT NULL,
    PRIMARY KEY (source, name)
);
