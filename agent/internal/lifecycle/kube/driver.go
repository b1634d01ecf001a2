package kube

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/muster/muster/agent/internal/lifecycle"
	"github.com/muster/muster/agent/reconcile"
	"github.com/muster/muster/api"
)

// driver drives a LuxNetwork as it was when the pass began.
type driver struct {
	network
	client *client
	// unreachable says why the resource could not be read for this pass. The
	// network is then an older copy, which must not be acted on.
	unreachable error
}

func (driver) Kind() api.NetworkDriver    { return api.DriverKube }
func (d driver) Definition() string       { return d.origin() }
func (d driver) Faults() []api.FieldError { return d.faults() }

// statefulSet is what is read of one.
type statefulSet struct {
	Metadata metav1.ObjectMeta
	Status   struct {
		ObservedGeneration int64
		UpdateRevision     string
	}
}

// revision is what a new pod would run. It is empty until the controller has
// seen the latest template, since updateRevision is the old one's till then.
func (s statefulSet) revision() string {
	if s.Status.ObservedGeneration < s.Metadata.Generation {
		return ""
	}
	return s.Status.UpdateRevision
}

// readSet returns the zero value if there is no StatefulSet.
func (d driver) readSet(ctx context.Context) (set statefulSet, err error) {
	live, err := d.client.of(statefulSets).Get(ctx, d.Name, metav1.GetOptions{})
	if err == nil {
		err = convert(live.Object, &set)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return set, fmt.Errorf("reading StatefulSet %s: %w", d.Name, err)
	}
	return set, nil
}

func (d driver) Observe(ctx context.Context, _ reconcile.Pass) (lifecycle.Observation, error) {
	if d.unreachable != nil {
		return lifecycle.Observation{}, d.unreachable
	}
	set, err := d.readSet(ctx)
	if err != nil {
		return lifecycle.Observation{}, err
	}
	var found struct{ Items []pod }
	live, err := d.client.of(pods).List(ctx, metav1.ListOptions{LabelSelector: d.selector().String(), Limit: 5 * lifecycle.MaxValidators})
	if err == nil {
		err = convert(live, &found)
	}
	if err != nil {
		return lifecycle.Observation{}, fmt.Errorf("listing the pods: %w", err)
	}
	return d.observation(set, found.Items), nil
}

func (n network) observation(set statefulSet, found []pod) lifecycle.Observation {
	seen := lifecycle.Observation{Revision: set.revision(), Managed: true}
	if seen.Revision == "" {
		seen.Waiting = "waiting for the controller manager to take up StatefulSet " + n.Name
	}
	own := map[string]pod{}
	for _, p := range found {
		if metav1.IsControlledBy(&p.Metadata, &set.Metadata) {
			own[p.Metadata.Name] = p
		}
	}
	for i := range n.spec.Validators {
		instance := lifecycle.Instance{Name: n.podName(i)}
		if p, exists := own[instance.Name]; exists {
			instance = p.instance()
		}
		seen.Instances = append(seen.Instances, instance)
	}
	return seen
}

// Replace deletes the pod that was seen, and leaves the StatefulSet to make the next.
func (d driver) Replace(ctx context.Context, _ reconcile.Pass, action lifecycle.Action) error {
	set, err := d.readSet(ctx)
	if err != nil {
		return err
	}
	if set.revision() != action.Revision {
		return errors.New("the StatefulSet has changed, so the pod would come back at another revision")
	}
	err = d.client.of(pods).Delete(ctx, action.Validator, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: new(types.UID(action.UID))},
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil // it has gone already
	}
	return err
}

func (d driver) Publish(ctx context.Context, status api.Network) error {
	if d.unreachable != nil {
		return d.unreachable
	}
	return d.client.publish(ctx, d.network, status)
}
