package server

import (
	"math"
	"net/http"

	"github.com/muster/muster/api"
)

var reportable = []api.Health{api.HealthConverged, api.HealthDegraded, api.HealthFailed, api.HealthRestoring, api.HealthUnknown}

func (s *Server) getFleet(w http.ResponseWriter, r request) error {
	if r.URL.Query().Get(viewParam.name) == "summary" {
		return s.getSummary(w)
	}
	entries, err := s.fleet.Entries(math.MaxInt)
	if err != nil {
		return err
	}
	return writeEntries(w, entries)
}

func (s *Server) getSummary(w http.ResponseWriter) error {
	entries, err := s.fleet.Entries(0)
	if err != nil {
		return err
	}
	var summaries []api.FleetEntry
	for entry := range entries {
		entry.Nodes = nil
		summaries = append(summaries, entry)
	}
	return writeList(w, summaries)
}

func (s *Server) getEntry(w http.ResponseWriter, r request) error {
	entry, err := s.fleet.Entry(r.pathValue("name"))
	if err != nil {
		return err
	}
	entry.Nodes = orEmpty(entry.Nodes)
	return writeJSON(w, entry)
}

func (s *Server) getLocal(w http.ResponseWriter, _ request) error {
	local := s.fleet.Local()
	local.Items = orEmpty(local.Items)
	return writeJSON(w, local)
}

func (s *Server) postReport(w http.ResponseWriter, r request) error {
	var report api.Report
	err := readObject(w, r, "report", []field{
		{name: "health", set: setChoice(&report.Health, reportable), ifAbsent: "is required: " + oneOf(reportable)},
		{name: "drift", set: setWhole(&report.Drift, 0, maxCount)},
		{name: "blocked", set: setWhole(&report.Blocked, 0, maxCount)},
		{name: "message", set: setText(&report.Message)},
		{name: "isLeader", set: setValue(&report.IsLeader, "must be true or false")},
		{name: "source", set: setText(&report.Source)},
		{name: "durationSeconds", set: setSeconds(&report.DurationSeconds)},
		{name: "exitCode", set: setExitCode(&report.ExitCode)},
		{name: "output", set: setText(&report.Output)},
	})
	if err != nil {
		return err
	}
	return writeDone(w, s.fleet.Report(r.pathValue("name"), report))
}

func (s *Server) getNodes(w http.ResponseWriter, _ request) error {
	roster := s.fleet.Roster()
	roster.Items = orEmpty(roster.Items)
	return writeJSON(w, roster)
}

func (s *Server) deleteNode(w http.ResponseWriter, r request) error {
	node := r.pathValue("id")
	err := s.fleet.Forget(node)
	if err == nil {
		s.triage.Record(r.caller.principal, api.EventNodeForgotten, "node="+node)
	}
	return writeDone(w, err)
}

func (s *Server) getMetrics(w http.ResponseWriter, r request) error {
	s.metrics.ServeHTTP(w, r.Request)
	return nil
}
