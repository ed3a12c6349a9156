package store

import (
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// notifier is shared by all stores, since a user may have only so many. Where there is none, nobody is notified.
var notifier struct {
	sync.Mutex
	watcher   *fsnotify.Watcher // nil while nobody uses it
	users     int
	listeners sync.Map // of *walListener, for those that are on
}

// walListener is told of writes to one file while it is on. It is for one goroutine.
type walListener struct {
	path    string
	written chan struct{}
	on      bool
}

func listenTo(path string) *walListener {
	notifier.Lock()
	defer notifier.Unlock()
	if notifier.users++; notifier.watcher == nil {
		if watcher, err := fsnotify.NewWatcher(); err == nil {
			notifier.watcher = watcher
			go dispatch(watcher)
		}
	}
	return &walListener{path: filepath.Clean(path), written: make(chan struct{}, 1)}
}

func dispatch(watcher *fsnotify.Watcher) {
	for {
		select {
		case <-watcher.Errors: // some events were dropped, for which the poll makes up
		case event, open := <-watcher.Events:
			if !open {
				return
			}
			eachListener(event.Name, func(l *walListener) {
				select {
				case l.written <- struct{}{}:
				default:
				}
			})
		}
	}
}

func eachListener(path string, visit func(*walListener)) {
	for key := range notifier.listeners.Range {
		if l, _ := key.(*walListener); l.path == path {
			visit(l)
		}
	}
}

// turn starts or stops the notifications, which cost a writer something for each frame.
func (l *walListener) turn(on bool) {
	if l.on == on {
		return
	}
	notifier.Lock()
	defer notifier.Unlock()
	if l.on = on; on {
		notifier.listeners.Store(l, nil)
	} else {
		notifier.listeners.Delete(l)
	}
	wanted := false
	if eachListener(l.path, func(*walListener) { wanted = true }); notifier.watcher == nil {
		return
	} else if wanted {
		_ = notifier.watcher.Add(l.path)
	} else {
		_ = notifier.watcher.Remove(l.path)
	}
}

func (l *walListener) close() {
	l.turn(false)
	notifier.Lock()
	defer notifier.Unlock()
	if notifier.users--; notifier.users == 0 && notifier.watcher != nil {
		_ = notifier.watcher.Close()
		notifier.watcher = nil
	}
}
