//go:build !windows

package terminal

import (
	"errors"
	"os"
	"syscall"
)

func enableEscapes(*os.File) bool { return true }

func isBrokenPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
