-- Times are nanoseconds since 1970. The dialect replaces BYTES, ROWID, CLUSTERED and ORDERED.

-- The audit log. An id is the chain's number, shifted left by 40 bits, plus the
-- event's sequence number. The table has no other index: searches use `postings`.
-- Recorded arguments are in the body unless they are long.
CREATE TABLE events (id ROWID PRIMARY KEY, at BIGINT NOT NULL, body TEXT NOT NULL, hash BYTES NOT NULL, long_args TEXT);
CREATE TABLE chains (chain ROWID PRIMARY KEY, seq BIGINT NOT NULL, head BYTES);
CREATE TABLE checkpoints (chain ROWID PRIMARY KEY, seq BIGINT NOT NULL, hash BYTES NOT NULL);

-- The index and analytics, derived in the background. `digested` says how far each chain is processed.
CREATE TABLE digested (chain ROWID PRIMARY KEY, seq BIGINT NOT NULL);
CREATE TABLE blocks (block ROWID PRIMARY KEY, first_at BIGINT NOT NULL, last_at BIGINT NOT NULL);
CREATE TABLE postings (
  term BIGINT NOT NULL, block BIGINT NOT NULL, bits BYTES NOT NULL,
  PRIMARY KEY (term, block)
) CLUSTERED;
CREATE INDEX postings_by_block ON postings (block);
CREATE TABLE runs (
  id ROWID PRIMARY KEY, grouped_by TEXT NOT NULL,
  first_at BIGINT NOT NULL, last_at BIGINT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX runs_by_time ON runs (grouped_by, last_at, id, first_at);
CREATE TABLE run_terms (term BIGINT NOT NULL, run BIGINT NOT NULL, PRIMARY KEY (term, run)) CLUSTERED;
CREATE INDEX run_terms_by_run ON run_terms (run);
CREATE TABLE tools (
  caller TEXT NOT NULL, tool TEXT NOT NULL, policy TEXT NOT NULL, gap BOOLEAN NOT NULL,
  first_at BIGINT NOT NULL, last_at BIGINT NOT NULL,
  allowed BIGINT NOT NULL, audited BIGINT NOT NULL, sanitized BIGINT NOT NULL, held BIGINT NOT NULL, denied BIGINT NOT NULL,
  PRIMARY KEY (caller, tool)
) CLUSTERED;
CREATE TABLE minutes (
  at ROWID PRIMARY KEY,
  allowed BIGINT NOT NULL, audited BIGINT NOT NULL, sanitized BIGINT NOT NULL, held BIGINT NOT NULL, denied BIGINT NOT NULL
);
CREATE TABLE hours (
  at BIGINT NOT NULL, caller TEXT NOT NULL, tool TEXT NOT NULL, calls BIGINT NOT NULL, cents DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (at, caller, tool)
) CLUSTERED;
CREATE TABLE shadows (
  policy TEXT NOT NULL, rule TEXT NOT NULL, would TEXT NOT NULL, tool TEXT NOT NULL, at BIGINT NOT NULL,
  calls BIGINT NOT NULL, last_at BIGINT NOT NULL,
  PRIMARY KEY (policy, rule, would, tool, at)
) CLUSTERED;
CREATE TABLE steps (
  caller TEXT NOT NULL, from_tool TEXT NOT NULL, tool TEXT NOT NULL, run TEXT NOT NULL,
  first_at BIGINT NOT NULL, last_at BIGINT NOT NULL,
  PRIMARY KEY (caller, from_tool, tool)
) CLUSTERED;
CREATE INDEX steps_by_time ON steps (first_at);
CREATE TABLE streaks (
  first_at BIGINT NOT NULL, caller TEXT NOT NULL, run TEXT NOT NULL, tool TEXT NOT NULL,
  calls BIGINT NOT NULL, refused BIGINT NOT NULL, last_at BIGINT NOT NULL,
  PRIMARY KEY (first_at, caller, run, tool)
) CLUSTERED;

-- Counters (`histories`) and their increments (`marks`). Running totals give a window's sum from two rows.
CREATE TABLE histories (
  key BYTES PRIMARY KEY, owner TEXT NOT NULL,
  at BIGINT NOT NULL, marks BIGINT NOT NULL, total TEXT NOT NULL, expires BIGINT NOT NULL
) CLUSTERED;
CREATE INDEX histories_by_owner ON histories (owner);
CREATE TABLE marks (
  key BYTES NOT NULL, at BIGINT NOT NULL, ordinal BIGINT NOT NULL,
  pos BIGINT NOT NULL, total_before TEXT NOT NULL, expires BIGINT NOT NULL,
  PRIMARY KEY (key, at, ordinal)
) CLUSTERED;
CREATE INDEX marks_by_expiry ON marks (expires);

CREATE TABLE approvals (
  id TEXT PRIMARY KEY, caller TEXT NOT NULL, call_key BYTES NOT NULL, held BOOLEAN NOT NULL, state TEXT NOT NULL,
  created BIGINT NOT NULL, expires BIGINT NOT NULL, size BIGINT NOT NULL,
  announce_at BIGINT, announced BIGINT NOT NULL DEFAULT 0, body TEXT NOT NULL, shown TEXT
);
CREATE INDEX approvals_by_call ON approvals (call_key, created);
CREATE INDEX approvals_by_state ON approvals (state, caller, expires, size);
CREATE INDEX approvals_to_announce ON approvals (announce_at) WHERE announce_at IS NOT NULL;

CREATE TABLE notes (
  owner TEXT NOT NULL, kind TEXT NOT NULL, key TEXT ORDERED NOT NULL, expires BIGINT NOT NULL, value BYTES NOT NULL,
  PRIMARY KEY (owner, kind, key)
);
CREATE INDEX notes_by_expiry ON notes (expires);

CREATE TABLE rates (caller TEXT PRIMARY KEY, full_at BIGINT NOT NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, value BYTES NOT NULL);
