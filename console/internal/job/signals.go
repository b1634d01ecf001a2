package job

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

var forwarded = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
}

// catchSignals leaves alone a signal that is ignored, as under nohup, so that
// the command inherits that.
func catchSignals() (caught <-chan os.Signal, release func()) {
	signals := make(chan os.Signal, len(forwarded))
	for _, s := range forwarded {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals, func() {
		signal.Stop(signals)
		close(signals)
	}
}

func forward(signals <-chan os.Signal, to *os.Process) {
	for s := range signals {
		// A terminal sends these to the command too, and many programs take a
		// second interrupt as an order to stop without cleaning up.
		if typed := s == syscall.SIGINT || s == syscall.SIGQUIT; !typed || !inForeground() {
			_ = to.Signal(s) // It may just have ended.
		}
	}
}

func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
