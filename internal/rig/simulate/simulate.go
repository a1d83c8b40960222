// Package simulate runs services against one store in simulated time. It gives
// both the spans that they would record and the truth, for tests and benchmarks.
// One Config always gives the same run.
package simulate

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/causal/causal/event"
)

// Separate streams of random numbers keep one choice from changing the others.
const (
	runStream = iota
	lossStream
	configStream
)

type simulation struct {
	scheduler
	config       Config
	random, loss *rand.Rand
	result       Result
	// keepTruth is false for a stream, whose memory must not grow with the run.
	keepTruth bool
	stopped   bool

	resources []*event.Resource
	attrs     event.AttrsBuilder
	recorded  uint32
	keys      map[string]*key
}

// Run simulates the whole of a run.
func Run(config Config) (*Result, error) {
	s, err := begin(config, true)
	if err != nil {
		return nil, err
	}
	for s.step() {
	}
	s.result.measureClocks(s.now)
	return &s.result, nil
}

// Stream hands emit the same spans as Run, a few thousand at a time, and keeps
// no truth. It never touches an emitted batch again, and stops at emit's first error.
func Stream(config Config, emit func(*event.Batch) error) error {
	const batchSize = 4096
	s, err := begin(config, false)
	if err != nil {
		return err
	}
	for running := true; running; {
		batch := &event.Batch{Spans: make([]event.Span, 0, batchSize)}
		for s.result.Batch = batch; running && len(batch.Spans) < batchSize; {
			running = s.step()
		}
		if err == nil && len(batch.Spans) > 0 {
			err = emit(batch)
			s.stopped = err != nil
		}
	}
	return err
}

func begin(config Config, keepTruth bool) (*simulation, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	s := &simulation{
		scheduler: scheduler{now: Epoch}, config: config, keepTruth: keepTruth, keys: map[string]*key{},
		random: rand.New(rand.NewPCG(config.Seed, runStream)), loss: rand.New(rand.NewPCG(config.Seed, lossStream)),
		result: Result{Batch: &event.Batch{}, Damaged: map[event.TraceID]bool{}},
	}
	for service := range config.Services {
		s.addService("service-" + strconv.Itoa(service))
	}
	s.spawn(0, func() {
		for number := 0; number < config.Requests && !s.stopped; number++ {
			s.sleep(int64(s.random.ExpFloat64() * float64(config.Interval)))
			s.spawn(0, s.newRequest(number).run)
		}
	})
	return s, nil
}

func (s *simulation) addService(name string) {
	clock := Clock{Service: name, Anonymous: s.chance(s.config.Anonymous), Milliseconds: s.chance(s.config.Milliseconds)}
	for replica := range s.config.Replicas {
		clock.Instance = strconv.Itoa(replica)
		clock.Initial = time.Duration((s.random.Float64() - 0.5) * float64(s.config.Skew))
		clock.Drift = (2*s.random.Float64() - 1) * s.config.Drift
		attrs := []string{"service.name", name}
		if !clock.Anonymous {
			attrs = append(attrs, "service.instance.id", clock.Instance)
		}
		s.result.Clocks = append(s.result.Clocks, clock)
		s.resources = append(s.resources, event.NewResource(event.StringAttrs(attrs...)))
	}
}

func (s *simulation) chance(share float64) bool { return s.random.Float64() < share }

// delay draws a wait with a floor and a long tail, of at least a microsecond.
func (s *simulation) delay(mean time.Duration) int64 {
	return max(int64(time.Microsecond), int64(float64(mean)*(0.25+0.75*s.random.ExpFloat64())))
}

func (s *simulation) work() { s.sleep(s.delay(s.config.Work)) }
