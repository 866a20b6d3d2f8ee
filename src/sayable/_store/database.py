"""Opening a store, and bringing an older one up to date.

The format's version is SQLite's ``user_version``: the number of the last migration applied.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from filelock import FileLock

from sayable._core.errors import InputError, StoppedError

STORE_NAME = "run.sqlite"

_APPLICATION_ID = int.from_bytes(b"SAYA")
_BUSY_SECONDS = 60
_OWNER_ONLY = 0o600


@contextmanager
def open_store(path: Path | None) -> Iterator[sqlite3.Connection]:
    """A connection in autocommit mode. Without a path the store is temporary."""
    try:
        with closing(connect(path)) as connection:
            yield connection
    except sqlite3.OperationalError as error:
        raise StoppedError(
            f"Cannot use {path or 'a temporary store'}: {error}. Finished work is kept. "
            "Check the free space and the permissions there, then run the same command."
        ) from None
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        raise InputError(
            f"{path} is damaged or is no sayable store ({error}). Restore it from a copy, "
            "or choose another folder."
        ) from None


def connect(path: Path | None) -> sqlite3.Connection:
    private = path if path and path.name == STORE_NAME else None
    if private:
        # SQLite gives its journals the mode of the file, and reports a file that cannot be made.
        with suppress(OSError):
            private.touch(_OWNER_ONLY, exist_ok=False)
    connection = sqlite3.connect(
        path or "", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        if path is None:
            _migrate(connection, path)
        else:
            # SQLite does not wait for its own lock when two connections switch to WAL at once.
            with FileLock(path.with_name(f".{path.name}.open")):
                _migrate(connection, path)
                connection.execute("PRAGMA journal_mode = WAL")
        if private:
            _make_private(private)
        # Survives a killed process. A power cut can lose the last results but never the file.
        connection.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        connection.close()
        raise
    return connection


def _make_private(path: Path) -> None:
    """A study's store holds the key to its participants' ids, and what they said of themselves."""
    for suffix in ("", "-wal", "-shm", "-journal"):
        # Some file systems have no modes, and only its owner may change a file's.
        with suppress(OSError):
            Path(f"{path.resolve()}{suffix}").chmod(_OWNER_ONLY)


def store_folder(connection: sqlite3.Connection) -> Path | None:
    """None for a temporary store."""
    file = connection.execute("PRAGMA database_list").fetchone()[2]
    return Path(file).parent if file else None


def is_temporary(connection: sqlite3.Connection) -> bool:
    return store_folder(connection) is None


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _migrations() -> list[tuple[int, str]]:
    scripts = (files("sayable._store") / "migrations").iterdir()
    return sorted(
        (int(s.name[:3]), s.read_text("utf-8")) for s in scripts if s.name.endswith(".sql")
    )


def _migrate(connection: sqlite3.Connection, path: Path | None) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    (tables,) = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
    if tables and application != _APPLICATION_ID:
        raise InputError(f"{path} is another program's database. Choose another folder.")
    migrations = _migrations()
    latest = migrations[-1][0]
    if version > latest:
        raise InputError(f"{path} was written by a newer sayable. Upgrade sayable to open it.")
    # One transaction, since each waits for the disk several times.
    if scripts := ";\n".join(script for number, script in migrations if number > version):
        connection.executescript(
            f"BEGIN IMMEDIATE; {scripts}; PRAGMA application_id = {_APPLICATION_ID}; "
            f"PRAGMA user_version = {latest}; COMMIT;"
        )
