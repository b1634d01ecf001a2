package server

import (
	"net/http"

	"github.com/muster/muster/api"
)

func (s *Server) getEstate(w http.ResponseWriter, r request) error {
	report, err := s.estate.Report(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, wireReport(report))
}

func (s *Server) getDrift(w http.ResponseWriter, r request) error {
	drift, err := s.estate.Drift(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, wireDrift(drift))
}

func (s *Server) postReconcile(w http.ResponseWriter, r request) error {
	report, err := s.estate.Trigger(r.Context(), r.caller.principal)
	if err != nil {
		return err
	}
	return writeJSON(w, wireReport(report))
}

func wireReport(report api.EstateReport) api.EstateReport {
	report.Entries = orEmpty(report.Entries)
	return report
}

func wireDrift(drift api.EstateDrift) api.EstateDrift {
	drift.Items = orEmpty(drift.Items)
	return drift
}
