-- One row, which tells this master data from any other. A shared raw log serves only one.
CREATE TABLE installation (id TEXT NOT NULL) STRICT;
-- sqlite:
INSERT INTO installation VALUES (lower(hex(randomblob(16))));
-- postgres:
INSERT INTO installation VALUES (replace(gen_random_uuid()::text, '-', ''));
