package pages

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Offsets and sizes that the format of the WAL fixes.
const (
	walHeaderSize     = 32
	walHeaderSalt     = 16
	walHeaderChecksum = 24

	frameHeaderSize = 24
	frameCommit     = 4 // the database's length, in the last frame of a commit; otherwise 0
	frameSalt       = 8
	frameChecksum   = 16
)

var errBrokenLog = errors.New("the WAL does not have the expected frames")

// frameOffset returns where a frame starts. Frames are counted from 1.
func frameOffset(frame uint32, pageSize int) int64 {
	return walHeaderSize + int64(frame-1)*int64(frameHeaderSize+pageSize)
}

// addChecksum extends the checksum of the WAL over data, whose length is a multiple of 8.
func addChecksum(sum [2]uint32, data []byte, bigEndian bool) [2]uint32 {
	a, b := sum[0], sum[1]
	if bigEndian {
		for ; len(data) >= 8; data = data[8:] {
			a += binary.BigEndian.Uint32(data) + b
			b += binary.BigEndian.Uint32(data[4:]) + a
		}
	} else {
		for ; len(data) >= 8; data = data[8:] {
			a += binary.LittleEndian.Uint32(data) + b
			b += binary.LittleEndian.Uint32(data[4:]) + a
		}
	}
	return [2]uint32{a, b}
}

func checksumAt(b []byte) [2]uint32 {
	return [2]uint32{binary.BigEndian.Uint32(b), binary.BigEndian.Uint32(b[4:])}
}

// frameReader reads the frames after a position in order. Each checksum covers all the frames before it, so whatever it
// returns is just as the writer left it.
type frameReader struct {
	files Files
	at    Position // only its Salt, Frames and Checksum move
	// expected is the frame up to which it may read ahead.
	expected      uint32
	buffer, ahead []byte
}

// readAheadBytes is the most that it reads at once, unless a frame is larger.
const readAheadBytes = 64 << 10

// next returns the page and the image of the next frame, and whether that ends a commit. The image lasts until the next call.
func (r *frameReader) next() (page uint32, image []byte, commits bool, err error) {
	if r.at.Frames == 0 {
		if err := r.readHeader(); err != nil {
			return 0, nil, false, err
		}
	}
	size := frameHeaderSize + r.at.PageSize
	if len(r.ahead) == 0 {
		frames := max(1, min(int64(r.expected)-int64(r.at.Frames), int64(readAheadBytes/size)))
		r.buffer = slices.Grow(r.buffer[:0], int(frames)*size)[:int(frames)*size]
		if err := r.files.ReadWAL(r.buffer, frameOffset(r.at.Frames+1, r.at.PageSize)); err != nil {
			return 0, nil, false, err
		}
		r.ahead = r.buffer
	}
	frame := r.ahead[:size]
	r.ahead = r.ahead[size:]
	image = frame[frameHeaderSize:]
	sum := addChecksum(addChecksum(r.at.Checksum, frame[:frameSalt], r.at.BigEndian), image, r.at.BigEndian)
	if [8]byte(frame[frameSalt:]) != r.at.Salt || sum != checksumAt(frame[frameChecksum:]) {
		return 0, nil, false, errBrokenLog
	}
	r.at.Frames++
	r.at.Checksum = sum
	return binary.BigEndian.Uint32(frame), image, binary.BigEndian.Uint32(frame[frameCommit:]) != 0, nil
}

func (r *frameReader) readHeader() error {
	header := make([]byte, walHeaderSize)
	if err := r.files.ReadWAL(header, 0); err != nil {
		return err
	} else if [8]byte(header[walHeaderSalt:]) != r.at.Salt {
		return errBrokenLog
	}
	r.at.Checksum = checksumAt(header[walHeaderChecksum:])
	return nil
}

// frameIndex gives the last frame of each page, among the first frames of the WAL.
type frameIndex struct {
	salt   [8]byte
	frames uint32
	last   map[uint32]uint32
}

// extend makes it cover the frames up to a position. If the WAL has started over since, it may stop short: the
// database file then has all of them.
func (x *frameIndex) extend(files Files, to Position) error {
	if x.last == nil || x.salt != to.Salt || x.frames > to.Frames {
		*x = frameIndex{salt: to.Salt, last: map[uint32]uint32{}}
	}
	header := make([]byte, frameHeaderSize)
	for ; x.frames < to.Frames; x.frames++ {
		err := files.ReadWAL(header, frameOffset(x.frames+1, to.PageSize))
		if err != nil || [8]byte(header[frameSalt:]) != to.Salt {
			if salt, _ := files.Checkpoints(); salt != to.Salt {
				return nil
			}
			return errors.Join(errBrokenLog, err)
		}
		x.last[binary.BigEndian.Uint32(header)] = x.frames + 1
	}
	return nil
}

// add makes it cover a span too, which spares extend from reading those frames again.
func (x *frameIndex) add(s *span) {
	if s.to.Salt != s.from.Salt {
		*x = frameIndex{salt: s.to.Salt, last: map[uint32]uint32{}}
	} else if x.frames != s.from.Frames {
		return
	}
	for page, w := range s.dirty {
		if !w.beforeRestart {
			x.last[page] = w.last
		}
	}
	x.frames = s.to.Frames
}
