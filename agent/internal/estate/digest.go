package estate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// digest tells whether two nodes hold the same declaration. It is gossiped, so
// nothing that may be secret goes into it. Nodes of different releases compare
// it, so what does go in must keep its form.
func digest(entries []entry) string {
	lines := make([]string, len(entries))
	for i, e := range entries {
		lines[i] = fmt.Sprintf("%s %q %s\n", e.object.id().kind, e.safeName(), e.meaning())
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "")))
	return hex.EncodeToString(sum[:8])
}

// meaning is what an entry asks for, besides its name.
func (e entry) meaning() string {
	if len(e.faults) > 0 {
		return "invalid"
	}
	switch o := e.object.(type) {
	case marketplace:
		return fmt.Sprintf("%q %q", maskURL(o.URL), o.SyncMode)
	case webhook:
		return fmt.Sprintf("%q %q %q", maskURL(o.URL), e.secret, o.Events)
	case auditSink:
		return fmt.Sprintf("%q %q %d %d", maskURL(o.URL), e.secret, o.BatchSize, o.After)
	}
	return ""
}
