-- What lets several writers commit violations at once.

-- postgres:
-- Serials must become visible in order. So a writer logs its changes as it commits, under a lock
-- that it keeps until they are visible. It takes no other lock after that one, which rules out a
-- deadlock. The keys are the bytes of "flee", and the number after the parts'.
CREATE OR REPLACE FUNCTION log_violation_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_advisory_xact_lock(1718379877, 4);
    INSERT INTO violation_changes (company, change, vehicle, start_time, kind, zone, driver)
    VALUES (
        new.company,
        CASE WHEN new.is_withdrawn THEN 'withdrawn' WHEN NOT old.is_withdrawn THEN 'ended' ELSE 'raised' END,
        new.vehicle, new.start_time, new.kind, new.zone, new.driver
    );
    RETURN NULL;
END $$;

DROP TRIGGER violation_found ON violations;
CREATE CONSTRAINT TRIGGER violation_found AFTER INSERT ON violations
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
WHEN (NOT new.is_withdrawn) EXECUTE FUNCTION log_violation_change();

DROP TRIGGER violation_changed ON violations;
CREATE CONSTRAINT TRIGGER violation_changed AFTER UPDATE ON violations
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
WHEN (new.is_withdrawn <> old.is_withdrawn OR new.is_ongoing < old.is_ongoing)
EXECUTE FUNCTION log_violation_change();
