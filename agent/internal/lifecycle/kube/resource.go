package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/muster/muster/agent/internal/lifecycle"
	"github.com/muster/muster/api"
)

// deleteTimeout is how long a new leader waits before it deletes a pod again. It
// can be short, since a repeat names the same UID.
const deleteTimeout = 30 * time.Second

// network is a LuxNetwork. The CRD's schema fills in its defaults and bounds
// each field.
type network struct {
	metav1.ObjectMeta
	spec   networkSpec
	status networkStatus
	// unreadable says why the spec could not be decoded.
	unreadable error
}

type networkSpec struct {
	NetworkID  int64
	Validators int64
	Image      struct{ Repository, Tag, PullPolicy string }
	Command    []string
	Config     json.RawMessage
	PathPrefix string
	Ports      struct{ HTTP, Staking int64 }
	Storage    struct {
		Size             resource.Quantity
		StorageClassName string
	}
	Resources       map[string]map[string]resource.Quantity
	HealthPolicy    lifecycle.HealthPolicy
	UpgradeStrategy struct {
		StrategyType                         api.UpgradeStrategy
		StabilizationSeconds, MaxUnavailable int64
	}
	StartupGate struct {
		Image, OnTimeout                               string
		MinPeers, TimeoutSeconds, CheckIntervalSeconds int64
	}
}

// readNetwork cannot fail, so that one bad resource hides no other.
func readNetwork(u *unstructured.Unstructured) network {
	n := network{ObjectMeta: metav1.ObjectMeta{
		Name: u.GetName(), Namespace: u.GetNamespace(), UID: u.GetUID(), Generation: u.GetGeneration(),
		CreationTimestamp: u.GetCreationTimestamp(), DeletionTimestamp: u.GetDeletionTimestamp(),
	}}
	n.unreadable = convert(u.Object["spec"], &n.spec)
	if convert(u.Object["status"], &n.status) != nil {
		n.status = networkStatus{} // the next pass replaces it
	}
	return n
}

// convert goes by way of JSON.
func convert[From, To any](from From, to *To) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}

func scopeOf(namespace string) string { return namespace + "/" }

func (n network) origin() string { return scopeOf(n.Namespace) + string(n.UID) }

func (n network) lifecycleSpec() lifecycle.Spec {
	s, upgrade := n.spec, n.spec.UpgradeStrategy
	return lifecycle.Spec{
		Name: n.Name, Origin: n.origin(), Version: s.Image.Tag, Validators: s.Validators, PathPrefix: s.PathPrefix, Health: s.HealthPolicy,
		ActionTimeout: deleteTimeout,
		Upgrade: lifecycle.UpgradeStrategy{
			Type: upgrade.StrategyType, StabilizationSeconds: upgrade.StabilizationSeconds, MaxUnavailable: upgrade.MaxUnavailable,
		},
	}
}

// faults lists what the schema lets through, and lifecycle.Spec does not hold.
func (n network) faults() (faults []api.FieldError) {
	fail := func(field, format string, args ...any) {
		faults = append(faults, api.FieldError{Field: field, Message: fmt.Sprintf(format, args...)})
	}
	if n.unreadable != nil {
		fail("spec", "cannot be read: %.200s", n.unreadable)
		return faults
	}
	if ports := n.spec.Ports; ports.HTTP == ports.Staking {
		fail("ports.staking", "is %d, as ports.http is; change one of the two", ports.Staking)
	}
	if size := n.spec.Storage.Size; size.Sign() <= 0 {
		fail("storage.size", "is %s; use a size such as 100Gi", &size)
	}
	requests, limits := n.spec.Resources["requests"], n.spec.Resources["limits"]
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if request, limit := requests[name], limits[name]; request.Cmp(limit) > 0 {
			fail("resources.requests."+name, "is %s, over its limit of %s; change one of the two", &request, &limit)
		}
	}
	return faults
}

// namePattern suits a Service. Its length leaves room for the 11 characters that
// a pod's revision label adds within its 63, and so for the reconciler's prefix.
var namePattern = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,50}[a-z0-9])?$`)

func (n network) podName(index int64) string { return fmt.Sprint(n.Name, "-", index) }
