package database

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"
)

//go:embed migrations/1.sql
var firstMigration string

//go:embed migrations/2.sql
var secondMigration string

// migrations[i] takes the schema from version i to i+1. The statements of a released migration never change.
var migrations = []string{firstMigration, secondMigration}

const migrationTimeout = 10 * time.Minute

// ChainCount is the number of hash chains in the audit log. The first migration creates them.
const ChainCount = 64

// migrate brings the schema up to date in one transaction. If several processes start together, one does the work.
func (db *DB) migrate(ctx context.Context, steps []string, mustExist bool) error {
	version, err := Get(ctx, db, db.schemaVersion)
	if err != nil {
		return err
	}
	if version == 0 && db.files != nil && db.files.marker.id != "" {
		return lost("%s has no tables: it was replaced, or its -wal file was cut or deleted", db.files.path)
	}
	if version == 0 && mustExist {
		return errors.New("the database holds none: give the --state of `mcpfw serve`, which makes it")
	}
	if version < len(steps) {
		ctx, cancel := context.WithTimeout(ctx, migrationTimeout)
		defer cancel()
		c := db.pool.connect(ctx, writing)
		c.lockTimeout = migrationTimeout
		defer c.release()
		db.Dialect.begin(db, c)
		db.lock(c, []Lock{LockOf("schema")})
		version = db.schemaVersion(c)
		isNew := version == 0
		for ; version < len(steps) && c.err == nil; version++ {
			c.execScript(db.Dialect.types.Replace(steps[version]))
			if version == 0 {
				db.seed(c)
			}
			c.Exec(`UPDATE schema_version SET version = $1`, version+1)
		}
		c.Exec(`COMMIT`)
		if c.err != nil {
			return fmt.Errorf("write its schema: %w", c.err)
		}
		if isNew {
			db.Log.Info("created a new state: the audit log is empty, and every limit starts from zero")
		}
	}
	if version > len(steps) {
		return fmt.Errorf("it has schema version %d, and this mcpfw knows versions up to %d: "+
			"upgrade mcpfw, or restore a backup", version, len(steps))
	}
	return nil
}

func (db *DB) schemaVersion(c *Conn) (version int) {
	if c.Query(db.Dialect.hasSchema).One(new(int)) {
		c.Query(`SELECT version FROM schema_version`).One(&version)
	}
	return version
}

func (db *DB) seed(c *Conn) {
	c.execScript(db.Dialect.setup)
	c.execScript(`CREATE TABLE schema_version (version BIGINT NOT NULL); INSERT INTO schema_version VALUES (0)`)
	for chain := 1; chain <= ChainCount; chain++ {
		c.Exec(`INSERT INTO chains (chain, seq) VALUES ($1, 0)`, chain)
	}
}
