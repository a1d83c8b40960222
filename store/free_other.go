//go:build !linux && !darwin

package store

func freeBytes(string) (free int64, known bool) { return 0, false }
