package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

const (
	// Only so much of the stream is ever in memory, however large a transaction is.
	chunkBytes, queuedChunks = 256 << 10, 8
	statusInterval           = time.Second
)

// event is a message of pgoutput, or else a keepalive.
type event struct {
	message   pglogrepl.Message
	keepalive pglogrepl.PrimaryKeepaliveMessage
}

// feed receives the replication stream of a slot. It reads messages and sends status updates on goroutines of its own,
// so that Postgres hears from the node even while the applier is busy.
type feed struct {
	conn   conn
	chunks chan []event // closed when err is set
	err    error
	// commits counts those that have been read, which are all in chunks or about to be.
	commits   atomic.Int64
	confirmed atomic.Uint64
	answer    chan struct{}
	stop      context.CancelFunc
	running   sync.WaitGroup
}

// openFeed starts the stream after an LSN that is durable. The caller closes the feed, and then c.
func (s *session) openFeed(ctx context.Context, c conn, from upstream.LSN) (*feed, error) {
	// The stream is in the database's encoding, and so must the publication's name be.
	name, err := c.ask(ctx, "SET client_encoding = '%s'; SELECT %s", c.encoding(), tables.Literal(s.publication.name))
	if err != nil {
		return nil, err
	}
	options := pglogrepl.StartReplicationOptions{Mode: pglogrepl.LogicalReplication, PluginArgs: []string{
		"proto_version '1'",
		"messages 'true'", // A transaction with only a mark in it is otherwise not sent.
		"publication_names '" + strings.ReplaceAll(schema.Quote(name[0]), "'", "''") + "'",
	}}
	err = whenFree(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		err := pglogrepl.StartReplication(ctx, c.PgConn, string(s.slot), pglogrepl.LSN(from), options)
		if codeOf(err) == codeInUse {
			_, _ = c.ReceiveMessage(ctx) // ReadyForQuery; if the connection is broken, the next try says so
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	f := &feed{conn: c, chunks: make(chan []event, queuedChunks), answer: make(chan struct{}, 1)}
	f.confirmed.Store(uint64(from))
	ctx, f.stop = context.WithCancel(ctx)
	f.running.Go(func() {
		defer close(f.chunks)
		f.err = f.read(ctx)
	})
	f.running.Go(func() { f.report(ctx) })
	return f, nil
}

func (f *feed) close() {
	f.stop()
	_ = f.conn.Conn().Close() // which ends a read or a write that is waiting
	f.running.Wait()
}

func (f *feed) read(ctx context.Context) error {
	wire := f.conn.Frontend()
	for {
		var chunk []event
		// A chunk ends where the next read might wait.
		for size := 0; size == 0 || size < chunkBytes && wire.ReadBufferLen() > 0; {
			if size == 0 {
				_ = f.conn.Conn().SetReadDeadline(time.Now().Add(answerTimeout)) // a closed socket fails the read too
			}
			received, err := wire.Receive()
			if err != nil {
				return fmt.Errorf("the stream broke: %w", err)
			}
			switch m := received.(type) {
			case *pgproto3.CopyData:
				e, err := f.parse(m.Data)
				if err != nil {
					return fmt.Errorf("read the stream: %w", err)
				}
				chunk, size = append(chunk, e), size+len(m.Data)
			case *pgproto3.ErrorResponse:
				return pgconn.ErrorResponseToPgError(m)
			case *pgproto3.CopyDone, *pgproto3.CommandComplete:
				return errors.New("the server ended the stream, as it does when it shuts down")
			}
		}
		select {
		case f.chunks <- chunk:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (f *feed) parse(data []byte) (e event, err error) {
	if len(data) > 0 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		e.keepalive, err = pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		return e, err
	} else if len(data) == 0 || data[0] != pglogrepl.XLogDataByteID {
		return e, errors.New("a message is of an unknown kind")
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err == nil {
		e.message, err = pglogrepl.Parse(record.WALData)
	}
	if _, isCommit := e.message.(*pglogrepl.CommitMessage); isCommit {
		f.commits.Add(1)
	}
	return e, err
}

// confirm lets Postgres forget all before an LSN, which must be durable. It is told within a second, or at once if it has asked.
func (f *feed) confirm(lsn upstream.LSN, asked bool) {
	f.confirmed.Store(uint64(lsn))
	if asked {
		select {
		case f.answer <- struct{}{}:
		default:
		}
	}
}

func (f *feed) report(ctx context.Context) {
	ticker := time.NewTicker(statusInterval)
	defer ticker.Stop()
	for {
		var status pglogrepl.StandbyStatusUpdate
		select {
		case <-ctx.Done():
			return
		case <-f.answer:
		case <-ticker.C:
			status.ReplyRequested = true
		}
		status.WALWritePosition = pglogrepl.LSN(f.confirmed.Load())
		if pglogrepl.SendStandbyStatusUpdate(ctx, f.conn.PgConn, status) != nil {
			return // the read fails too, perhaps with the server's reason
		}
	}
}
