//go:build integration

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// kubelet stands in for the scheduler, the kubelet and cluster DNS. It binds each
// validator's pod, gives it a loopback address of its own, runs the real gate
// with the init container's arguments, and then runs a stand-in validator at the
// image's tag. It never starts a pod whose tag is "unpullable".
type kubelet struct {
	*kubePlane
	mu        sync.Mutex
	addresses map[string]string
	// gates holds what each pod's first gate printed, and uids its UIDs in order.
	gates map[string]string
	uids  map[string][]string
}

type kubePod struct {
	Metadata metav1.ObjectMeta
	Spec     struct{ InitContainers, Containers []kubeContainer }
}

type kubeContainer struct {
	Image         string
	Command, Args []string
	EnvFrom       []struct{ ConfigMapRef struct{ Name string } }
	Ports         []struct{ ContainerPort int }
}

func (k *kubePlane) startKubelet() *kubelet {
	l := &kubelet{kubePlane: k, addresses: map[string]string{}, gates: map[string]string{}, uids: map[string][]string{}}
	var running sync.WaitGroup
	running.Go(func() {
		stops := map[types.UID]context.CancelFunc{}
		for ctx := k.t.Context(); ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			list, _ := kubeGet[struct{ Items []kubePod }](k, kubeCore+"pods") // the next round tries again
			for _, p := range list.Items {
				if stops[p.Metadata.UID] == nil && p.Metadata.Labels["lux.network/network"] != "" {
					podCtx, stop := context.WithCancel(ctx)
					stops[p.Metadata.UID] = stop
					running.Go(func() { l.runPod(podCtx, p) })
				}
				if stop := stops[p.Metadata.UID]; stop != nil && p.Metadata.DeletionTimestamp != nil {
					stop()
				}
			}
		}
	})
	k.t.Cleanup(running.Wait)
	return l
}

// address is the same for a pod's name and for its successors.
func (l *kubelet) address(pod string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.addresses[pod] == "" {
		l.addresses[pod] = fmt.Sprint("127.77.0.", len(l.addresses)+1)
	}
	return l.addresses[pod]
}

func (l *kubelet) history(pod string) (uids []string, firstGate string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.uids[pod]), l.gates[pod]
}

func (l *kubelet) runPod(ctx context.Context, p kubePod) {
	name := p.Metadata.Name
	l.mu.Lock()
	l.uids[name] = append(l.uids[name], string(p.Metadata.UID))
	l.mu.Unlock()
	_, err := l.post(kubeCore+"pods/"+name+"/binding", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Binding", "metadata": {"name": %q}, "target": {"name": "stand-in"}}`, name))
	if err == nil {
		err = l.runContainers(ctx, p)
	}
	if err != nil && ctx.Err() == nil {
		l.t.Logf("the pod %s stopped: %v", name, err)
	}
	<-ctx.Done()
	_ = l.remove(kubeCore+"pods/"+name, fmt.Sprintf(`{"gracePeriodSeconds": 0, "preconditions": {"uid": %q}}`, p.Metadata.UID)) // it fails as the test ends
}

func (l *kubelet) setStatus(p kubePod, status string) error {
	return l.patch(kubeCore+"pods/"+p.Metadata.Name+"/status", fmt.Sprintf(`{"metadata": {"uid": %q}, "status": {%s}}`, p.Metadata.UID, status))
}

func (l *kubelet) runContainers(ctx context.Context, p kubePod) error {
	ip, c := l.address(p.Metadata.Name), p.Spec.Containers[0]
	tag := c.Image[strings.LastIndexByte(c.Image, ':')+1:]
	if tag == "unpullable" {
		return l.setStatus(p, `"containerStatuses": [{"name": "luxd", "state": {"waiting": {"reason": "ImagePullBackOff"}}}]`)
	}
	if err := l.setStatus(p, fmt.Sprintf(`"podIP": %q, "podIPs": [{"ip": %[1]q}], "startTime": %q`, ip, time.Now().UTC().Format(time.RFC3339))); err != nil {
		return err
	}
	if err := l.runGate(ctx, p, ip); err != nil {
		return err
	}
	// The stand-in validator has no staking port, so this takes its place.
	staking, err := net.Listen("tcp", fmt.Sprint(ip, ":", c.Ports[1].ContainerPort))
	if err != nil {
		return err
	}
	defer staking.Close()
	address := fmt.Sprint(ip, ":", c.Ports[0].ContainerPort)
	validator := exec.CommandContext(ctx, agentBin, "stand-in", "--listen", address, "--version", tag)
	if err := validator.Start(); err != nil {
		return err
	}
	// Every live pod is called Ready, so only Muster's own checks can catch a bad version.
	for ctx.Err() == nil && !answersLiveness(address) {
		time.Sleep(50 * time.Millisecond)
	}
	return errors.Join(l.setStatus(p, `"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]`), validator.Wait())
}

func answersLiveness(address string) bool {
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Second}).Get("http://" + address + "/ext/health/liveness")
	return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
}

func (l *kubelet) runGate(ctx context.Context, p kubePod, ip string) error {
	c := p.Spec.InitContainers[0]
	settings, err := kubeGet[struct{ Data map[string]string }](l.kubePlane, kubeCore+"configmaps/"+c.EnvFrom[0].ConfigMapRef.Name)
	if err != nil {
		return err
	}
	var peers []string
	podName := regexp.MustCompile(`^([a-z0-9-]+)\.` + p.Metadata.Labels["lux.network/network"] + `-headless\.lux\.svc(:\d+)$`)
	for peer := range strings.SplitSeq(settings.Data["PEERS"], ",") {
		parts := podName.FindStringSubmatch(peer)
		if parts == nil {
			return fmt.Errorf("cluster DNS would not know %q", peer)
		}
		peers = append(peers, l.address(parts[1])+parts[2])
	}
	settings.Data["PEERS"], settings.Data["POD_IP"] = strings.Join(peers, ","), ip
	args := slices.Concat(c.Command[1:], c.Args)
	for i := range args {
		for name, value := range settings.Data {
			args[i] = strings.ReplaceAll(args[i], "$("+name+")", value)
		}
	}
	out, err := exec.CommandContext(ctx, agentBin, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("its gate: %w: %s", err, out)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gates[p.Metadata.Name] = cmp.Or(l.gates[p.Metadata.Name], string(out))
	return nil
}
