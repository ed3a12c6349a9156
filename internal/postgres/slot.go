package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// slotPrefix keeps Freshet from ever dropping the slot of another program.
const slotPrefix = "freshet_"

var nodeName = regexp.MustCompile(`^[a-z0-9_-]{1,40}$`)

// CheckNode returns an error unless name can be that of a node.
func CheckNode(name string) error {
	if !nodeName.MatchString(name) {
		return errors.New("a node's name has up to 40 lower-case letters, digits, hyphens and underscores")
	}
	return nil
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }

// slot is the name of a replication slot. It needs no quoting.
type slot string

func slotOf(node string) slot { return slot(slotPrefix + strings.ReplaceAll(node, "-", "_")) }

// claim keeps every other node from the slot for as long as c lasts. The slot's own lock is held only while it is read.
func (s slot) claim(ctx context.Context, c conn) error {
	// The last holder may be a connection that is only just closing.
	_, err := c.ask(ctx, "SET LOCAL lock_timeout = '2s'; SELECT pg_advisory_lock(hashtextextended('%s', 0))", s)
	if codeOf(err) == codeLockTimeout {
		return fmt.Errorf("a running node has the slot %s: stop it, or give each node a file and a --node of its own", s)
	}
	return err
}

type slotState struct {
	exists, usable, active bool
	confirmed              upstream.LSN
}

func (s slot) state(ctx context.Context, c conn) (slotState, error) {
	values, err := c.ask(ctx, `SELECT database = current_database(), confirmed_flush_lsn,
		wal_status <> 'lost' AND plugin = 'pgoutput' AND to_jsonb(s) ->> 'invalidation_reason' IS NULL, active
		FROM pg_replication_slots s WHERE slot_name = '%s'`, s)
	if err != nil || values == nil {
		return slotState{}, err
	} else if values[0] != "t" {
		return slotState{}, setupErrorf("the slot %s is for another database of the same server: give that database, or another --node", s)
	}
	confirmed, err := upstream.ParseLSN(values[1])
	return slotState{exists: true, usable: err == nil && values[2] == "t", active: values[3] == "t", confirmed: confirmed}, nil
}

// finalPosition returns the confirmed LSN once the slot is free. The sender of a closed stream may still advance it.
func (s slot) finalPosition(ctx context.Context, c conn) (upstream.LSN, error) {
	for range freeTries {
		state, err := s.state(ctx, c)
		if err != nil || !state.active {
			return state.confirmed, err
		}
		if !sleep(ctx, freePause) {
			return 0, context.Cause(ctx)
		}
	}
	return 0, fmt.Errorf("the slot %s is still in use", s)
}

func (s slot) drop(ctx context.Context, c conn) error {
	return whenFree(ctx, func() error {
		_, err := c.ask(ctx, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "+
			"WHERE slot_name = '%s' AND database = current_database()", s)
		return err
	})
}

// checkRoomForSlot fails if no more slots can be made just now.
func checkRoomForSlot(ctx context.Context, c conn) error {
	values, err := c.ask(ctx, "SELECT count(*) < current_setting('max_replication_slots')::int FROM pg_replication_slots")
	if err == nil && values[0] != "t" {
		err = errors.New("too few replication slots are free: " + slotsHint)
	}
	return err
}

// These bound the wait for a slot that is in use.
const freePause, freeTries = 50 * time.Millisecond, 100

// whenFree repeats try for a while if it finds a slot in use, as one is for a moment after its connection has closed.
func whenFree(ctx context.Context, try func() error) error {
	err := try()
	for i := 1; i < freeTries && codeOf(err) == codeInUse && sleep(ctx, freePause); i++ {
		err = try()
	}
	return err
}

// sleep reports whether ctx outlasted it.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Unfollow removes the slot of a node that is not running, and with the last node the publication that they made.
// It returns what it removed. If there was nothing, it fails with the names of the nodes that there are.
func Unfollow(ctx context.Context, from *Address, node string) (removed []string, err error) {
	c, err := from.connect(ctx, "freshet", false)
	if err != nil {
		return nil, err
	}
	defer c.close()
	s := slotOf(node)
	if err := s.claim(ctx, c); err != nil {
		return nil, err
	}
	state, err := s.state(ctx, c)
	if err == nil && state.exists {
		if err = s.drop(ctx, c); err == nil {
			removed = append(removed, "the slot "+string(s))
		} else if codeOf(err) == codeNoPrivilege {
			err = fmt.Errorf("%w: use the role that the node uses", err)
		}
	}
	if err != nil {
		return removed, err
	}
	values, err := c.ask(ctx, `SELECT string_agg(substr(slot_name, %d), ', ' ORDER BY slot_name),
		EXISTS (SELECT FROM pg_publication WHERE pubname = '%s')
		FROM pg_replication_slots WHERE database = current_database() AND starts_with(slot_name, %s)`,
		len(slotPrefix)+1, managedPublication, tables.Literal(slotPrefix))
	switch {
	case err != nil:
	case values[0] != "" && !state.exists:
		err = fmt.Errorf("there is no slot %s: give --node with one of %s", s, values[0])
	case values[0] == "" && values[1] == "t":
		if _, err = c.ask(ctx, "DROP PUBLICATION IF EXISTS %s", managedPublication); err == nil {
			removed = append(removed, "the publication "+managedPublication)
		}
	}
	return removed, err
}
