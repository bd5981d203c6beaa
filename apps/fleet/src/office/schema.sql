-- A `company` is an id of the master data, or 0 for the operators. A `…time` is in milliseconds since 1970.
-- Tokens are stored only as SHA-256 hashes, and passwords as Argon2id hashes.

CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    company INTEGER NOT NULL,
    email TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    language TEXT NOT NULL,
    password_hash TEXT,
    seen_time INTEGER,
    CHECK ((company = 0) = (role = 'operator'))
) STRICT;
CREATE INDEX users_by_company ON users (company);

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    "user" INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    token_hash BLOB NOT NULL UNIQUE,
    start_time INTEGER NOT NULL,
    seen_time INTEGER NOT NULL,
    address TEXT NOT NULL,
    browser TEXT NOT NULL
) STRICT;
CREATE INDEX sessions_by_user ON sessions ("user");

CREATE TABLE keys (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    company INTEGER NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role <> 'operator'),
    token_hash BLOB NOT NULL UNIQUE,
    start_time INTEGER NOT NULL,
    seen_time INTEGER
) STRICT;

-- Each sets a password once. One without a user makes the first operator.
CREATE TABLE links (
    token_hash BLOB PRIMARY KEY,
    "user" INTEGER REFERENCES users ON DELETE CASCADE,
    end_time INTEGER NOT NULL,
    -- It is worth no more than whoever has made it for somebody else.
    maker INTEGER REFERENCES users ON DELETE CASCADE,
    maker_key INTEGER REFERENCES keys ON DELETE CASCADE
) STRICT;

-- Recent tries at a password, and requests for a link.
CREATE TABLE attempts (
    purpose TEXT NOT NULL,
    email TEXT NOT NULL,
    network TEXT NOT NULL,
    time INTEGER NOT NULL
) STRICT;
CREATE INDEX attempts_by_email ON attempts (email);
CREATE INDEX attempts_by_network ON attempts (network);
CREATE INDEX attempts_by_time ON attempts (time);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    company INTEGER NOT NULL,
    time INTEGER NOT NULL,
    actor TEXT NOT NULL,
    address TEXT NOT NULL,
    action TEXT NOT NULL,
    path TEXT NOT NULL,
    details TEXT,
    is_refused INTEGER NOT NULL
) STRICT;
CREATE INDEX audit_by_company ON audit (company);

-- Who is told of a company's violations. An `address` is a URL or a mail address.
CREATE TABLE subscribers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    company INTEGER NOT NULL,
    channel TEXT NOT NULL CHECK (channel IN ('webhook', 'mail')),
    address TEXT NOT NULL,
    kinds_json TEXT NOT NULL,
    language TEXT NOT NULL,
    -- It signs, so it cannot be a hash.
    secret TEXT,
    -- Serials of `violation_changes`: all up to the cursor is done, and a repeat ends where its first try did.
    cursor INTEGER NOT NULL,
    batch_end INTEGER NOT NULL DEFAULT 0,
    -- Nothing is sent before this.
    due_time INTEGER NOT NULL DEFAULT 0,
    is_slow INTEGER NOT NULL DEFAULT false,
    delivered_time INTEGER,
    -- In a row.
    failures INTEGER NOT NULL DEFAULT 0,
    failure_time INTEGER,
    failure_cause TEXT,
    -- When changes were last found to have been removed unsent.
    missed_time INTEGER
) STRICT;
CREATE INDEX subscribers_by_company ON subscribers (company, channel);
CREATE VIEW webhooks AS SELECT id, company FROM subscribers WHERE channel = 'webhook';
CREATE VIEW recipients AS SELECT id, company FROM subscribers WHERE channel = 'mail';

-- The violations that a recipient has lately been told of, as they were then.
CREATE TABLE mailed (
    company INTEGER NOT NULL,
    subscriber INTEGER NOT NULL REFERENCES subscribers ON DELETE CASCADE,
    vehicle INTEGER NOT NULL,
    kind TEXT NOT NULL,
    zone INTEGER NOT NULL,
    driver INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    end_time INTEGER NOT NULL
) STRICT;
CREATE INDEX mailed_by_violation ON mailed (subscriber, vehicle, kind, zone, end_time);
CREATE INDEX mailed_by_time ON mailed (end_time);

-- Recent test messages.
CREATE TABLE trials (
    company INTEGER NOT NULL,
    time INTEGER NOT NULL
) STRICT;
