//go:build !race

package lab

const defaultTransactions = 6000
