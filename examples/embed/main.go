// Command embed runs a Muster node inside a Go program, with one reconciler of
// its own, which keeps a spool folder free of old files.
//
//	go run ./examples/embed --config agent.yaml --spool /var/spool/app
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/muster/muster/agent"
	"github.com/muster/muster/agent/reconcile"
)

// spool is a folder whose files are done with after an hour.
type spool string

// Reconcile returns an error for "failed". A pass with no error and no drift
// left is "converged".
func (dir spool) Reconcile(ctx context.Context, pass reconcile.Pass) (reconcile.Result, error) {
	files, err := os.ReadDir(string(dir))
	if err != nil {
		return reconcile.Result{}, err
	}
	var old []string
	for _, f := range files {
		if info, err := f.Info(); err == nil && info.Mode().IsRegular() && time.Since(info.ModTime()) > time.Hour {
			old = append(old, filepath.Join(string(dir), f.Name()))
		}
	}
	if len(old) > 0 {
		pass.Restoring(len(old), "removing old files")
	}
	left := len(old)
	for _, path := range old {
		if ctx.Err() == nil && os.Remove(path) == nil {
			left--
		}
	}
	return reconcile.Result{Drift: left, Message: fmt.Sprintf("%d in the spool", len(files)-len(old)+left)}, nil
}

func main() {
	configFile := flag.String("config", "", "the agent's configuration; without one, a lone node on loopback")
	dir := flag.String("spool", "", "the folder to remove old files from")
	flag.Parse()
	if *dir == "" {
		log.Fatal("name a folder with --spool")
	}
	if err := run(*configFile, spool(*dir)); err != nil {
		log.Fatal(err)
	}
}

func run(configFile string, dir spool) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	node, err := agent.Start(agent.Options{
		ConfigFile:  configFile,
		Reconcilers: []agent.Registration{{Name: "spool", Interval: 10 * time.Second, Reconciler: dir}},
	})
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case err = <-node.Failed():
	}
	return errors.Join(err, node.Close())
}
