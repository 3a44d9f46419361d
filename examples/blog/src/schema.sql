CREATE TABLE IF NOT EXISTS users (
    name TEXT PRIMARY KEY,
    password_hash TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS posts (
    id INTEGER PRIMARY KEY,
    author TEXT NOT NULL REFERENCES users,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    views INTEGER NOT NULL DEFAULT 0
);

-- The batches of views that have been added to posts.
CREATE TABLE IF NOT EXISTS batches (
    id TEXT PRIMARY KEY,
    stored_at INTEGER NOT NULL DEFAULT (unixepoch())
);
CREATE INDEX IF NOT EXISTS batches_by_age ON batches (stored_at);

CREATE TABLE IF NOT EXISTS digest (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    posts INTEGER NOT NULL,
    views INTEGER NOT NULL,
    made_by TEXT NOT NULL,
    fence INTEGER NOT NULL
);
