package estate

import (
	"fmt"
	"strings"
	"testing"
)

const benchObjects = 10_000

// largeDeclaration has a quarter of its objects of each kind.
func largeDeclaration() string {
	var b strings.Builder
	for i, format := range []string{
		"  - name: m%d\n    url: https://git.example/%[1]d.git\n    sync-mode: scheduled\n",
		"  - principal: user%d@example.com\n    role: approver\n    marketplace: m%[1]d\n",
		"  - name: w%d\n    url: https://ci.example/%[1]d\n    secret: ${CI_SECRET}\n    events: [health-changed, rows-stale]\n",
		"  - name: s%d\n    url: https://siem.example/%[1]d\n    secret: ${file:siem.key}\n    batch-size: 100\n",
	} {
		b.WriteString(kinds[i].section + ":\n")
		for n := range benchObjects / len(kinds) {
			fmt.Fprintf(&b, format, n)
		}
	}
	return b.String()
}

// Both runs use a new Service, so they parse the file and read every object.

func BenchmarkFirstRun(b *testing.B) {
	text := largeDeclaration()
	for b.Loop() {
		if report := newStore(b).node("n1", text).trigger(); report.Created != benchObjects {
			b.Fatalf("created %d", report.Created)
		}
	}
}

func BenchmarkUnchangedRun(b *testing.B) {
	text, s := largeDeclaration(), newStore(b)
	s.node("n1", text).start()
	for b.Loop() {
		if report := s.node("n1", text).trigger(); report.Unchanged != benchObjects {
			b.Fatalf("%d unchanged", report.Unchanged)
		}
	}
}

func BenchmarkPollDriftAndReport(b *testing.B) {
	n := newStore(b).node("n1", largeDeclaration())
	n.start()
	must(n.Drift(b.Context()))
	for b.Loop() {
		if must(n.Drift(b.Context())).Declared != len(must(n.Report(b.Context())).Entries) {
			b.Fatal("the drift and the report disagree")
		}
	}
}
