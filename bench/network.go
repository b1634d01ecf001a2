package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
)

// Each part has a namespace to itself, so its ports can be fixed.
const (
	maxNodes  = 4000
	agentPort = 7000
	nodePort  = 10000
	serfPort  = 20000
)

func loopback(port int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port))
}

// inNamespace is this program again, in a network namespace of its own.
func inNamespace(args ...string) *exec.Cmd {
	cmd := exec.Command("unshare", append([]string{"--map-root-user", "--net", os.Args[0]}, args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

// raiseLoopback refuses a namespace that is in use, whose firewall is not ours.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			return errors.New("this network namespace is in use: leave out -inside")
		}
	}
	_, err = output("", "ip", "link", "set", "lo", "up")
	return err
}

func output(input, program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return out, nil
}

// addRule puts an nftables rule on arriving packets, with a counter of that name.
func addRule(name, match, verdict string) error {
	_, err := output(fmt.Sprintf(`add table ip bench
add chain ip bench in { type filter hook input priority 0; }
add counter ip bench %[1]s
add rule ip bench in %[2]s counter name %[1]s %[3]s
`, name, match, verdict), "nft", "-f", "-")
	return err
}

func clearRules() error {
	_, err := output("", "nft", "delete", "table", "ip", "bench")
	return err
}

// A count is of whole IP packets, headers included.
type count struct{ Packets, Bytes float64 }

// takeCount reads a counter and sets it to zero.
func takeCount(name string) (count, error) {
	out, err := output("", "nft", "-j", "reset", "counter", "ip", "bench", name)
	if err != nil {
		return count{}, err
	}
	var listing struct{ Nftables []struct{ Counter *count } }
	err = json.Unmarshal(out, &listing)
	for _, item := range listing.Nftables {
		if item.Counter != nil {
			return *item.Counter, nil
		}
	}
	return count{}, errors.Join(err, fmt.Errorf("nft did not list the counter %s", name))
}
