-- The last change of each kind that retention has removed. Whoever has not got so far has missed some.
CREATE TABLE dropped_changes (
    company INTEGER NOT NULL,
    kind TEXT NOT NULL,
    serial INTEGER NOT NULL,
    PRIMARY KEY (company, kind)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER change_dropped AFTER DELETE ON violation_changes
WHEN old.company NOT IN (SELECT id FROM forgotten) BEGIN
    INSERT INTO dropped_changes VALUES (old.company, old.kind, old.serial)
    ON CONFLICT DO UPDATE SET serial = max(serial, excluded.serial);
END;
