package server

import (
	"errors"
	"net/http"

	"github.com/muster/muster/api"
)

func getHealth(w http.ResponseWriter, _ request) error {
	write(w, http.StatusOK, "text/plain; charset=utf-8", []byte("ok\n"))
	return nil
}

func (s *Server) getReady(w http.ResponseWriter, r request) error {
	_, err := s.fleet.Entries(0)
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		// Anyone may call this route, and the reason can name other nodes.
		return api.NewProblem(problem.Code, "this node cannot speak for the fleet; muster status says why")
	}
	if err != nil {
		return err
	}
	return getHealth(w, r)
}

func getOpenAPI(w http.ResponseWriter, _ request) error {
	write(w, http.StatusOK, "application/yaml", api.OpenAPI())
	return nil
}
