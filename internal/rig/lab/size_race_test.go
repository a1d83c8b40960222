//go:build race

package lab

// The race detector makes the programs and the analysis several times as slow.
const defaultTransactions = 1500
