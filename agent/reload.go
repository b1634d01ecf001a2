package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/agent/internal/config"
	"github.com/muster/muster/gossip"
)

func (n *node) reload() error {
	n.reloading.Lock()
	defer n.reloading.Unlock()
	err := n.applyFile()
	n.gossip.UpdateFacts(func(f *gossip.Facts) { f.ReloadRefused = err != nil })
	return err
}

func (n *node) applyFile() error {
	c, err := config.Open(n.options.ConfigFile)
	if err != nil {
		return err
	}
	// The file was checked as a whole, so it is taken whole or not at all.
	if keys := needRestart(n.config, c); len(keys) > 0 {
		return fmt.Errorf("a change of %s needs a restart", strings.Join(keys, ", "))
	}
	if err := checkRegistrations(n.options.Reconcilers, c); err != nil {
		return err
	}
	if keys := c.Cluster.Keys; keys != nil {
		if err := errors.Join(n.gossip.SetKeys(keys), n.port.SetKeys(keys)); err != nil {
			return err
		}
	}
	n.live.Store(&c)
	n.server.SetAccess(c.Auth.Access())
	n.outdateJobs()
	n.logger.Info("reloaded", "reconcilers", len(c.Reconcilers))
	return nil
}

// needRestart names the keys that differ, and that a reload cannot apply.
func needRestart(was, is config.Config) []string {
	differs := map[string]bool{
		"node":              was.Node != is.Node,
		"dataDir":           was.DataDir != is.DataDir,
		"freshnessFloor":    was.FreshnessFloor != is.FreshnessFloor,
		"estate":            was.Estate != is.Estate,
		"kubernetes":        was.Kubernetes != is.Kubernetes,
		"api.listen":        was.API.Listen != is.API.Listen,
		"api.socket":        was.API.Socket != is.API.Socket,
		"api.socketGroup":   was.API.SocketGroup != is.API.SocketGroup,
		"api.tls":           (was.API.Certificate == nil) != (is.API.Certificate == nil),
		"cluster.enabled":   was.Cluster.Enabled != is.Cluster.Enabled,
		"cluster.name":      was.Cluster.Name != is.Cluster.Name,
		"cluster.bind":      was.Cluster.Bind != is.Cluster.Bind,
		"cluster.advertise": was.Cluster.Advertise != is.Cluster.Advertise,
		"cluster.join":      !slices.Equal(was.Cluster.Join, is.Cluster.Join),
		"cluster.voters":    !slices.Equal(was.Cluster.Voters, is.Cluster.Voters),
		"cluster.lockTTL":   was.Cluster.LockTTL != is.Cluster.LockTTL,
	}
	maps.DeleteFunc(differs, func(_ string, changed bool) bool { return !changed })
	return slices.Sorted(maps.Keys(differs))
}
