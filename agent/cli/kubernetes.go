package cli

import (
	"log/slog"

	"k8s.io/klog/v2"

	"github.com/muster/muster/agent/internal/lifecycle"
	"github.com/muster/muster/agent/internal/lifecycle/kube"
)

// kubernetes is the driver, with client-go's own log sent to the agent's.
func kubernetes(logger *slog.Logger) lifecycle.Platform {
	klog.SetSlogLogger(logger)
	return kube.Platform
}
