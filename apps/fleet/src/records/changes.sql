-- What lets other processes follow the records as they change.

-- The topology's transaction that last wrote the row.
ALTER TABLE live ADD COLUMN transaction_id INTEGER NOT NULL DEFAULT 0;

-- A change is `raised`, `ended` or `withdrawn`. Serials become visible in order.
CREATE TABLE violation_changes (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    company INTEGER NOT NULL,
    -- sqlite:
    time INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER)),
    -- postgres:
    time BIGINT NOT NULL DEFAULT floor(extract(epoch FROM clock_timestamp()) * 1000),
    -- both:
    change TEXT NOT NULL,
    vehicle INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    zone INTEGER NOT NULL,
    driver INTEGER NOT NULL
) STRICT;
CREATE INDEX violation_changes_by_company ON violation_changes (company, serial);

-- sqlite:
CREATE TRIGGER violation_found AFTER INSERT ON violations WHEN NOT new.is_withdrawn BEGIN
    INSERT INTO violation_changes (company, change, vehicle, start_time, kind, zone, driver)
    VALUES (new.company, 'raised', new.vehicle, new.start_time, new.kind, new.zone, new.driver);
END;

CREATE TRIGGER violation_changed AFTER UPDATE ON violations
WHEN new.is_withdrawn <> old.is_withdrawn OR new.is_ongoing < old.is_ongoing BEGIN
    INSERT INTO violation_changes (company, change, vehicle, start_time, kind, zone, driver)
    VALUES (
        new.company,
        CASE WHEN new.is_withdrawn THEN 'withdrawn' WHEN old.is_withdrawn THEN 'raised' ELSE 'ended' END,
        new.vehicle, new.start_time, new.kind, new.zone, new.driver
    );
END;

-- postgres:
-- With a plain index on the serial, the planner would walk all companies' changes to find a quiet one's.
ALTER TABLE violation_changes DROP CONSTRAINT violation_changes_pkey;
CREATE INDEX violation_changes_in_order ON violation_changes ((+serial));

CREATE FUNCTION log_violation_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO violation_changes (company, change, vehicle, start_time, kind, zone, driver)
    VALUES (
        new.company,
        CASE WHEN new.is_withdrawn THEN 'withdrawn' WHEN NOT old.is_withdrawn THEN 'ended' ELSE 'raised' END,
        new.vehicle, new.start_time, new.kind, new.zone, new.driver
    );
    RETURN NULL;
END $$;

CREATE TRIGGER violation_found AFTER INSERT ON violations FOR EACH ROW
WHEN (NOT new.is_withdrawn) EXECUTE FUNCTION log_violation_change();

CREATE TRIGGER violation_changed AFTER UPDATE ON violations FOR EACH ROW
WHEN (new.is_withdrawn <> old.is_withdrawn OR new.is_ongoing < old.is_ongoing)
EXECUTE FUNCTION log_violation_change();

-- both:
-- These can be warnings long after their starts.
CREATE INDEX long_violations ON violations (company, end_time) WHERE end_time - start_time > 3600000;

-- Scores count these, and the work sheets do not.
CREATE INDEX driving_time_by_company ON violations (company, start_time)
    WHERE kind IN ('continuous_driving', 'daily_driving');
