package pages

import (
	"encoding/binary"
	"math"
)

// span is the commits between two positions. It reads pages as they were before those, and as they are after.
type span struct {
	files     Files
	from, to  Position
	earlier   *frameIndex // up to from
	pages     *pageMap    // at from
	preserved map[uint32][]byte
	dirty     map[uint32]written
	// firstTrunk is the first page of the list of free pages at the end, if the span has changed page 1.
	firstTrunk uint32

	// pinned means that a read transaction at the end keeps checkpoints from copying any later frame.
	pinned    bool
	wantsRows bool
	compared  int // bytes, towards mostBytes
}

// written is what a span did to one page.
type written struct {
	// first is the page's first frame. It is 0 if that came before the WAL started over, and so has been copied.
	first, last   uint32
	hash          hash   // of the last image
	firstWord     uint32 // likewise
	beforeRestart bool   // likewise
}

func (t *Tracker) newSpan(files Files, to Position) *span {
	return &span{
		files: files, from: t.at, to: to, earlier: &t.frames, pages: &t.pages, preserved: t.preserved.images,
		dirty: map[uint32]written{},
	}
}

// readSpan reads the frames from the tracker's position to another. It fails unless it finds every commit.
func (t *Tracker) readSpan(files Files, to Position) (*span, error) {
	s := t.newSpan(files, to)
	if s.from.PageSize != to.PageSize || s.from.Usable != to.Usable {
		return nil, errBrokenLog
	}
	if err := t.frames.extend(files, s.from); err != nil {
		return nil, err
	}
	r := frameReader{files: files, at: s.from}
	restarted := to.Salt != s.from.Salt
	var commits uint32
	if restarted {
		// The WAL is overwritten from its start, so the frames that were at its end are there for a while yet.
		commits = s.readFrames(&r, math.MaxUint32)
		for page, w := range s.dirty {
			w.first, w.beforeRestart = 0, true
			s.dirty[page] = w
		}
		r.at.Salt, r.at.Frames = to.Salt, 0
	}
	r.at.BigEndian, r.expected = to.BigEndian, to.Frames
	commits += s.readFrames(&r, to.Frames)
	if r.at.Frames != to.Frames || to.Frames > 0 && r.at.Checksum != to.Checksum || restarted && commits != to.Commits-s.from.Commits {
		return nil, errBrokenLog
	}
	return s, nil
}

// readFrames reads up to a frame, or to the first that is not valid. It returns how many commits it has found whole.
func (s *span) readFrames(r *frameReader, end uint32) (commits uint32) {
	const trunkOffset = 32 // in page 1
	type frame struct {
		page, trunk uint32
		written
	}
	var open []frame
	for r.at.Frames < end {
		page, image, ends, err := r.next()
		if err != nil {
			break
		}
		w := written{first: r.at.Frames, last: r.at.Frames, hash: hashOf(image), firstWord: binary.BigEndian.Uint32(image)}
		open = append(open, frame{page, binary.BigEndian.Uint32(image[trunkOffset:]), w})
		if !ends {
			continue
		}
		for _, f := range open {
			if before, again := s.dirty[f.page]; again {
				f.first = before.first
			}
			s.dirty[f.page] = f.written
			if f.page == 1 {
				s.firstTrunk = f.trunk
			}
		}
		open = open[:0]
		commits++
	}
	return commits
}

// hasStrayOverflow reports whether a dirty page could be an overflow page that was rewritten in place, and that the map
// has not reached yet. Such a page starts with the number of the next, where a b-tree's page starts with its type.
func (s *span) hasStrayOverflow() bool {
	for page, w := range s.dirty {
		if w.firstWord <= s.to.Pages && page <= s.from.Pages && page != s.firstTrunk && s.pages.get(page).root == 0 {
			return true
		}
	}
	return false
}

// readPage fills a buffer with one version of a page.
type readPage func(page uint32, into []byte) error

func (s *span) before(page uint32, into []byte) error {
	if page == 0 || page > s.from.Pages {
		return errCorrupt
	} else if copy(into, s.preserved[page]) > 0 {
		return nil
	}
	return s.readOld(page, s.pages.get(page).hash, into)
}

// after must not be given a clean page once the map has another version's hash of it.
func (s *span) after(page uint32, into []byte) error {
	w, dirty := s.dirty[page]
	switch {
	case page > s.to.Pages:
		return errCorrupt
	case !dirty:
		return s.before(page, into)
	case s.readFrame(w.last, into) == nil && hashOf(into) == w.hash:
		return nil
	case s.readFile(page, into) == nil && hashOf(into) == w.hash:
		return nil
	}
	return errUnproved
}

// readOld reads a page as it was at the start, given its hash if that is known.
func (s *span) readOld(page uint32, known hash, into []byte) error {
	if frame := s.earlier.last[page]; frame != 0 {
		err := s.readFrame(frame, into)
		salt, _ := s.files.Checkpoints()
		switch {
		case err == nil && known != hash{} && hashOf(into) == known:
			return nil
		case salt != s.from.Salt: // the frame may be another's by now, but it has been copied
		case err == nil && known == hash{}:
			return nil
		default:
			return errUnproved
		}
	}
	if err := s.readFile(page, into); err != nil {
		return err
	}
	if known == (hash{}) && s.notOverwritten(page) || known == hashOf(into) {
		return nil
	}
	return errUnproved
}

// notOverwritten reports whether no checkpoint can have copied a later image of a page into the file, so far.
func (s *span) notOverwritten(page uint32) bool {
	w, dirty := s.dirty[page]
	if !dirty && s.pinned {
		return true
	}
	salt, attempted := s.files.Checkpoints()
	return salt == s.to.Salt && attempted <= s.to.Frames && (!dirty || attempted < w.first)
}

func (s *span) readFrame(frame uint32, into []byte) error {
	return s.files.ReadWAL(into, frameOffset(frame, len(into))+frameHeaderSize)
}

func (s *span) readFile(page uint32, into []byte) error {
	return s.files.ReadFile(into, int64(page-1)*int64(len(into)))
}
