// Package e2e tests the built programs: real agents on loopback, talking over
// real sockets, and killed by real signals. It has only tests.
package e2e
