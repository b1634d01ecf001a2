package cli

import (
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/agent"
)

func runCommand() *cobra.Command {
	var debug bool
	cmd := withConfig("run", "Run a node; with no configuration, a lone one on loopback", func(cmd *cobra.Command, file string) error {
		options := &slog.HandlerOptions{Level: slog.LevelInfo}
		if debug {
			options.Level = slog.LevelDebug
		}
		return run(file, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)))
	})
	cmd.Flags().BoolVar(&debug, "debug", false, "also log what memberlist and Raft do")
	return cmd
}

func run(configFile string, logger *slog.Logger) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	a, err := agent.Start(agent.Options{ConfigFile: configFile, Version: version, Logger: logger, Kubernetes: kubernetes(logger)})
	if err != nil {
		return err
	}
	for {
		select {
		case err := <-a.Failed():
			return errors.Join(err, a.Close())
		case s := <-signals:
			if s == syscall.SIGHUP {
				if err := a.Reload(); err != nil {
					logger.Error("not reloaded; the old configuration stays", "error", err)
				}
				continue
			}
			signal.Reset(syscall.SIGINT, syscall.SIGTERM) // a second one ends the process at once
			logger.Info("stopping", "signal", s.String())
			return a.Close()
		}
	}
}
