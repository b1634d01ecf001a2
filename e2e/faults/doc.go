// Package faults holds the tests that break real agents' network, processes,
// clocks and disks. They need Linux, root and the build tag faults; see
// docs/faults.md.
package faults
