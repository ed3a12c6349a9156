package access

import "time"

// The limits on clients, unless others are chosen. The comments of server.Options state them too.
const (
	DefaultMaxMessageBytes  = 1 << 20
	DefaultMaxSubscriptions = 1000
	DefaultMaxConnections   = 20_000
	DefaultMaxRate          = 2000
	DefaultMutationTimeout  = 5 * time.Second
	DefaultWriteTimeout     = 10 * time.Second
	DefaultHeartbeat        = 15 * time.Second
)
