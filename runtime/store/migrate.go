package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"
)

//go:embed migrations/1.sql
var firstMigration string

// migrations take the schema from version i to i+1. One that was released never changes.
var migrations = []string{firstMigration}

const migrationPatience = 10 * time.Minute

// migrate brings the schema up to date in one transaction. Of processes that start together, one does the work.
func (s *Store) migrate(ctx context.Context, steps []string, mustExist bool) error {
	var version int
	if err := s.read(ctx, func(c *session) { version = s.schemaVersion(c) }); err != nil {
		return err
	}
	if version == 0 && mustExist {
		return errors.New("the database holds none: give the --state of `mcpfw serve`, which makes it")
	}
	if version < len(steps) {
		ctx, cancel := context.WithTimeout(ctx, migrationPatience)
		defer cancel()
		conn, err := s.writers.Conn(ctx)
		if err != nil {
			return s.failed(err)
		}
		c := &session{ctx: ctx, conn: conn, patience: migrationPatience}
		defer c.release()
		s.dialect.begin(c)
		s.lock(c, []Lock{lockOf("schema")})
		for version = s.schemaVersion(c); version < len(steps) && c.err == nil; version++ {
			c.once(s.dialect.types.Replace(steps[version]))
			if version == 0 {
				s.seed(c)
			}
			c.exec(`UPDATE schema_version SET version = $1`, version+1)
		}
		if s.dialect.commit(c, true); c.err != nil {
			return fmt.Errorf("write its schema: %w", c.err)
		}
	}
	if version > len(steps) {
		return fmt.Errorf("it has schema version %d, and this mcpfw knows versions up to %d: upgrade mcpfw, or restore a backup", version, len(steps))
	}
	return nil
}

func (s *Store) schemaVersion(c *session) (version int) {
	var exists bool
	if c.query(s.dialect.hasSchema).one(&exists); exists {
		c.query(`SELECT version FROM schema_version`).one(&version)
	}
	return version
}

func (s *Store) seed(c *session) {
	c.once(s.dialect.setup)
	c.once(`CREATE TABLE schema_version (version BIGINT NOT NULL); INSERT INTO schema_version VALUES (0)`)
	for chain := 1; chain <= chainCount; chain++ {
		c.exec(`INSERT INTO chains (chain, seq) VALUES ($1, 0)`, chain)
	}
}
