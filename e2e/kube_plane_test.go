//go:build integration

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	kubeManifests = "../deploy/kubernetes/"
	kubeAgentUser = "system:serviceaccount:lux:muster"
	kubeCore      = "/api/v1/namespaces/lux/"
	kubeSets      = "/apis/apps/v1/namespaces/lux/statefulsets/"
	kubeBudgets   = "/apis/policy/v1/namespaces/lux/poddisruptionbudgets/"
	kubeNetworks  = "/apis/lux.network/v1alpha1/namespaces/lux/luxnetworks/"
)

// kubePlane is a real etcd and kube-apiserver on loopback, and an administrator's
// client. The API server keeps an audit log of all that the agents ask.
type kubePlane struct {
	t        *testing.T
	dir, url string
	rest     *rest.RESTClient
	// admin is the path of the administrator's kubeconfig.
	admin string
}

func startKubePlane(t *testing.T) *kubePlane {
	port, token := freePorts(t, 3), rand.Text()
	etcd, peers := "http://"+loopback(port), "http://"+loopback(port+1)
	k := &kubePlane{t: t, dir: shortTempDir(t), url: "https://" + loopback(port+2)}
	writeFile(t, k.path("tokens.csv"), token+",admin,admin,system:masters\n")
	writeFile(t, k.path("accounts.key"), signingKey(t))
	writeFile(t, k.path("audit.yaml"), `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Request, verbs: [delete], users: ["`+kubeAgentUser+`"]}
  - {level: Metadata, users: ["`+kubeAgentUser+`"]}
`)
	k.run("etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	k.run("kube-apiserver", "--etcd-servers="+etcd, "--cert-dir=certs", fmt.Sprint("--secure-port=", port+2),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--external-hostname=127.0.0.1",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.99.0.0/24",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--service-account-issuer="+k.url, "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--audit-policy-file=audit.yaml", "--audit-log-path=audit.log")
	k.admin = k.path("admin.kubeconfig")
	writeFile(t, k.admin, k.kubeconfig(token))
	eventually(t, "the API server to be ready", func() error {
		if err := k.connect(); err != nil {
			return err
		}
		return k.rest.Get().AbsPath("/readyz").Do(t.Context()).Error()
	})
	return k
}

func (k *kubePlane) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", k.admin)
	if err != nil {
		return err
	}
	config.QPS = -1
	k.rest, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	return err
}

func (k *kubePlane) startControllers() {
	k.run("kube-controller-manager", "--kubeconfig="+k.admin, "--bind-address=127.0.0.1", "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=200", "--kube-api-burst=400", "--controllers=statefulset,garbagecollector,serviceaccount,disruption,namespace")
}

func (k *kubePlane) path(name string) string { return filepath.Join(k.dir, name) }

// run starts a program from PATH. The first to start is the last to stop.
func (k *kubePlane) run(program string, args ...string) {
	log, err := os.Create(k.path(program + ".log"))
	must(k.t, err)
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = k.dir, environment(), log, log
	must(k.t, cmd.Start())
	k.t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if lines := readLines(log.Name()); k.t.Failed() {
			k.t.Logf("the end of the log of %s:\n%s", program, strings.Join(lines[max(0, len(lines)-8):], "\n"))
		}
	})
}

func signingKey(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}

func (k *kubePlane) kubeconfig(token string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test,
  clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}],
  users: [{name: test, user: {token: %q}}],
  contexts: [{name: test, context: {cluster: test, user: test, namespace: lux}}]}`, k.url, k.path("certs/apiserver.crt"), token)
}

// agentKubeconfig holds a token of the shipped service account, and nothing more.
func (k *kubePlane) agentKubeconfig() string {
	var reply struct{ Status struct{ Token string } }
	text, err := k.post(kubeCore+"serviceaccounts/muster/token", `{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest"}`)
	must(k.t, err)
	must(k.t, json.Unmarshal(text, &reply))
	return k.kubeconfig(reply.Status.Token)
}

func (k *kubePlane) send(request *rest.Request, path string) ([]byte, error) {
	result := request.AbsPath(strings.TrimSuffix(path, "/")).Do(k.t.Context())
	text, _ := result.Raw()
	return text, result.Error()
}

func (k *kubePlane) post(path, body string) ([]byte, error) {
	return k.send(k.rest.Post().Body([]byte(body)), path)
}

func (k *kubePlane) patch(path, body string) error {
	_, err := k.send(k.rest.Patch(types.MergePatchType).Body([]byte(body)), path)
	return err
}

func (k *kubePlane) remove(path, options string) error {
	_, err := k.send(k.rest.Delete().Body([]byte(options)), path)
	return err
}

// apply refuses unknown fields, as kubectl does.
func (k *kubePlane) apply(path, manifest string) error {
	_, err := k.send(k.rest.Patch(types.ApplyPatchType).Param("fieldManager", "test").Param("fieldValidation", "Strict").Body([]byte(manifest)), path)
	return err
}

// applyFile applies each object of a shipped manifest.
func (k *kubePlane) applyFile(t *testing.T, name string) {
	t.Helper()
	file, err := os.Open(kubeManifests + name)
	must(t, err)
	defer file.Close()
	for decoder := yaml.NewYAMLOrJSONDecoder(file, 4096); ; {
		var u unstructured.Unstructured
		if err := decoder.Decode(&u); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		path := "/apis/" + u.GetAPIVersion()
		if u.GetAPIVersion() == "v1" {
			path = "/api/v1"
		}
		if u.GetNamespace() != "" {
			path += "/namespaces/" + u.GetNamespace()
		}
		text, err := u.MarshalJSON()
		must(t, err)
		must(t, k.apply(path+"/"+strings.ToLower(u.GetKind())+"s/"+u.GetName(), string(text)))
	}
}

func kubeGet[T any](k *kubePlane, path string) (found T, err error) {
	text, err := k.send(k.rest.Get(), path)
	if err != nil {
		return found, err
	}
	return found, json.Unmarshal(text, &found)
}

// kubeAwait waits until what is at path is as wanted.
func kubeAwait[T any](t *testing.T, k *kubePlane, path, what string, ok func(T) bool) (found T) {
	t.Helper()
	eventually(t, path+" "+what, func() (err error) {
		if found, err = kubeGet[T](k, path); err != nil {
			return err
		}
		return unless(ok(found), found)
	})
	return found
}

// auditEvent is one request of an agent's, as the API server recorded it.
type auditEvent struct {
	Verb           string
	ObjectRef      struct{ Resource, Subresource, Name string }
	ResponseStatus struct{ Code int }
	RequestObject  struct{ Preconditions struct{ UID string } }
}

// audit returns the requests for which keep is true, in order.
func (k *kubePlane) audit(t *testing.T, keep func(auditEvent) bool) (events []auditEvent) {
	for _, line := range readLines(k.path("audit.log")) {
		var e auditEvent
		if must(t, json.Unmarshal([]byte(line), &e)); keep(e) {
			events = append(events, e)
		}
	}
	return events
}
