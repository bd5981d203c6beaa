-- Retention has removed the vehicle's fixes up to and with this period. Its checkpoint stays, as the
-- earliest that a fold can start from.
CREATE TABLE pruned_fixes (
    vehicle INTEGER PRIMARY KEY,
    period INTEGER NOT NULL
) STRICT;

-- The start of the company's latest trip that retention has removed.
CREATE TABLE pruned_trips (
    company INTEGER PRIMARY KEY,
    start_time INTEGER NOT NULL
) STRICT;

-- The topology has forgotten these companies, so their rows can go for good.
CREATE TABLE forgotten (
    id INTEGER PRIMARY KEY
) STRICT;
