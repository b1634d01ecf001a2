package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func runGate(t *testing.T, args string) (string, int) {
	return run(t, agentBin, strings.Fields("gate --check-interval-seconds 1 "+args)...)
}

func TestGatesLetEachOtherThroughAColdStart(t *testing.T) {
	t.Parallel()
	port, said := freePorts(t, 3), make(chan string)
	peers := fmt.Sprintf("--peer %s --peer %s,%s", loopback(port), loopback(port+1), loopback(port+2))
	for i := range 3 {
		go func() {
			out, code := runGate(t, fmt.Sprintf("--on-timeout Fail --timeout-seconds 60 --listen %s %s", loopback(port+i), peers))
			said <- fmt.Sprint(strings.TrimSpace(out), "; exit ", code)
		}()
	}
	for range 3 {
		wantText(t, <-said, "reached 2 of the 2 peers needed; starting; exit 0")
	}
}

func TestAGatesExitCodeSaysWhetherToStart(t *testing.T) {
	t.Parallel()
	absent := loopback(freePorts(t, 1))
	for _, c := range []struct {
		args, says string
		code       int
	}{
		{"--timeout-seconds 1", "starting anyway", 0},
		{"--timeout-seconds 1 --on-timeout fail", "waiting for " + absent + " (connection refused)", 1},
		{"--on-timeout Shrug", `--on-timeout "Shrug" is not known`, 1},
		{"--min-peers -1", "--min-peers is -1", 1},
		{"--listen 127.0.0.1", "--listen", 1},
	} {
		out, code := runGate(t, "--peer "+absent+" "+c.args)
		if wantText(t, out, c.says); code != c.code {
			t.Errorf("%s: exit %d, want %d", c.args, code, c.code)
		}
	}
}
