package server

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/muster/muster/api"
)

// ownPrefix starts the names of built-in reconcilers, which sign their ledger entries.
const ownPrefix = "muster-"

func (s *Server) tokenRoutes() []route {
	return []route{
		{get, api.PathTokens, listTokens, nil, listing(s.minted, Minted.List)},
		{post, api.PathTokens, mintToken, nil, bounded(s.postToken)},
		{del, api.PathTokens + "/{id}", revokeToken, nil, bounded(s.deleteToken)},
	}
}

func (s *Server) postToken(w http.ResponseWriter, r request) error {
	var asked api.TokenRequest
	err := readObject(w, r, "request for a token", []field{
		{name: "principal", set: setHolder(&asked.Principal), ifAbsent: required},
		{name: "description", set: setLine(&asked.Description, true)},
		{name: "roles", set: setChoices(&asked.Roles, api.Roles())},
		{name: "scopes", set: setChoices(&asked.Scopes, api.Scopes())},
		{name: "expiresInSeconds", set: setWhole(&asked.ExpiresInSeconds, 1, maxSeconds)},
	})
	if err != nil {
		return err
	}
	token, err := tokenFor(r.caller, asked, s.now().UTC())
	if err != nil {
		return err
	}
	minted, err := s.minted.Mint(r.Context(), token)
	if err != nil {
		return err
	}
	return writeStatus(w, http.StatusCreated, minted)
}

// setHolder refuses the names that the ledger keeps for the agent's own work and
// for callers with no token.
func setHolder(to *string) setter {
	return func(value json.RawMessage) string {
		fault := setLine(to, false)(value)
		name := strings.ToLower(*to)
		if name == api.PrincipalReconciler || name == anonymous || strings.HasPrefix(name, unixPrefix) || strings.HasPrefix(name, ownPrefix) {
			return "is kept for the agent itself and for callers with no token; choose another"
		}
		return fault
	}
}

func (s *Server) deleteToken(w http.ResponseWriter, r request) error {
	return writeDone(w, s.minted.Revoke(r.Context(), r.caller.principal, r.pathValue("id")))
}
