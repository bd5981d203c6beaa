-- Ids are those of the master data, with 0 for none. A `…time` is in milliseconds since 1970.

CREATE TABLE live (
    vehicle INTEGER PRIMARY KEY,
    company INTEGER NOT NULL,
    driver INTEGER NOT NULL,
    status TEXT NOT NULL,
    -- Of the newest fix, and of the device's last word.
    time INTEGER,
    heard_time INTEGER NOT NULL,
    lat REAL,
    lon REAL,
    speed_kmh REAL,
    heading INTEGER,
    odometer_m INTEGER,
    fuel_percent INTEGER,
    fuel_dl INTEGER
) STRICT;

CREATE TABLE violations (
    vehicle INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    zone INTEGER NOT NULL,
    driver INTEGER NOT NULL,
    company INTEGER NOT NULL,
    end_time INTEGER NOT NULL,
    lat REAL,
    lon REAL,
    peak REAL,
    threshold REAL,
    is_ongoing INTEGER NOT NULL,
    is_late INTEGER NOT NULL,
    is_withdrawn INTEGER NOT NULL,
    PRIMARY KEY (vehicle, start_time, kind, zone, driver)
) STRICT, WITHOUT ROWID;
CREATE INDEX violations_by_company ON violations (company, start_time, vehicle, kind, zone, driver);
CREATE INDEX violations_by_driver ON violations (driver, start_time)
    WHERE kind IN ('continuous_driving', 'daily_driving');

-- Stays in zones that are no danger.
CREATE TABLE visits (
    vehicle INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    zone INTEGER NOT NULL,
    driver INTEGER NOT NULL,
    end_time INTEGER NOT NULL,
    is_ongoing INTEGER NOT NULL,
    PRIMARY KEY (vehicle, start_time, zone, driver)
) STRICT, WITHOUT ROWID;

-- Trips and stops.
CREATE TABLE legs (
    vehicle INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    is_trip INTEGER NOT NULL,
    driver INTEGER NOT NULL,
    end_time INTEGER NOT NULL,
    from_lat REAL,
    from_lon REAL,
    to_lat REAL,
    to_lon REAL,
    distance_m REAL NOT NULL,
    top_kmh REAL NOT NULL,
    driving_rules TEXT NOT NULL,
    is_ongoing INTEGER NOT NULL,
    PRIMARY KEY (vehicle, start_time, is_trip)
) STRICT, WITHOUT ROWID;
CREATE INDEX trips_by_driver ON legs (driver, start_time) WHERE is_trip AND driver <> 0;

CREATE TABLE time_chart (
    vehicle INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    end_time INTEGER NOT NULL,
    activity TEXT NOT NULL,
    driver INTEGER NOT NULL,
    PRIMARY KEY (vehicle, start_time)
) STRICT, WITHOUT ROWID;

CREATE TABLE hours (
    company INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    vehicle INTEGER NOT NULL,
    driver INTEGER NOT NULL,
    fixes INTEGER NOT NULL,
    distance_m REAL NOT NULL,
    driving_ms INTEGER NOT NULL,
    idling_ms INTEGER NOT NULL,
    speeding_ms INTEGER NOT NULL,
    top_kmh REAL NOT NULL,
    fuel_ml INTEGER,
    speeding INTEGER NOT NULL,
    harsh_acceleration INTEGER NOT NULL,
    harsh_braking INTEGER NOT NULL,
    harsh_cornering INTEGER NOT NULL,
    idling INTEGER NOT NULL,
    over_rev INTEGER NOT NULL,
    danger_zone INTEGER NOT NULL,
    alarms INTEGER NOT NULL,
    PRIMARY KEY (company, start_time, vehicle, driver)
) STRICT, WITHOUT ROWID;

