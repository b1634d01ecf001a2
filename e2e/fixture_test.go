package e2e

import (
	"archive/zip"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/api"
)

var record = flag.String("record", "", "write the fixture of a new stored format to this `FILE`")

// fixtureJobs is what the node of every fixture runs. Fixtures are never changed:
// each later release must open every one whole.
const fixtureJobs = open + `
reconcilers:
  - {name: rare, interval: 3650d, leaderGated: true, check: cat said}
  - {name: cron, push: true, interval: 3650d}
`

// recordFixture keeps a data directory that has a Raft snapshot and a log after
// it, and a backup.
func recordFixture(t *testing.T) {
	c := newCluster(t, 2, fixtureJobs+"estate: ../estate.yaml")
	n1, n2 := c.nodes[0], c.nodes[1]
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	c.write("secret", "a-secret-of-some-length")
	c.write("estate.yaml", strings.NewReplacer("RECEIVER", receiver.URL, "${BOT_SECRET}", "${file:secret}").Replace(fourKinds))
	writeFile(t, n1.path("said"), `{"message": "long ago"}`)
	must(t, os.Mkdir(n1.path("kept"), 0o700))
	n1.start()
	awaitPass(n1, "rare", 0)
	c.start()
	c.awaitEntry("estate", "applied", is(api.HealthConverged))
	eventually(t, "the sink to catch up", func() error {
		sinks, err := n1.client.AuditSinks(t.Context())
		return unless(err == nil && sinks[0].After == 4, sinks)
	})
	// The receiver will not be there when the fixture is opened.
	for _, job := range []string{"muster-audit-sinks", "muster-webhooks"} {
		n1.awaitEntry(job, "run", is(api.HealthConverged))
		n1.do("pause", job, "--reason", "kept as a fixture")
	}
	n1.offline("snapshot", "save", n1.path("kept/backup"))
	n2.stop()
	n1.stop()
	n1.offline("recover")
	n1.start()
	awaitPass(n1, "rare", 1)
	c.start()
	n1.grant("bob")
	n1.do("token", "create", "dashboard", "--role", "viewer")
	n1.do("report", "cron", "--health", "failed", "--message", "tape jam")
	n2.do("report", "cron", "--health", "degraded", "--message", "last words")
	n1.awaitEntry("cron", "from both", func(e api.FleetEntry) bool { return e.TotalNodes == 2 && e.Nodes[1].Message != "" })
	n2.kill()
	n1.awaitEvent(api.Event{Type: api.EventNodeFailed, NodeID: "n2", To: "failed"})
	n1.stop()

	aside, _ := filepath.Glob(n1.path("data/aside-*"))
	must(t, os.RemoveAll(aside[0]))
	must(t, os.Rename(n1.path("data"), n1.path("kept/data")))
	f, err := os.OpenFile(*record, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	must(t, err)
	defer f.Close()
	archive := zip.NewWriter(f)
	must(t, archive.AddFS(os.DirFS(n1.path("kept"))))
	must(t, archive.Close())
}

func TestEveryReleasedDataDirectoryOpensWhole(t *testing.T) {
	t.Parallel()
	if *record != "" {
		must(t, os.MkdirAll(filepath.Dir(*record), 0o755))
		recordFixture(t)
	}
	files, _ := filepath.Glob("testdata/format-*.zip")
	if len(files) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, file := range files {
		archive, err := zip.OpenReader(file)
		must(t, err)
		c := newCluster(t, 1, fixtureJobs)
		n := c.nodes[0]
		must(t, os.CopyFS(n.dir, archive))
		must(t, archive.Close())
		// With gossip off it does not look for its lost peer, whose port may be anyone's now.
		n.join, n.clusterExtra = nil, []string{"enabled: false"}
		c.start()
		for path, wants := range map[string][]string{
			api.PathReconcilers:   {"tape jam", "long ago"},
			api.PathNodes + "/n2": {`"state":"failed"`, "last words"},
			api.PathEvents:        {"node-failed", "kept as a fixture"},
			api.PathGrants:        {"alice/approver/corp", "bob/viewer/-"},
			api.PathMarketplaces:  {"corp"},
			api.PathWebhooks:      {"bot"},
			api.PathAuditSinks:    {"siem"},
			api.PathEstate:        {`"trigger":"startup"`, "siem"},
			api.PathAudit:         {`"id":1,`, "marketplace-registered", "reconciler-paused", "token-minted", "dashboard"},
		} {
			wantText(t, n.want(http.StatusOK, "", "GET", path, "").body, wants...)
		}
		if sinks, err := n.client.AuditSinks(t.Context()); err != nil || sinks[0].After < 4 {
			t.Errorf("the sink's cursor: %+v, %v", sinks, err)
		}
		wantText(t, n.want(http.StatusConflict, "", "POST", api.PathReconcilers+"/muster-webhooks/run", "").body, "is paused")
		if left := fmt.Sprint(filepath.Glob(n.path("data/*.damaged-*"))); left != "[] <nil>" {
			t.Errorf("it could not read %s", left)
		}

		n.stop()
		n.offline("snapshot", "restore", n.path("backup"))
		c.start()
		n.wantGrants("alice")
	}
}
