package server

import (
	"cmp"
	"net/http"
)

// request is a request that has passed its route's checks.
type request struct {
	*http.Request
	action action
	caller caller
	// policy is the one that admitted the request.
	policy *Policy
}

// guard puts a route's access and query checks before its handler.
func guard(rt route) handler {
	return func(w http.ResponseWriter, r *http.Request, g *gate) error {
		if rt.action == public {
			return rt.handle(w, request{Request: r})
		}
		admitted, err := g.admit(r, rt.action)
		if err != nil {
			return err
		}
		if err := checkQuery(r.URL.RawQuery, rt.params); err != nil {
			return err
		}
		return rt.handle(w, admitted)
	}
}

func (g *gate) admit(raw *http.Request, a action) (request, error) {
	who, err := g.identify(raw)
	if err != nil {
		return request{}, err
	}
	r := request{raw, a, who, g.policy}
	return r, g.policy.authorize(who, a, cmp.Or(r.pathValue("name"), r.pathValue("id")))
}

// readmit holds a long request to the tokens, grants and policy of this moment.
func (s *Server) readmit(r request) (request, error) { return s.gate.Load().admit(r.Request, r.action) }

func (r request) may(a action, resource string) bool { return r.policy.allows(r.caller, a, resource) }
