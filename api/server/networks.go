package server

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/muster/muster/api"
)

func (s *Server) networkRoutes() []route {
	const one = api.PathNetworks + "/{name}"
	return []route{
		{get, api.PathNetworks, readFleet, nil, bounded(s.getNetworks)},
		{get, one, readFleet, nil, bounded(s.getNetwork)},
		{post, one + "/retry", retryUpgrade, nil, bounded(s.postRetry)},
		{post, one + "/abort", abortUpgrade, nil, bounded(s.postAbort)},
	}
}

func (s *Server) listNetworks(r request) ([]api.Network, error) {
	networks, err := s.networks.List(r.Context())
	networks = slices.Clone(networks)
	for i, n := range networks {
		networks[i].Reasons, networks[i].Validators = orEmpty(n.Reasons), orEmpty(n.Validators)
	}
	return networks, err
}

func (s *Server) getNetworks(w http.ResponseWriter, r request) error {
	networks, err := s.listNetworks(r)
	if err != nil {
		return err
	}
	return writeList(w, networks)
}

func (s *Server) getNetwork(w http.ResponseWriter, r request) error {
	networks, err := s.listNetworks(r)
	if err != nil {
		return err
	}
	name := r.pathValue("name")
	for _, n := range networks {
		if n.Name == name {
			return writeJSON(w, n)
		}
	}
	return api.NewProblem(api.CodeNotFound, fmt.Sprintf("no network named %q has been evaluated", clip(name)))
}

func (s *Server) postRetry(w http.ResponseWriter, r request) error {
	return writeDone(w, s.networks.Retry(r.Context(), r.caller.principal, r.pathValue("name")))
}

func (s *Server) postAbort(w http.ResponseWriter, r request) error {
	return writeDone(w, s.networks.Abort(r.Context(), r.caller.principal, r.pathValue("name")))
}
