package main

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"time"

	_ "modernc.org/sqlite"
)

const (
	writePause = 25 * time.Millisecond // of each writer, on average
	burstPause = 10 * time.Second      // of the outside writer
	burstSize  = 20

	// outsideVariable holds a database's path, and makes this program the outside writer.
	outsideVariable = "FRESHET_SOAK_OUTSIDE"
	// patience is how long anything may take before it counts as a hang.
	patience = time.Minute
)

// pause sleeps for about d, and reports whether to go on.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d/2 + rand.N(d)):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func openPlain(path string) (*sql.DB, error) {
	name := fmt.Sprintf("%s?_txlock=immediate&_pragma=foreign_keys(1)&_pragma=busy_timeout(%d)", path, patience.Milliseconds())
	return sql.Open("sqlite", name)
}

// transact runs a random transaction, and ends it with Commit or Rollback.
func transact(ctx context.Context, db *sql.DB, end func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, statement := range transaction() {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", statement, err), tx.Rollback())
		}
	}
	return end(tx)
}

func (s *soak) writeSQL(ctx context.Context) error {
	if rand.N(20) == 0 {
		return transact(ctx, s.db.SQL(), (*sql.Tx).Rollback)
	}
	defer s.counts.add(bySQL)
	return transact(ctx, s.db.SQL(), (*sql.Tx).Commit)
}

// writeProtocol makes some writes on one connection.
func (s *soak) writeProtocol(ctx context.Context) error {
	c, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer c.ws.CloseNow()
	for n := rand.N(100); n > 0 && pause(ctx, writePause); n-- {
		if _, err := c.call(ctx, "exec", fields{"sql": strings.Join(transaction(), ";\n")}); err != nil {
			return err
		}
		s.counts.add(byProtocol)
	}
	return nil
}

// writeOutside starts another process, and has it make a burst of writes now and then.
func (s *soak) writeOutside(ctx context.Context) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), outsideVariable+"="+s.path), os.Stderr
	orders, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	reports, err := cmd.StdoutPipe()
	if err != nil {
		return err
	} else if err := cmd.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, orders.Close(), cmd.Wait()) }()
	for lines := bufio.NewScanner(reports); pause(ctx, min(burstPause, s.duration/4)); {
		for range burstSize {
			if _, err := io.WriteString(orders, "\n"); err != nil || !lines.Scan() {
				return errors.New("the outside writer ended")
			}
			s.counts.add(byOutsider)
			pause(ctx, 5*time.Millisecond)
		}
	}
	return nil
}

// obeyAsOutsider returns at once, unless this process is the outside writer. That commits and answers once for each line of its input.
func obeyAsOutsider() {
	path := os.Getenv(outsideVariable)
	if path == "" {
		return
	}
	db, err := openPlain(path)
	for orders := bufio.NewScanner(os.Stdin); err == nil && orders.Scan(); {
		if err = transact(context.Background(), db, (*sql.Tx).Commit); err == nil {
			_, err = fmt.Println()
		}
	}
	if err == nil {
		err = db.Close()
	}
	exit(err)
}
