package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/api"
)

func (n *node) awaitStatus(status int, token, path string) {
	n.t.Helper()
	eventually(n.t, n.name+" to answer "+path+" with "+http.StatusText(status), func() error {
		a := n.request(token, "GET", path, "")
		return unless(a.status == status, a.body)
	})
}

func TestGrantsAndTokensWorkOnEveryNodeAndWithoutQuorum(t *testing.T) {
	t.Parallel()
	const bob = "a-token-for-bob-to-use"
	c := newCluster(t, 4, `auth: {tokens: [{principal: bob, token: "${file:../bob}", roles: [viewer]}]}`)
	c.write("bob", bob)
	c.start()
	n1, n4 := c.node("n1"), c.node("n4")
	wantText(t, n4.want(http.StatusUnauthorized, "", "GET", api.PathFleet, "").problem.Detail, "token")
	wantText(t, n4.want(http.StatusForbidden, bob, "GET", api.PathAudit, "").problem.Detail, "auditor")

	_, err := n1.client.CreateGrant(t.Context(), api.Grant{Principal: "bob", Role: api.RoleAuditor})
	must(t, err)
	n1.want(http.StatusOK, bob, "GET", api.PathAudit, "")
	mint := func(principal string) api.MintedToken {
		minted, err := n1.client.MintToken(t.Context(), api.TokenRequest{Principal: principal, Scopes: []api.Scope{api.ScopeFleetRead}})
		must(t, err)
		return minted
	}
	kept, revoked := mint("dashboard"), mint("intern")
	n4.awaitStatus(http.StatusOK, revoked.Secret, api.PathFleet)
	n4.want(http.StatusOK, bob, "GET", api.PathAudit, "")
	n4.want(http.StatusForbidden, kept.Secret, "GET", api.PathEstate, "")
	n1.do("token", "revoke", revoked.ID)
	n4.awaitStatus(http.StatusUnauthorized, revoked.Secret, api.PathFleet)

	n4.stop()
	for _, n := range c.running() {
		n.kill()
	}
	n4.start()
	n4.want(http.StatusOK, kept.Secret, "GET", api.PathFleet, "")
	n4.want(http.StatusUnauthorized, revoked.Secret, "GET", api.PathFleet, "")
	n4.want(http.StatusOK, bob, "GET", api.PathReconcilers+"/disk/passes", "") // which takes the granted role
	for path, data := range contents(t, c.dir) {
		if strings.Contains(data, kept.Secret) {
			t.Errorf("%s holds a minted token's secret", path)
		}
	}
}

func TestADeclaredObjectThatIsDeletedComesBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "estate: ../estate.yaml")
	c.write("estate.yaml", "grants: [{principal: bob, role: operator}]")
	c.start()
	n := c.nodes[0]
	n.awaitEntry("estate", "applied", is(api.HealthConverged))
	n.do("estate", "grant", "delete", "bob/operator/-")
	n.awaitEntry("estate", "drifted", is(api.HealthDegraded))
	wantText(t, n.do("estate", "drift"), "bob/operator/-", "missing")
	n.do("estate", "reconcile")
	wantText(t, n.do("estate", "grant", "list"), "bob")
	ledger := ledgerSince(n, 0)
	caller, _, _ := strings.Cut(ledger[1], " ")
	wantText(t, caller, "unix:")
	wantLines(t, ledger, "config-reconciler role-granted", caller+" role-revoked", caller+" estate-reconcile-triggered", "config-reconciler role-granted")
	if export := n.do("ledger", "--export"); strings.Count(export, "}\n") != len(ledger) {
		t.Errorf("the export is:\n%s", export)
	}
}

func TestTLSAndPolicyFollowAReload(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, `auth: {policyFile: site.cedar, tokens: [{principal: ci, token: "${file:token}", roles: [admin]}]}`)
	n := c.nodes[0]
	n.apiExtra = []string{"tls: {certFile: api.crt, keyFile: api.key}"}
	writeFile(t, n.path("token"), "the-first-token-of-two\n")
	writeFile(t, n.path("site.cedar"), "// nothing yet")
	writeCertificate(t, n)
	c.start()
	overTLS := func() (string, int) {
		return run(t, musterBin, "--addr", "https://"+n.api, "--ca-file", n.path("api.crt"), "--token-file", n.path("token"), "nodes")
	}
	if out, code := overTLS(); code != 0 {
		t.Fatal(out)
	}
	if out, code := run(t, musterBin, "--addr", "https://"+n.api, "nodes"); code == 0 || !strings.Contains(out, "--ca-file") {
		t.Errorf("without the authority: %d, %s", code, out)
	}

	writeFile(t, n.path("site.cedar"), `forbid (principal, action == Action::"no:Such", resource);
forbid (principal, action == Action::"nor:This", resource);`)
	out, _ := run(t, agentBin, "validate", "--config", n.configure())
	wantText(t, out, "site.cedar:1", "site.cedar:2", "UNKNOWN_ACTION")

	writeCertificate(t, n)
	writeFile(t, n.path("token"), "the-second-token-of-two\n")
	writeFile(t, n.path("site.cedar"), `forbid (principal, action == Action::"observability:ReadSubstrate", resource);`)
	n.reload()
	eventually(t, "the new certificate, token and policy", func() error {
		out, _ := overTLS()
		return unless(strings.Contains(out, "polic"), out)
	})
}

func writeCertificate(t *testing.T, n *node) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	writeFile(t, n.path("api.crt"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	writeFile(t, n.path("api.key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}
