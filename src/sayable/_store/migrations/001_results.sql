-- What models gave. The key is a hash of all that can change the result.
CREATE TABLE results (
    key TEXT PRIMARY KEY,
    engine TEXT NOT NULL,
    status TEXT NOT NULL,
    data TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now'))
);

-- The settings behind results.engine, as JSON.
CREATE TABLE engines (
    engine TEXT PRIMARY KEY,
    identity TEXT NOT NULL
);

-- What a run looked up once and keeps to, such as the commit of a Hub model, as JSON.
CREATE TABLE facts (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
