-- The key behind pseudonyms and signed links. It is made once, with the store.
CREATE TABLE secret (
    key BLOB NOT NULL
);
INSERT INTO secret VALUES (randomblob(32));

-- What people saw, as JSON: a sentence with its context and scale, or the consent and instructions.
CREATE TABLE shown (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    data TEXT NOT NULL
);

-- One row from the moment of consent. Times are seconds since 1970, in UTC.
CREATE TABLE participants (
    id INTEGER PRIMARY KEY,
    rater TEXT NOT NULL,
    pseudonym TEXT NOT NULL,
    list TEXT NOT NULL,
    briefing INTEGER NOT NULL REFERENCES shown,
    prolific INTEGER NOT NULL,
    batch TEXT NOT NULL,
    started REAL NOT NULL,
    active REAL NOT NULL,
    finished REAL,
    UNIQUE (rater, pseudonym)
);

-- A participant's sentences in their order, fixed at consent.
CREATE TABLE trials (
    participant INTEGER NOT NULL REFERENCES participants,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('practice', 'control', 'item')),
    shown INTEGER NOT NULL REFERENCES shown,
    PRIMARY KEY (participant, position)
) WITHOUT ROWID;

-- `seconds` is the time to the first answer, by the browser's clock or else the server's.
CREATE TABLE answers (
    participant INTEGER NOT NULL,
    position INTEGER NOT NULL,
    value INTEGER NOT NULL,
    seconds REAL NOT NULL,
    clock TEXT NOT NULL CHECK (clock IN ('browser', 'server')),
    given REAL NOT NULL,
    PRIMARY KEY (participant, position),
    FOREIGN KEY (participant, position) REFERENCES trials
) WITHOUT ROWID;

-- The earlier values of answers that were changed.
CREATE TABLE replaced_answers (
    participant INTEGER NOT NULL,
    position INTEGER NOT NULL,
    value INTEGER NOT NULL,
    given REAL NOT NULL
);
CREATE TRIGGER keep_replaced_answer BEFORE UPDATE ON answers BEGIN
    INSERT INTO replaced_answers VALUES (old.participant, old.position, old.value, old.given);
END
