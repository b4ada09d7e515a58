"""The tables of a run folder, and how an older format is brought up to date."""

import sqlite3

APPLICATION_ID = 0x436F6D69

# Step k turns format k into format k + 1. A released step is never edited: add another.
_STEPS = (
    """
    CREATE TABLE runs (
        part TEXT PRIMARY KEY, settings TEXT NOT NULL, versions TEXT NOT NULL, started REAL NOT NULL
    );
    CREATE TABLE players (
        name TEXT PRIMARY KEY, kind TEXT NOT NULL, identity TEXT NOT NULL, settings TEXT NOT NULL
    );
    CREATE TABLE matches (
        id TEXT PRIMARY KEY, game TEXT NOT NULL, version INTEGER NOT NULL,
        scenario INTEGER NOT NULL, size INTEGER NOT NULL, seed INTEGER,
        source TEXT, finished REAL, seconds REAL, record BLOB NOT NULL
    );
    CREATE TABLE episodes (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, task TEXT NOT NULL, rules TEXT NOT NULL,
        version INTEGER NOT NULL, seed INTEGER NOT NULL, score REAL NOT NULL,
        completed INTEGER NOT NULL, finished REAL, seconds REAL, record BLOB NOT NULL
    );
    CREATE TABLE calls (
        job TEXT NOT NULL, attempt INTEGER NOT NULL, seat INTEGER NOT NULL,
        number INTEGER NOT NULL, agent TEXT NOT NULL, text TEXT NOT NULL, reasoning TEXT NOT NULL,
        truncated INTEGER NOT NULL, input_tokens INTEGER, cached_tokens INTEGER,
        output_tokens INTEGER, cost REAL, settings TEXT NOT NULL,
        listed INTEGER NOT NULL DEFAULT 0, model TEXT, most_input INTEGER, most_output INTEGER,
        reserved REAL,
        PRIMARY KEY (job, attempt, seat, number)
    );
    CREATE TABLE unanswered (
        id INTEGER PRIMARY KEY, job TEXT NOT NULL, agent TEXT NOT NULL, sent REAL NOT NULL,
        reserved REAL, reason TEXT, billed INTEGER NOT NULL DEFAULT 1, input_tokens INTEGER,
        cached_tokens INTEGER, output_tokens INTEGER, cost REAL,
        listed INTEGER NOT NULL DEFAULT 0, model TEXT, most_input INTEGER, most_output INTEGER
    );
    CREATE TABLE outages (
        job TEXT NOT NULL, agent TEXT NOT NULL, reason TEXT NOT NULL, happened REAL NOT NULL
    );
    """,
    """
    ALTER TABLE calls ADD COLUMN digest TEXT;
    CREATE TABLE sittings (agent TEXT PRIMARY KEY, matches INTEGER NOT NULL);
    CREATE TABLE imports (id TEXT PRIMARY KEY, file TEXT NOT NULL);
    CREATE TABLE settled_jobs (job TEXT PRIMARY KEY);
    """,
    """
    ALTER TABLE calls ADD COLUMN reasoning_items TEXT;
    CREATE TABLE replies (
        job TEXT NOT NULL, seat INTEGER NOT NULL, number INTEGER NOT NULL, reply TEXT NOT NULL,
        PRIMARY KEY (job, seat, number)
    ) WITHOUT ROWID;
    CREATE TABLE cards (agent TEXT PRIMARY KEY, digest TEXT NOT NULL);
    ALTER TABLE runs ADD COLUMN planned INTEGER;
    ALTER TABLE calls ADD COLUMN kind TEXT;
    ALTER TABLE calls ADD COLUMN round INTEGER;
    ALTER TABLE calls ADD COLUMN turn INTEGER;
    ALTER TABLE calls ADD COLUMN seconds REAL;
    ALTER TABLE calls ADD COLUMN error TEXT;
    ALTER TABLE calls ADD COLUMN outline TEXT;
    ALTER TABLE calls ADD COLUMN prompt TEXT;
    CREATE INDEX refused ON calls (agent) WHERE error IS NOT NULL;
    CREATE TABLE unfinished (job TEXT PRIMARY KEY, kind TEXT NOT NULL, record BLOB NOT NULL);
    CREATE TABLE batches (
        part TEXT NOT NULL, number INTEGER NOT NULL, settling INTEGER NOT NULL,
        players TEXT NOT NULL, plan TEXT NOT NULL, PRIMARY KEY (part, number)
    );
    CREATE TABLE weights (agents TEXT PRIMARY KEY, weight REAL NOT NULL);
    CREATE TABLE branches (
        id TEXT PRIMARY KEY, match TEXT NOT NULL, round INTEGER NOT NULL, record BLOB NOT NULL
    );
    """,
)
FORMAT_VERSION = len(_STEPS)


def migrate(db: sqlite3.Connection, found: int) -> None:
    """Each step is one transaction, so an interrupted upgrade leaves the older format whole."""
    for version, step in enumerate(_STEPS[found:], found + 1):
        db.executescript(
            f"BEGIN; {step} PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {version}; COMMIT;"
        )
