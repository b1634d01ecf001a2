package gossip

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
)

var errMalformed = errors.New("malformed message")

const (
	maxName = 63
	// ageUnit is the resolution of ages on the wire.
	ageUnit = 10 * time.Millisecond
	// maxAge keeps sums of ages far from overflow.
	maxAge = 50 * 365 * 24 * time.Hour
)

// writer appends the wire's primitive values to a buffer.
type writer []byte

func (w *writer) byte(b byte)     { *w = append(*w, b) }
func (w *writer) uint(v uint64)   { *w = binary.AppendUvarint(*w, v) }
func (w *writer) count(n int)     { w.uint(uint64(min(max(n, 0), math.MaxInt32))) }
func (w *writer) fixed(v uint32)  { *w = binary.BigEndian.AppendUint32(*w, v) }
func (w *writer) hash(h blobHash) { *w = append(*w, h[:]...) }

func (w *writer) name(s string) {
	w.count(len(s))
	*w = append(*w, s...)
}

// age rounds up, so that nothing is ever made younger than it is.
func (w *writer) age(d time.Duration) {
	w.uint(uint64((min(max(d, 0), maxAge) + ageUnit - 1) / ageUnit))
}

func (w *writer) version(v version) {
	w.uint(v.Boot)
	w.uint(v.Seq)
}

// reader is writer's inverse. After its first fault it returns zero values.
type reader struct {
	data []byte
	bad  bool
}

func (r *reader) err() error {
	if r.bad {
		return errMalformed
	}
	return nil
}

func (r *reader) take(n int) []byte {
	if r.bad || n > len(r.data) {
		r.bad = true
		return make([]byte, n)
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) upTo(limit uint64) uint64 {
	v, n := binary.Uvarint(r.data)
	if r.bad || n <= 0 || v > limit {
		r.bad = true
		return 0
	}
	r.data = r.data[n:]
	return v
}

func (r *reader) byte() byte          { return r.take(1)[0] }
func (r *reader) uint() uint64        { return r.upTo(math.MaxUint64) }
func (r *reader) count(limit int) int { return int(r.upTo(uint64(limit))) }
func (r *reader) fixed() uint32       { return binary.BigEndian.Uint32(r.take(4)) }
func (r *reader) hash() blobHash      { return blobHash(r.take(len(blobHash{}))) }
func (r *reader) name() string        { return string(r.take(r.count(maxName))) }
func (r *reader) rest() []byte        { return r.take(len(r.data)) }

func (r *reader) age() time.Duration {
	return time.Duration(r.upTo(uint64(maxAge/ageUnit))) * ageUnit
}

func (r *reader) version() version {
	return version{Boot: r.upTo(math.MaxInt64), Seq: r.upTo(uint64(maxAge / time.Millisecond))}
}

// bit returns mask if set, for building a byte of flags.
func bit(set bool, mask byte) byte {
	if set {
		return mask
	}
	return 0
}
