package e2e

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// patience is how long a wait lasts before it fails its test.
const patience = 60 * time.Second

var (
	buildFlags = []string{"build"}
	// agentBin and musterBin are the programs under test.
	agentBin, musterBin string
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them run at once than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "muster-e2e-")
	if err == nil {
		defer os.RemoveAll(dir)
		agentBin, musterBin = filepath.Join(dir, "muster-agent"), filepath.Join(dir, "muster")
		// Other users run the programs too.
		err = errors.Join(os.Chmod(dir, 0o755), build(agentBin, "../cmd/agent"), build(musterBin, "../cmd/console"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

func build(out, pkg string) error {
	if text, err := exec.Command("go", append(buildFlags, "-o", out, pkg)...).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, text)
	}
	return nil
}

// environment is all that a program under test inherits, with extra.
func environment(extra ...string) []string {
	return append([]string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}, extra...)
}

// run returns all that a program printed, and its exit code.
func run(t *testing.T, program string, args ...string) (string, int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = environment()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// eventually waits until check returns nil, and otherwise fails with its last error.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s: %v", patience, what, err)
		}
	}
}

// unless is nil when ok, and otherwise an error that shows what was seen.
func unless[T any](ok bool, seen T) error {
	if ok {
		return nil
	}
	return fmt.Errorf("saw %+v", seen)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

// shortTempDir is t.TempDir with a path that leaves room for a socket's name.
func shortTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "muster-")
	must(t, err)
	t.Cleanup(func() {
		// The commands of a killed agent may still be writing as they die.
		eventually(t, "the test's folder to be removed", func() error { return os.RemoveAll(dir) })
	})
	return dir
}

// writeFile replaces a file in one step, because agents read at any moment.
func writeFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path+".next", []byte(text), 0o700))
	must(t, os.Rename(path+".next", path))
}

// readLines returns the whole lines of a file that may not exist yet.
func readLines(path string) []string {
	data, _ := os.ReadFile(path)
	lines := strings.Split(string(data[:bytes.LastIndexByte(data, '\n')+1]), "\n")
	return lines[:len(lines)-1]
}
