"""The index's tables."""

#: Raise it whenever a table, a parser or the splitting of words changes.
VERSION = 21

# The column `branch` says where a memory lives that is not ours. By its tier, that is a path, a project or a branch.
SCHEMA = """
CREATE TABLE sources (id INTEGER PRIMARY KEY, key TEXT UNIQUE, stamp TEXT, warnings TEXT);
CREATE TABLE pages (id INTEGER PRIMARY KEY, source INTEGER, key TEXT, position INTEGER, is_sound INTEGER);
CREATE INDEX pages_by_source ON pages (source);
CREATE TABLE memories (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER, tier INTEGER, scope INTEGER, branch TEXT, concept INTEGER, title_key TEXT, is_pinned INTEGER,
    id TEXT, type TEXT, created TEXT, tags TEXT, title TEXT, rest TEXT, content TEXT
);
CREATE INDEX memories_by_page ON memories (page);
CREATE INDEX memories_by_id ON memories (id, tier, scope);
CREATE INDEX memories_by_concept ON memories (concept, tier, scope);
CREATE INDEX memories_by_title ON memories (title_key) WHERE title_key IS NOT NULL;
CREATE INDEX pinned_memories ON memories (is_pinned) WHERE is_pinned;
CREATE TABLE annotations (page INTEGER, tier INTEGER, id TEXT, fields TEXT);
CREATE INDEX annotations_by_page ON annotations (page);
CREATE INDEX annotations_by_id ON annotations (id);
CREATE TABLE edges (page INTEGER, tier INTEGER, owner TEXT, kind TEXT, target TEXT, why TEXT);
CREATE INDEX edges_by_page ON edges (page);
CREATE INDEX edges_by_target ON edges (target, kind);
CREATE TABLE pending (
    page INTEGER, tier INTEGER, branch TEXT, id TEXT, rival TEXT, role TEXT, number INTEGER, fields TEXT
);
CREATE INDEX pending_by_page ON pending (page);
CREATE INDEX pending_by_id ON pending (id);
CREATE INDEX pending_by_rival ON pending (rival) WHERE rival NOT NULL;
CREATE TABLE cited (memory INTEGER, path TEXT, PRIMARY KEY (path, memory)) WITHOUT ROWID;
CREATE INDEX cited_by_memory ON cited (memory);
CREATE INDEX cited_globs ON cited (path) WHERE path GLOB '*[*?]*';
CREATE VIRTUAL TABLE words USING fts5 (title, tags, body, tokenize="ascii tokenchars '+#.-'");
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, row)
"""

GLOBS = "SELECT DISTINCT path FROM cited INDEXED BY cited_globs WHERE path GLOB '*[*?]*'"
#: Gives `memory`, a rowid, and `path` for each citation of a path in the JSON list `:paths`.
CITING = "SELECT memory, path FROM cited WHERE path IN (SELECT value FROM json_each(:paths))"
