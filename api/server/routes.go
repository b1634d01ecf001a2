package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/mux"

	"github.com/muster/muster/api"
)

// A route is one method of one path. A GET route also answers HEAD.
type route struct {
	method, path string
	needs        permission
	params       []param
	handle       func(http.ResponseWriter, request) error
}

// request is a request that has passed its route's checks.
type request struct {
	*http.Request
	caller caller
}

func (s *Server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		{get, api.PathFleet, readFleet, []param{viewParam}, s.getFleet},
		{get, api.PathFleet + "/{name}", readFleet, nil, s.getEntry},
		{get, api.PathReconcilers, readFleet, nil, s.getLocal},
		{post, api.PathReconcilers + "/{name}/report", reportFleet, nil, s.postReport},
		{get, api.PathNodes, readFleet, nil, s.getNodes},
		{http.MethodDelete, api.PathNodes + "/{id}", operateFleet, nil, s.deleteNode},
		{get, api.PathWatch, readFleet, nil, s.watch},
		{get, api.PathEstate, readEstate, nil, bounded(s.getEstate)},
		{get, api.PathEstateDrift, readEstate, nil, bounded(s.getDrift)},
		{post, api.PathEstateReconcile, reconcileEstate, nil, bounded(s.postReconcile)},
		{get, api.PathAudit, readAudit, []param{afterParam, limitParam}, bounded(s.getAudit)},
		{get, "/healthz", public, nil, getHealth},
		{get, "/readyz", public, nil, s.getReady},
		{get, "/openapi.yaml", public, nil, getOpenAPI},
	}
}

func (s *Server) router() *mux.Router {
	// A path is matched as it was sent: never redirected, and split before it
	// is unescaped.
	router := mux.NewRouter().SkipClean(true).UseEncodedPath()
	for _, rt := range s.routes() {
		methods := []string{rt.method}
		if rt.method == http.MethodGet {
			methods = append(methods, http.MethodHead)
		}
		router.Path(rt.path).Methods(methods...).Handler(s.adapt(s.guard(rt)))
	}
	router.NotFoundHandler = s.adapt(unmatched(router))
	router.MethodNotAllowedHandler = router.NotFoundHandler
	return router
}

// guard puts a route's access and query checks before its handler.
func (s *Server) guard(rt route) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if rt.needs.public {
			return rt.handle(w, request{Request: r})
		}
		who, err := s.gate.identify(r)
		if err != nil {
			return err
		}
		if err := authorize(who, rt.needs); err != nil {
			return err
		}
		if err := checkQuery(r.URL.RawQuery, rt.params); err != nil {
			return err
		}
		return rt.handle(w, request{r, who})
	}
}

// bounded gives a handler that waits on the control plane a deadline.
func bounded(handle func(http.ResponseWriter, request) error) func(http.ResponseWriter, request) error {
	return func(w http.ResponseWriter, r request) error {
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		return handle(w, request{r.WithContext(ctx), r.caller})
	}
}

func unmatched(router *mux.Router) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		allowed := strings.Join(allowedMethods(router, *r), ", ")
		if allowed == "" {
			return api.NewProblem(api.CodeNotFound, "there is no such route; /openapi.yaml lists them")
		}
		w.Header().Set("Allow", allowed)
		return api.NewProblem(api.CodeMethodNotAllowed, fmt.Sprintf("this route takes %s, not %s", allowed, clip(r.Method)))
	}
}

func allowedMethods(router *mux.Router, r http.Request) []string {
	var allowed []string
	for _, r.Method = range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete} {
		var match mux.RouteMatch
		if router.Match(&r, &match) && match.MatchErr == nil {
			allowed = append(allowed, r.Method)
		}
	}
	return allowed
}

func (r request) pathValue(name string) string {
	// net/http has already refused a path with a bad escape.
	value, _ := url.PathUnescape(mux.Vars(r.Request)[name])
	return value
}
