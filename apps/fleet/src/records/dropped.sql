-- The last change of each kind that retention has removed. Whoever has not got so far has missed some.
CREATE TABLE dropped_changes (
    company INTEGER NOT NULL,
    kind TEXT NOT NULL,
    serial INTEGER NOT NULL,
    PRIMARY KEY (company, kind)
) STRICT, WITHOUT ROWID;

-- sqlite:
CREATE TRIGGER change_dropped AFTER DELETE ON violation_changes
WHEN old.company NOT IN (SELECT id FROM forgotten) BEGIN
    INSERT INTO dropped_changes VALUES (old.company, old.kind, old.serial)
    ON CONFLICT DO UPDATE SET serial = max(serial, excluded.serial);
END;

-- postgres:
CREATE FUNCTION note_dropped_changes() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO dropped_changes
    SELECT company, kind, max(serial) FROM dropped WHERE company NOT IN (SELECT id FROM forgotten) GROUP BY company, kind
    ON CONFLICT (company, kind) DO UPDATE SET serial = greatest(dropped_changes.serial, excluded.serial);
    RETURN NULL;
END $$;

CREATE TRIGGER change_dropped AFTER DELETE ON violation_changes REFERENCING OLD TABLE AS dropped
FOR EACH STATEMENT EXECUTE FUNCTION note_dropped_changes();
