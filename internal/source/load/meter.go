package load

import "os"

// meter counts the bytes that are written to it, for Options.Progress.
type meter struct {
	read, total int64
	progress    func(read, total int64)
}

func newMeter(sources []source, progress func(read, total int64)) meter {
	m, counted := meter{progress: progress}, map[string]bool{}
	for _, s := range sources {
		if progress == nil || s.skip != "" || counted[s.name] {
			continue
		}
		info, err := os.Stat(s.name)
		if s.name == stdinName || err != nil || !info.Mode().IsRegular() {
			return meter{total: -1, progress: progress}
		}
		m.total, counted[s.name] = m.total+info.Size(), true
	}
	return m
}

func (m *meter) Write(data []byte) (int, error) {
	if m.read += int64(len(data)); m.progress != nil {
		m.progress(m.read, m.total)
	}
	return len(data), nil
}
