-- Batches at a hosted service whose results are not all stored yet. id is null until the service
-- has confirmed the batch. keys is a JSON list of results.key.
CREATE TABLE batches (
    engine TEXT NOT NULL,
    file_id TEXT NOT NULL,
    id TEXT,
    keys TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (engine, file_id)
);
