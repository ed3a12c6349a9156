package pages

import "encoding/binary"

// mostPreserved bounds the frames that Preserve reads at one position. A writer's own checkpoints come four times as often.
const mostPreserved = 4000

// preserved is copies of some pages as they are at the tracker's position.
type preserved struct {
	images map[uint32][]byte
	// The frames up to this one have been looked at.
	salt  [8]byte
	frame uint32
	count int
}

// Preserve copies the old image of each page that the frames after its position have written, before a checkpoint can
// overwrite it. Those frames need not be committed yet, and no read transaction is needed. It returns how many it has found
// at this position.
func (t *Tracker) Preserve(files Files) int {
	p := &t.preserved
	if p.images == nil {
		*p = preserved{images: map[uint32][]byte{}, salt: t.at.Salt, frame: t.at.Frames}
	}
	var s *span
	salt, _ := files.Checkpoints()
	for header := make([]byte, frameHeaderSize); p.count < mostPreserved; {
		if files.ReadWAL(header, frameOffset(p.frame+1, t.at.PageSize)) != nil || [8]byte(header[frameSalt:]) != p.salt {
			if p.salt == salt {
				break
			}
			p.salt, p.frame = salt, 0
			continue
		}
		p.frame++
		p.count++
		page := binary.BigEndian.Uint32(header)
		if t.pages.get(page).root == 0 || p.images[page] != nil {
			continue
		} else if s == nil {
			if s = t.newSpan(files, t.at); t.frames.extend(files, t.at) != nil {
				break
			}
		}
		if image := make([]byte, t.at.PageSize); s.before(page, image) == nil {
			p.images[page] = image
		}
	}
	return p.count
}
