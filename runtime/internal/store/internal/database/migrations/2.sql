-- No event is rewritten, so a long log takes little longer than a short one.
-- A line that starts with POSTGRES or SQLITE is for that database alone.

-- Most events are packed into segments (package audit has the format), whose id and hash are those of their last
-- event. A chain's `tail` is the segment that is still being filled.
ALTER TABLE chains ADD COLUMN tail BYTES;
CREATE TABLE segments (id ROWID PRIMARY KEY, hash BYTES NOT NULL, data BYTES NOT NULL);

-- Events that are too large for a segment, and those of schema 1, keep a row each.
ALTER TABLE events RENAME TO single_events;
ALTER TABLE single_events ADD COLUMN skew BIGINT NOT NULL DEFAULT 0;

-- A gateway for schema 1 may still be running. These two statements stop it from recording, indexing and pruning.
CREATE TABLE events (
  id BIGINT, at BIGINT, body TEXT, hash BYTES, long_args TEXT,
  CONSTRAINT "the state has schema version 2 now: upgrade this mcpfw" CHECK (1 = 0)
);
ALTER TABLE digested RENAME TO indexed_to;
-- Its /health writes this kind of note after a failure, and must not take the outage to be over.
POSTGRES ALTER TABLE notes ADD CONSTRAINT "the state has schema version 2 now: upgrade this mcpfw" CHECK (kind <> 'probe') NOT VALID;
SQLITE CREATE TRIGGER no_probes BEFORE INSERT ON notes WHEN NEW.kind = 'probe'
SQLITE BEGIN SELECT RAISE(ABORT, 'the state has schema version 2 now: upgrade this mcpfw'); END;

-- The range of a block's request ids replaces their postings. It is NULL for a block that still has those.
ALTER TABLE blocks ADD COLUMN min_request TEXT ORDERED;
ALTER TABLE blocks ADD COLUMN max_request TEXT ORDERED;

-- A run's ordinary terms are in its own row, where they take a tenth of the room that they do in `run_terms`.
ALTER TABLE runs ADD COLUMN terms TEXT NOT NULL DEFAULT '';
DROP INDEX steps_by_time;

-- Whose run it was.
ALTER TABLE steps ADD COLUMN subject TEXT NOT NULL DEFAULT '';
ALTER TABLE streaks ADD COLUMN subject TEXT NOT NULL DEFAULT '';

-- The bytes that each block takes with its index and roll-ups, and when it was last added to.
CREATE TABLE sizes (block ROWID PRIMARY KEY, at BIGINT NOT NULL, bytes BIGINT NOT NULL);
INSERT INTO sizes SELECT block, last_at, 512 * 700 FROM blocks;

-- One row, once a gateway has run. Schema 1 does not say what its gateways were keeping, so all is kept.
CREATE TABLE retention (id ROWID PRIMARY KEY, age BIGINT NOT NULL, size BIGINT NOT NULL, chosen BOOLEAN NOT NULL);
INSERT INTO retention SELECT 1, 0, 0, FALSE FROM chains WHERE seq > 0 LIMIT 1;

-- One row: the readings of the state's clock. Until they are first saved, `aging` is the time of the last event.
CREATE TABLE clock (wall BIGINT NOT NULL, steady BIGINT NOT NULL, aging BIGINT NOT NULL);
INSERT INTO clock SELECT 0, 0, coalesce(max((SELECT at FROM single_events WHERE id = (chain << 40) + seq)), 0) FROM chains;

-- An approval's message in Slack. It is `due` while it must be posted or updated. `revision` counts the approval's changes.
CREATE TABLE slack_messages (
  approval TEXT PRIMARY KEY, backlog BIGINT NOT NULL, due BIGINT,
  revision BIGINT NOT NULL DEFAULT 0, failures BIGINT NOT NULL DEFAULT 0,
  workspace TEXT NOT NULL DEFAULT '', channel TEXT NOT NULL DEFAULT '', ts TEXT NOT NULL DEFAULT '',
  whole BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX slack_messages_due ON slack_messages (backlog, due) WHERE due IS NOT NULL;
-- One row: when a gateway may next send to Slack.
CREATE TABLE slack_turn (id ROWID PRIMARY KEY, free_at BIGINT NOT NULL);
INSERT INTO slack_turn VALUES (1, 0);

-- Sign-ins to servers. `id` is a hash of kind, owner and server. `key_id` names the key of `sealed`, which is not stored.
CREATE TABLE tokens (
  id BYTES PRIMARY KEY, kind TEXT NOT NULL, owner BYTES NOT NULL, server BYTES NOT NULL, label BYTES NOT NULL,
  expires BIGINT NOT NULL, revision TEXT NOT NULL, key_id TEXT NOT NULL, sealed BYTES NOT NULL
);
CREATE INDEX tokens_by_owner ON tokens (kind, owner);
CREATE INDEX tokens_by_expiry ON tokens (expires);
CREATE TABLE token_leases (id BYTES PRIMARY KEY, holder TEXT NOT NULL, expires BIGINT NOT NULL);

-- Trusted and sent values, as keyed hashes. The records that share a bound are a pool. `subject` is a keyed hash too.
CREATE TABLE trust_records (hash ROWID PRIMARY KEY, pool BIGINT NOT NULL, expires BIGINT NOT NULL);
CREATE INDEX trust_records_by_pool ON trust_records (pool, expires);
CREATE TABLE trust_pools (
  id ROWID PRIMARY KEY, subject BIGINT NOT NULL, owner TEXT NOT NULL, kind BIGINT NOT NULL, size BIGINT NOT NULL,
  first_expiry BIGINT NOT NULL
);
CREATE INDEX trust_pools_by_owner ON trust_pools (owner);
CREATE INDEX trust_pools_by_subject ON trust_pools (subject);
CREATE INDEX trust_pools_by_expiry ON trust_pools (first_expiry);

-- A page with room to spare is cleared of a chain's old tails as it is read, and need not wait for a vacuum.
POSTGRES ALTER TABLE chains SET (fillfactor = 10);

-- Pruned rows must make room for new ones soon, or the files would outgrow the bound on their size.
POSTGRES ALTER TABLE segments SET (autovacuum_vacuum_scale_factor = 0.02);
POSTGRES ALTER TABLE postings SET (autovacuum_vacuum_scale_factor = 0.05);
POSTGRES ALTER TABLE runs SET (autovacuum_vacuum_scale_factor = 0.05);
POSTGRES ALTER TABLE run_terms SET (autovacuum_vacuum_scale_factor = 0.05);
POSTGRES ALTER TABLE single_events SET (autovacuum_vacuum_scale_factor = 0.02, toast.autovacuum_vacuum_scale_factor = 0.02);
