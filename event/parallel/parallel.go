// Package parallel spreads work over the cores. Callers keep results
// deterministic by giving each part its own place to write.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Do runs the tasks at once, and waits for them.
func Do(tasks ...func()) {
	var group sync.WaitGroup
	for _, task := range tasks[1:] {
		group.Go(task)
	}
	tasks[0]()
	group.Wait()
}

// Ranges covers 0 to n with ranges of at most size, and waits for them. Each
// core calls newWorker once, and gives its ranges to the result.
func Ranges(n, size int, newWorker func() func(first, end int)) {
	var next atomic.Int64
	work := func() {
		visit := newWorker()
		for {
			first := int(next.Add(int64(size))) - size
			if first >= n {
				return
			}
			visit(first, min(first+size, n))
		}
	}
	tasks := []func(){work}
	for len(tasks) < min(runtime.GOMAXPROCS(0), (n+size-1)/size) {
		tasks = append(tasks, work)
	}
	Do(tasks...)
}

// For is Ranges for workers that keep no state.
func For(n, size int, visit func(first, end int)) {
	Ranges(n, size, func() func(first, end int) { return visit })
}
