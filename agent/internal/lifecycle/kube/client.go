package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	// manager is the name under which fields are applied.
	manager        = "muster"
	requestTimeout = 10 * time.Second
	namespaceFile  = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
)

// kind is a sort of object, and where the API serves it.
type kind struct{ name, group, version, resource string }

var (
	luxNetworks  = kind{"LuxNetwork", "lux.network", "v1alpha1", "luxnetworks"}
	statefulSets = kind{"StatefulSet", "apps", "v1", "statefulsets"}
	budgets      = kind{"PodDisruptionBudget", "policy", "v1", "poddisruptionbudgets"}
	services     = kind{"Service", "", "v1", "services"}
	configMaps   = kind{"ConfigMap", "", "v1", "configmaps"}
	pods         = kind{"Pod", "", "v1", "pods"}
)

func (k kind) apiVersion() string { return strings.TrimPrefix(k.group+"/"+k.version, "/") }

// client reaches one namespace.
type client struct {
	dynamic   dynamic.Interface
	namespace string
}

// connect reads the credentials, and sends nothing.
func connect(kubeconfig, namespace string) (*client, error) {
	config, own, err := credentials(kubeconfig)
	if err != nil {
		return nil, err
	}
	// A pass makes nine requests, and the default of five a second suits one network.
	config.Timeout, config.QPS, config.Burst = requestTimeout, 100, 200
	config.UserAgent = "muster-agent"
	d, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the Kubernetes credentials: %w", err)
	}
	return &client{dynamic: d, namespace: cmp.Or(namespace, own, metav1.NamespaceDefault)}, nil
}

// credentials never falls back on $KUBECONFIG, ~/.kube or a default address,
// which could be another cluster's.
func credentials(kubeconfig string) (config *rest.Config, namespace string, err error) {
	if kubeconfig == "" {
		return podCredentials()
	}
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(file)
	}
	if err == nil && file.Contexts[file.CurrentContext] == nil {
		err = errors.New("set its current-context to one of its contexts")
	}
	if err == nil {
		config, err = clientcmd.NewNonInteractiveClientConfig(*file, file.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot use kubernetes.kubeconfig: %w", err)
	}
	return config, file.Contexts[file.CurrentContext].Namespace, nil
}

func podCredentials() (*rest.Config, string, error) {
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, "", errors.New("this agent is not in a pod; set kubernetes.kubeconfig")
	}
	var namespace []byte
	if err == nil {
		namespace, err = os.ReadFile(namespaceFile)
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot use the pod's service account: %w", err)
	}
	return config, strings.TrimSpace(string(namespace)), nil
}

func (c *client) of(k kind) dynamic.ResourceInterface {
	return c.dynamic.Resource(schema.GroupVersionResource{Group: k.group, Version: k.version, Resource: k.resource}).Namespace(c.namespace)
}

// apply is a server-side apply that takes back any field that another has changed.
func (c *client) apply(ctx context.Context, k kind, name string, manifest fields, subresource ...string) error {
	text, err := json.Marshal(manifest)
	if err == nil {
		_, err = c.of(k).Patch(ctx, name, types.ApplyPatchType, text, metav1.PatchOptions{FieldManager: manager, Force: new(true)}, subresource...)
	}
	if err != nil {
		return fmt.Errorf("applying %s %s: %w", k.name, name, err)
	}
	return nil
}
