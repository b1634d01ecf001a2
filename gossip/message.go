package gossip

import (
	"bytes"
	"fmt"
	"slices"
	"time"
)

const (
	// wireFormat is the first byte of every message.
	wireFormat = 1
	// partSize leaves room in a 1,400-byte packet for our longest header,
	// memberlist's label and its encryption.
	partSize = 1100
	maxParts = 192
)

// kind is the second byte of a message.
type kind byte

const (
	// kindSnapshot carries a part of the subject's snapshot.
	kindSnapshot kind = iota + 1
	// kindHave says which of the receiver's snapshots the sender holds. It is
	// both the acknowledgement and the way a wiped node learns of its past.
	kindHave
	// kindAsk asks for the subject's snapshot.
	kindAsk
	// kindWant asks for a blob that the subject's snapshot refers to.
	kindWant
	// kindBlob carries a part of a blob.
	kindBlob
	// kindForget carries the subject's tombstone.
	kindForget
)

const (
	flagWantsAck = 1 << iota
	flagAgeKnown
)

// identity is one run of one node.
type identity struct {
	Name string `json:"name"`
	Run  uint32 `json:"run"`
}

// version orders a node's snapshots. Seq is the node's uptime in milliseconds
// when it took the snapshot, so it also says how far apart two of them are.
type version struct {
	Boot uint64 `json:"boot"`
	Seq  uint64 `json:"seq"`
}

func (v version) after(o version) bool {
	return v.Boot > o.Boot || (v.Boot == o.Boot && v.Seq > o.Seq)
}

func (v version) uptime() time.Duration { return time.Duration(v.Seq) * time.Millisecond }

// message is one datagram. Each kind uses some of the fields.
type message struct {
	kind    kind
	from    identity
	subject string
	version version
	// run is the run that took the snapshot that a kindHave speaks of.
	run uint32
	// held is the time since the snapshot was taken, summed over every hop.
	held     time.Duration
	ageKnown bool
	wantsAck bool
	hash     blobHash
	part     part
}

// part is a piece of something that may not fit in one datagram.
type part struct {
	index, of int
	data      []byte
}

func (m message) encode() []byte {
	w := make(writer, 0, 32+len(m.from.Name)+len(m.part.data))
	w.byte(wireFormat)
	w.byte(byte(m.kind))
	w.name(m.from.Name)
	w.fixed(m.from.Run)
	if m.subject == m.from.Name {
		w.name("")
	} else {
		w.name(m.subject)
	}
	switch m.kind {
	case kindSnapshot:
		w.version(m.version)
		w.byte(bit(m.wantsAck, flagWantsAck) | bit(m.ageKnown, flagAgeKnown))
		w.age(m.held)
		m.part.encode(&w)
	case kindHave:
		w.version(m.version)
		w.fixed(m.run)
	case kindWant:
		w.hash(m.hash)
	case kindBlob:
		w.hash(m.hash)
		m.part.encode(&w)
	case kindForget:
		w.version(m.version)
	case kindAsk:
	}
	return w
}

// decodeMessage keeps no reference to data.
func decodeMessage(data []byte) (message, error) {
	r := &reader{data: data}
	if format := r.byte(); format != wireFormat {
		return message{}, fmt.Errorf("%w: format %d", errMalformed, format)
	}
	m := message{kind: kind(r.byte()), from: identity{r.name(), r.fixed()}, subject: r.name()}
	if m.subject == "" {
		m.subject = m.from.Name
	}
	switch m.kind {
	case kindSnapshot:
		m.version = r.version()
		flags := r.byte()
		m.wantsAck, m.ageKnown = flags&flagWantsAck != 0, flags&flagAgeKnown != 0
		m.held = r.age()
		m.part = decodePart(r)
	case kindHave:
		m.version, m.run = r.version(), r.fixed()
	case kindWant:
		m.hash = r.hash()
	case kindBlob:
		m.hash, m.part = r.hash(), decodePart(r)
	case kindForget:
		m.version = r.version()
	case kindAsk:
	default:
		r.bad = true
	}
	r.bad = r.bad || m.from.Name == ""
	return m, r.err()
}

func (p part) encode(w *writer) {
	w.count(p.index)
	w.count(p.of)
	*w = append(*w, p.data...)
}

func decodePart(r *reader) part {
	p := part{r.count(maxParts), r.count(maxParts), bytes.Clone(r.rest())}
	r.bad = r.bad || p.index >= p.of || len(p.data) == 0 || len(p.data) > partSize
	return p
}

func split(data []byte) []part {
	pieces := slices.Collect(slices.Chunk(data, partSize))
	parts := make([]part, len(pieces))
	for i, piece := range pieces {
		parts[i] = part{i, len(pieces), piece}
	}
	return parts
}

// assembly collects parts in any order, over any number of attempts.
type assembly [][]byte

// add returns the whole once no part is missing.
func (a *assembly) add(p part) (whole []byte) {
	if len(*a) != p.of {
		*a = make(assembly, p.of)
	}
	(*a)[p.index] = p.data
	if slices.ContainsFunc(*a, func(piece []byte) bool { return piece == nil }) {
		return nil
	}
	whole, *a = slices.Concat(*a...), nil
	return whole
}
