package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/agent/internal/lifecycle/gate"
)

func gateCommand() *cobra.Command {
	o := gate.Defaults()
	cmd := &cobra.Command{
		Use:   "gate --peer HOST:PORT...",
		Short: "Wait until enough of a validator's peers can be reached",
		Long: "Wait until enough of a validator's peers accept a TCP connection, as an init container or\n" +
			"systemd's ExecStartPre. Exit 0 means start; exit 1 means do not.",
		RunE: func(cmd *cobra.Command, morePeers []string) error {
			o.Peers = append(o.Peers, morePeers...)
			for _, known := range []gate.OnTimeout{gate.StartAnyway, gate.Fail} {
				if strings.EqualFold(string(o.OnTimeout), string(known)) {
					o.OnTimeout = known
				}
			}
			return gate.Wait(cmd.Context(), o, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.Peers, "peer", nil, "a peer's staking address, `HOST:PORT`; give one for each peer")
	flags.StringVar(&o.Listen, "listen", "", "answer on this validator's staking `ADDRESS` meanwhile, so that a cold start gets through")
	flags.IntVar(&o.MinPeers, "min-peers", o.MinPeers, "how many peers must be reached")
	flags.IntVar(&o.TimeoutSeconds, "timeout-seconds", o.TimeoutSeconds, "the longest wait")
	flags.IntVar(&o.CheckIntervalSeconds, "check-interval-seconds", o.CheckIntervalSeconds, "the time between attempts")
	flags.StringVar((*string)(&o.OnTimeout), "on-timeout", string(o.OnTimeout), "StartAnyway or Fail")
	return cmd
}
