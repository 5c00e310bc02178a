"""The catalog's tables. A change to STATEMENTS needs a new VERSION, a migration, and a home in tests/fixtures."""

from termbus_contracts import formats

VERSION = formats.CATALOG

STATEMENTS = f"""
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    workspace TEXT,
    group_name TEXT,
    status TEXT NOT NULL,
    ended_at REAL,
    words TEXT NOT NULL,
    run BLOB NOT NULL,
    wanted_worker TEXT,
    instance TEXT
);
CREATE INDEX live_runs ON runs (seq) WHERE ended_at IS NULL;
CREATE INDEX ended_runs ON runs (ended_at) WHERE ended_at IS NOT NULL;
CREATE TABLE orders (seq INTEGER PRIMARY KEY, body BLOB NOT NULL, env BLOB NOT NULL, secrets BLOB);
CREATE INDEX orders_by_env ON orders (env);
CREATE TABLE envs (digest BLOB PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE discards (uid TEXT PRIMARY KEY, worker TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE keys (key BLOB PRIMARY KEY, uid TEXT NOT NULL, run BLOB NOT NULL, at REAL NOT NULL);
CREATE INDEX keys_by_age ON keys (at);
CREATE TABLE workspaces (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
CREATE TABLE activity (seq INTEGER PRIMARY KEY, body BLOB NOT NULL);
PRAGMA user_version = {VERSION};
"""

ADDITIONS = (
    "CREATE TABLE IF NOT EXISTS names (name TEXT, seq INTEGER, PRIMARY KEY (name, seq)) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS steps (parent INTEGER, seq INTEGER, PRIMARY KEY (seq)) WITHOUT ROWID",
    "CREATE INDEX IF NOT EXISTS steps_by_parent ON steps (parent)",
    "CREATE TABLE IF NOT EXISTS group_overrides (name TEXT PRIMARY KEY, run_limit INTEGER, paused INTEGER)",
    "CREATE TABLE IF NOT EXISTS stacks (root BLOB PRIMARY KEY, settings BLOB NOT NULL, plans BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS processes (root BLOB, key BLOB, life BLOB NOT NULL, PRIMARY KEY (root, key))",
    "CREATE TABLE IF NOT EXISTS stack_runs (root TEXT, seq INTEGER, PRIMARY KEY (root, seq)) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS task_runs (task TEXT, seq INTEGER, PRIMARY KEY (task, seq)) WITHOUT ROWID",
)
"""Run at each start. An older termbus ignores these tables, so they need no new VERSION, and a user can go back.

It would not delete from them either, so those that lead to runs are only read together with `runs`.
"""
