// Package standin is a stand-in validator for tests and the demo. It answers the
// health, height and info calls of luxd's HTTP API, and runs no chain.
package standin

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The words that a validator's health may be.
const (
	Healthy = "healthy"
	// Unready is live, and reports itself unhealthy.
	Unready = "unready"
	// Bootstrapping is Unready, and gives no height.
	Bootstrapping = "bootstrapping"
	// Dead fails its liveness check too.
	Dead = "dead"
)

// Validator is a stand-in's settings.
type Validator struct {
	Version, PathPrefix string
	// Health is one of the words above. A Version that holds "bad" is Unready.
	Health string
	// Height is fixed if it is not 0. Otherwise it follows the clock, so that all
	// stand-ins agree.
	Height uint64
	// ReadyAt is when it stops Bootstrapping.
	ReadyAt time.Time
	// Dir, if not empty, may hold the files health, height and inbound. They are
	// read at each request, and outrank the settings.
	Dir string
}

type object = map[string]any

func (v Validator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, prefixed := strings.CutPrefix(r.URL.Path, v.PathPrefix)
	switch health := v.health(); {
	case !prefixed || !slices.Contains([]string{"/health/liveness", "/health", "/bc/P", "/info"}, path):
		http.NotFound(w, r)
	case path == "/health/liveness" && health == Dead:
		reply(w, http.StatusServiceUnavailable, object{"checks": object{}, "healthy": false})
	case path == "/health/liveness":
		reply(w, http.StatusOK, object{"checks": object{}, "healthy": true})
	case path == "/bc/P" && health == Bootstrapping:
		http.Error(w, "the chain is still bootstrapping", http.StatusServiceUnavailable)
	case r.Method != http.MethodPost || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		http.Error(w, "send JSON by POST", http.StatusUnsupportedMediaType)
	default:
		v.call(w, r, path, health)
	}
}

func (v Validator) call(w http.ResponseWriter, r *http.Request, path, health string) {
	var request struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&request)
	answer := object{"jsonrpc": "2.0", "id": request.ID}
	if err != nil {
		answer["error"] = object{"code": -32700, "message": "parse error"}
	} else if result := v.result(path+" "+request.Method, health); result == nil {
		answer["error"] = object{"code": -32601, "message": "no such method"}
	} else {
		answer["result"] = result
	}
	reply(w, http.StatusOK, answer)
}

func (v Validator) result(call, health string) object {
	switch call {
	case "/health health.health":
		return object{"healthy": health == Healthy, "checks": v.checks(health)}
	case "/bc/P platform.getHeight":
		return object{"height": strconv.FormatUint(v.height(), 10)}
	case "/info info.isBootstrapped":
		return object{"isBootstrapped": health != Bootstrapping}
	case "/info info.peers":
		return object{"numPeers": "0", "peers": []object{}}
	case "/info info.getNodeVersion":
		return object{"version": v.Version}
	}
	return nil
}

func (v Validator) checks(health string) object {
	network := object{"connectedPeers": 0}
	if count, err := strconv.ParseUint(v.file("inbound"), 10, 64); err == nil {
		network["primary network validator health"] = object{"ingressConnectionCount": count}
	}
	checks := object{"network": object{"message": network}}
	if health != Healthy {
		checks["P"] = object{"error": "the stand-in is " + health}
	}
	return checks
}

func (v Validator) health() string {
	switch word := v.file("health"); {
	case word != "":
		return word
	case time.Now().Before(v.ReadyAt):
		return Bootstrapping
	case strings.Contains(v.Version, "bad"):
		return Unready
	default:
		return v.Health
	}
}

func (v Validator) height() uint64 {
	if height, err := strconv.ParseUint(v.file("height"), 10, 64); err == nil {
		return height
	}
	if v.Height != 0 {
		return v.Height
	}
	return uint64(time.Since(time.Unix(1_750_000_000, 0)).Abs() / (2 * time.Second))
}

// file returns a control file's text, or nothing if there is none.
func (v Validator) file(name string) string {
	if v.Dir == "" {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(v.Dir, name))
	return strings.TrimSpace(string(text))
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller may have gone
}
