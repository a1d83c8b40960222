package simulate

import (
	"container/heap"
	"iter"
)

// scheduler runs tasks one at a time in simulated time. A task is a coroutine,
// so it reads like the service code that it stands for.
type scheduler struct {
	// now grows with every step, so no two steps share an instant.
	now     int64
	alarms  alarms
	current *task
	// idle tasks have finished, and are reused to spare the growing of new stacks.
	idle []*task
}

type task struct {
	body func()
	// at is when it wakes. A task has at most one alarm.
	at     int64
	stop   func()
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
}

type alarms []*task

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].at < a[j].at }
func (a alarms) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *alarms) Push(x any)        { *a = append(*a, x.(*task)) }
func (a *alarms) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

// spawn starts a task after a delay. It holds a goroutine until the run has
// been stepped to its end.
func (s *scheduler) spawn(delay int64, body func()) {
	if len(s.idle) == 0 {
		s.idle = append(s.idle, s.newTask())
	}
	t := s.idle[len(s.idle)-1]
	t.body, s.idle = body, s.idle[:len(s.idle)-1]
	s.wake(t, delay)
}

func (s *scheduler) newTask() *task {
	t := &task{}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		for resumed := true; resumed; resumed = yield(struct{}{}) {
			t.body()
			s.idle = append(s.idle, t)
		}
	})
	return t
}

func (s *scheduler) wake(t *task, delay int64) {
	t.at = s.now + delay
	heap.Push(&s.alarms, t)
}

// park suspends the current task until another wakes it.
func (s *scheduler) park() { s.current.yield(struct{}{}) }

func (s *scheduler) sleep(delay int64) {
	s.wake(s.current, delay)
	s.park()
}

// step runs the next task until it waits, and reports whether there was one.
func (s *scheduler) step() bool {
	if len(s.alarms) == 0 {
		for _, t := range s.idle {
			t.stop()
		}
		return false
	}
	next := heap.Pop(&s.alarms).(*task)
	s.now, s.current = max(s.now+1, next.at), next
	next.resume()
	return true
}
