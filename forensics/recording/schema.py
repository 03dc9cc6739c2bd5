"""The tables of a recording. `docs/reference/formats.md` describes them."""

from forensics.evidence.observations import EventType, Source

APPLICATION_ID = 0x464F524E  # "FORN"
FIRST_FORMAT, FORMAT_VERSION = 1, 2

#: The values of `observations.timed`.
UNTIMED, TIMED, RECALLED = range(3)

# Stored as their positions, so these may only grow at the end.
SOURCES = (Source.WATCH, Source.LIST, Source.DUMP, Source.AUDIT)
TYPES = (
    EventType.ADDED,
    EventType.MODIFIED,
    EventType.DELETED,
    EventType.VANISHED,
    EventType.LEFT,
)
#: The stored types of a version that is `gone`.
GONE = tuple(map(TYPES.index, (EventType.DELETED, EventType.VANISHED)))

#: Finds the recent end of a long history. A file without it reads the same, only more slowly.
TIME_INDEX = (
    "CREATE INDEX IF NOT EXISTS observations_by_time ON observations (object, moment, substance)"
)

TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE clusters (
        name TEXT PRIMARY KEY, uid TEXT NOT NULL, contexts TEXT NOT NULL, server TEXT NOT NULL,
        destinations TEXT NOT NULL) WITHOUT ROWID""",
    """CREATE TABLE kinds (
        api_group TEXT, kind TEXT, plural TEXT NOT NULL, namespaced INTEGER NOT NULL,
        short_names TEXT NOT NULL, versions TEXT NOT NULL,
        PRIMARY KEY (api_group, kind)) WITHOUT ROWID""",
    "CREATE TABLE origins (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE objects (
        id INTEGER PRIMARY KEY AUTOINCREMENT, cluster TEXT NOT NULL, api_group TEXT NOT NULL,
        kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, uid TEXT NOT NULL,
        created INTEGER)""",
    "CREATE INDEX objects_by_name ON objects (kind, name, namespace)",
    """CREATE TABLE observations (
        id INTEGER PRIMARY KEY AUTOINCREMENT, object INTEGER NOT NULL,
        resource_version TEXT NOT NULL, variant INTEGER NOT NULL, generation INTEGER,
        type INTEGER NOT NULL, source INTEGER NOT NULL, origin INTEGER NOT NULL,
        timed INTEGER NOT NULL, moment INTEGER NOT NULL, managed INTEGER NOT NULL,
        substance INTEGER, base INTEGER, body BLOB NOT NULL,
        UNIQUE (object, resource_version, variant))""",
    """CREATE TABLE writes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, cluster TEXT NOT NULL, api_group TEXT NOT NULL,
        resource TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,
        audit_id TEXT NOT NULL, completed INTEGER NOT NULL, detail INTEGER NOT NULL,
        body BLOB NOT NULL, UNIQUE (resource, name, namespace, api_group, cluster, audit_id))""",
    """CREATE TABLE coverage (
        cluster TEXT, api_group TEXT, kind TEXT, namespace TEXT, access TEXT, start INTEGER,
        selector TEXT, end INTEGER NOT NULL, reason TEXT NOT NULL,
        PRIMARY KEY (cluster, api_group, kind, namespace, access, start, selector))
        WITHOUT ROWID""",
    """CREATE TABLE gaps (
        cluster TEXT, api_group TEXT, kind TEXT, namespace TEXT, start INTEGER,
        end INTEGER NOT NULL, reason TEXT NOT NULL,
        PRIMARY KEY (cluster, api_group, kind, namespace, start)) WITHOUT ROWID""",
    """CREATE TABLE links (
        target INTEGER, object INTEGER, PRIMARY KEY (target, object)) WITHOUT ROWID""",
    """CREATE TABLE tally (
        source INTEGER, timed INTEGER, managed INTEGER, count INTEGER NOT NULL,
        first INTEGER NOT NULL, last INTEGER NOT NULL,
        PRIMARY KEY (source, timed, managed)) WITHOUT ROWID""",
    """CREATE TABLE population (
        api_group TEXT, kind TEXT, count INTEGER NOT NULL,
        PRIMARY KEY (api_group, kind)) WITHOUT ROWID""",
    """CREATE TRIGGER tally_observation AFTER INSERT ON observations BEGIN
        INSERT INTO tally VALUES (new.source, new.timed, new.managed, 1, new.moment, new.moment)
        ON CONFLICT DO UPDATE SET count = count + 1, first = min(first, new.moment),
            last = max(last, new.moment); END""",
    """CREATE TRIGGER tally_object AFTER INSERT ON objects BEGIN
        INSERT INTO population VALUES (new.api_group, new.kind, 1)
        ON CONFLICT DO UPDATE SET count = count + 1; END""",
)

#: What format 2 adds.
PAST = (
    """CREATE TABLE horizons (
        cluster TEXT, api_group TEXT, kind TEXT, namespace TEXT, selector TEXT, until INTEGER,
        since INTEGER, whole_from INTEGER, first INTEGER, ended_by TEXT NOT NULL,
        versions INTEGER NOT NULL, cause TEXT NOT NULL,
        PRIMARY KEY (cluster, api_group, kind, namespace, selector, until)) WITHOUT ROWID""",
    """CREATE TABLE positions (
        cluster TEXT, api_group TEXT, kind TEXT, namespace TEXT, selector TEXT,
        resource_version TEXT NOT NULL, listed INTEGER NOT NULL,
        PRIMARY KEY (cluster, api_group, kind, namespace, selector)) WITHOUT ROWID""",
    f"CREATE INDEX observations_recalled ON observations (object) WHERE timed = {RECALLED}",
)
