// Package noquery stops Bubble Tea's package initialiser from asking the
// terminal for its background colour. A terminal that does not answer would
// hold up every command for five seconds, and a dumb terminal is never asked.
//
// Go initialises whichever ready package sorts first by import path. This one
// is ready as soon as syscall is and sorts before os, which Bubble Tea needs.
// So it must import nothing but syscall.
package noquery

import "syscall"

var term, termWasSet = syscall.Getenv("TERM")

func init() { _ = syscall.Setenv("TERM", "dumb") }

// Restore puts TERM back. Call it from the initialiser of a package that
// imports Bubble Tea.
func Restore() {
	if termWasSet {
		_ = syscall.Setenv("TERM", term)
	} else {
		_ = syscall.Unsetenv("TERM")
	}
}
