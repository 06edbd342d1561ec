-- Columns named `sealed` hold encrypted JSON, and those named `body` plain JSON.
CREATE TABLE settings (name TEXT PRIMARY KEY, sealed BLOB NOT NULL);
CREATE TABLE users (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, role TEXT NOT NULL, password TEXT NOT NULL);
-- Sessions expire, and API tokens have a name.
CREATE TABLE credentials (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    hash TEXT NOT NULL UNIQUE,
    name TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER
);
CREATE TABLE connections (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, sealed BLOB NOT NULL);
CREATE TABLE metadata (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    connection INTEGER NOT NULL REFERENCES connections ON DELETE CASCADE,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (connection, name)
);
CREATE TABLE clusters (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, url TEXT NOT NULL);
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    -- What lists show, so that they need not open the job.
    body TEXT NOT NULL,
    sealed BLOB NOT NULL,
    -- Set while its schedule is on.
    next_run INTEGER,
    failures INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX due_tasks ON tasks (next_run) WHERE next_run IS NOT NULL;
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    state TEXT NOT NULL,
    verifies INTEGER NOT NULL,
    -- The same in each process that works on the run.
    submission TEXT NOT NULL,
    body TEXT NOT NULL,
    tables TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX runs_of_task ON runs (task, id);
CREATE INDEX open_runs ON runs (state) WHERE state IN ('queued', 'running');
CREATE TABLE log (id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, body TEXT NOT NULL);
CREATE INDEX log_of_run ON log (run, id);