CREATE TABLE work_sheets (
    company INTEGER NOT NULL,
    date TEXT NOT NULL,
    vehicle INTEGER NOT NULL,
    driver INTEGER NOT NULL,
    fixes INTEGER NOT NULL,
    distance_m REAL NOT NULL,
    driving_ms INTEGER NOT NULL,
    idling_ms INTEGER NOT NULL,
    speeding_ms INTEGER NOT NULL,
    top_kmh REAL NOT NULL,
    fuel_ml INTEGER,
    speeding INTEGER NOT NULL,
    harsh_acceleration INTEGER NOT NULL,
    harsh_braking INTEGER NOT NULL,
    harsh_cornering INTEGER NOT NULL,
    idling INTEGER NOT NULL,
    over_rev INTEGER NOT NULL,
    danger_zone INTEGER NOT NULL,
    alarms INTEGER NOT NULL,
    start_time INTEGER,
    end_time INTEGER,
    from_lat REAL,
    from_lon REAL,
    to_lat REAL,
    to_lon REAL,
    break_ms INTEGER NOT NULL,
    first_odometer_m INTEGER,
    last_odometer_m INTEGER,
    -- JSON lists of milliseconds: for each 10 km/h, and for each 250 rpm.
    speed_histogram TEXT NOT NULL,
    rpm_histogram TEXT NOT NULL,
    PRIMARY KEY (company, date, vehicle, driver)
) STRICT, WITHOUT ROWID;

CREATE VIEW months AS
    SELECT company, substr(date, 1, 7) AS month, vehicle, driver,
        sum(fixes) AS fixes, sum(distance_m) AS distance_m, sum(driving_ms) AS driving_ms,
        sum(idling_ms) AS idling_ms, sum(speeding_ms) AS speeding_ms, max(top_kmh) AS top_kmh,
        sum(fuel_ml) AS fuel_ml, sum(speeding) AS speeding, sum(harsh_acceleration) AS harsh_acceleration,
        sum(harsh_braking) AS harsh_braking, sum(harsh_cornering) AS harsh_cornering, sum(idling) AS idling,
        sum(over_rev) AS over_rev, sum(danger_zone) AS danger_zone, sum(alarms) AS alarms
    FROM work_sheets GROUP BY company, month, vehicle, driver;

CREATE VIEW years AS
    SELECT company, substr(month, 1, 4) AS year, vehicle, driver,
        sum(fixes) AS fixes, sum(distance_m) AS distance_m, sum(driving_ms) AS driving_ms,
        sum(idling_ms) AS idling_ms, sum(speeding_ms) AS speeding_ms, max(top_kmh) AS top_kmh,
        sum(fuel_ml) AS fuel_ml, sum(speeding) AS speeding, sum(harsh_acceleration) AS harsh_acceleration,
        sum(harsh_braking) AS harsh_braking, sum(harsh_cornering) AS harsh_cornering, sum(idling) AS idling,
        sum(over_rev) AS over_rev, sum(danger_zone) AS danger_zone, sum(alarms) AS alarms
    FROM months GROUP BY company, year, vehicle, driver;

-- Every fix, once. This is the tachograph's data, and what late fixes are folded in with.
CREATE TABLE chunks (
    period INTEGER NOT NULL,
    vehicle INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    fixes BLOB NOT NULL,
    UNIQUE (vehicle, period, serial)
) STRICT;

-- One for each past period in which a vehicle has fixes.
CREATE TABLE checkpoints (
    vehicle INTEGER NOT NULL,
    period INTEGER NOT NULL,
    checkpoint BLOB NOT NULL,
    UNIQUE (vehicle, period)
) STRICT;

-- What is about to be worked out again: a vehicle's records (crew 0), or a crew's driving time.
CREATE TABLE pending (
    vehicle INTEGER NOT NULL,
    crew INTEGER NOT NULL,
    PRIMARY KEY (vehicle, crew)
) STRICT, WITHOUT ROWID;

-- A row says that all of an import has arrived.
CREATE TABLE imports (
    id INTEGER PRIMARY KEY,
    vehicle INTEGER NOT NULL
) STRICT;

-- The last of each kind for each device. The raw log has the message.
CREATE TABLE device_faults (
    device INTEGER NOT NULL,
    kind TEXT NOT NULL,
    time INTEGER NOT NULL,
    cause TEXT NOT NULL,
    PRIMARY KEY (device, kind)
) STRICT, WITHOUT ROWID;

-- The slot is a hash of the name, so that outsiders cannot make this grow without end.
CREATE TABLE unknown_devices (
    slot INTEGER PRIMARY KEY,
    device TEXT NOT NULL,
    address TEXT,
    time INTEGER NOT NULL
) STRICT;
