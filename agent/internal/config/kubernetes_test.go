package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestKubernetesSettings(t *testing.T) {
	for text, want := range map[string]Kubernetes{
		`node: n1`:       {},
		`kubernetes: {}`: {Enabled: true},
		`kubernetes: {kubeconfig: kc, namespace: lux}`: {Enabled: true, Kubeconfig: "/etc/muster/kc", Namespace: "lux"},
	} {
		if c, err := testMachine().parse("f", "/etc/muster", []byte(text)); err != nil || c.Kubernetes != want {
			t.Errorf("%s: got %+v, %v", text, c.Kubernetes, err)
		}
	}
	for text, want := range map[string]string{
		`kubernetes: true`:             "kubernetes: must be",
		`kubernetes: {namespace: Lux}`: `kubernetes.namespace: "Lux" is not a namespace`,
		"kubernetes: {}\nreconcilers: [{name: kubernetes, check: ./k.sh}]": "rename the one at f:2",
	} {
		if _, err := testMachine().parse("f", "/etc/muster", []byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
