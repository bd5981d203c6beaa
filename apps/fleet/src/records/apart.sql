-- What lets the records be in another database than the master data and the office.

-- A company's rows lie side by side. A vehicle keeps its company, so an update changes no index.
CREATE TABLE live_by_company (
    vehicle INTEGER NOT NULL UNIQUE,
    company INTEGER NOT NULL,
    driver INTEGER NOT NULL,
    status TEXT NOT NULL,
    time INTEGER,
    heard_time INTEGER NOT NULL,
    lat REAL,
    lon REAL,
    speed_kmh REAL,
    heading INTEGER,
    odometer_m INTEGER,
    fuel_percent INTEGER,
    fuel_dl INTEGER,
    transaction_id INTEGER NOT NULL,
    PRIMARY KEY (company, vehicle)
) STRICT, WITHOUT ROWID;
INSERT INTO live_by_company SELECT * FROM live;
DROP TABLE live;
ALTER TABLE live_by_company RENAME TO live;

-- With the key of the violation, as it was then.
CREATE TABLE acknowledgements (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    company INTEGER NOT NULL,
    vehicle INTEGER NOT NULL,
    kind TEXT NOT NULL,
    zone INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    driver INTEGER NOT NULL,
    time INTEGER NOT NULL,
    actor TEXT NOT NULL,
    note TEXT,
    UNIQUE (vehicle, kind, zone, start_time, driver)
) STRICT;
CREATE INDEX acknowledgements_by_company ON acknowledgements (company, serial);

-- postgres:
ALTER TABLE acknowledgements DROP CONSTRAINT acknowledgements_pkey;

-- A new version of a row fits into the page of the old, and so needs no index entry and no vacuum.
ALTER TABLE live SET (fillfactor = 40);

-- The company whose private database this is, if it is one.
CREATE TABLE owner (id BIGINT PRIMARY KEY);

-- As the sink would make it. It is read, and filled by a move, before any topology has run.
CREATE TABLE IF NOT EXISTS rainband_heads (
    target TEXT NOT NULL,
    sink TEXT NOT NULL,
    writer BIGINT NOT NULL,
    state BIGINT NOT NULL,
    transaction_id BIGINT NOT NULL,
    PRIMARY KEY (target, sink, writer)
);
