package server

import (
	"net/http"
	"slices"
)

func (s *Server) getFleet(w http.ResponseWriter, r request) error {
	entries, err := s.fleet.Entries()
	if err != nil {
		return err
	}
	summary := r.URL.Query().Get(viewParam.name) == "summary"
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Nodes = orEmpty(entries[i].Nodes)
		if summary {
			entries[i].Nodes = nil
		}
	}
	return writeList(w, entries)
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
	body, err := readBody(w, r.Request)
	if err != nil {
		return err
	}
	report, err := parseReport(body)
	if err != nil {
		return err
	}
	if err := s.fleet.Report(r.pathValue("name"), report); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) getNodes(w http.ResponseWriter, _ request) error {
	roster := s.fleet.Roster()
	roster.Items = orEmpty(roster.Items)
	return writeJSON(w, roster)
}

func (s *Server) deleteNode(w http.ResponseWriter, r request) error {
	if err := s.fleet.Forget(r.pathValue("id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
