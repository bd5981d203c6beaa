-- Each thing's id and name. Companies and devices have the company 0.
CREATE TABLE entities (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    company INTEGER NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (kind, company, name)
) STRICT;

-- Rows are only added, unless their company is removed. Of two with the same entity and start, the later counts.
CREATE TABLE revisions (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    entity INTEGER NOT NULL REFERENCES entities,
    from_time INTEGER NOT NULL,
    recorded_time INTEGER NOT NULL,
    -- JSON, or null for a removal
    body TEXT
) STRICT;
CREATE INDEX revisions_by_entity ON revisions (entity, serial);

CREATE VIEW vehicles AS SELECT id, company, name FROM entities WHERE kind = 'vehicle';
