package lab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	mostAtOnce  = 6 // episodes
	maxClients  = 6
	maxRequests = 8 // of a client
	maxRows     = 4
	// Each episode has ids of its own, in whichever store, and those of owners and siblings lie apart from all.
	lowestID, idsOfEpisode, siblingSpacing = 1_000_000, maxRequests, 10_000_000
)

// A tempo is how fast the requests are.
type tempo struct {
	// paces are the mean lengths of a think time, or of a client's pause.
	paces          []time.Duration
	episodesAtOnce int
}

var tempos = map[string]tempo{
	// Requests of ORMs take some to some tens of milliseconds from a read to the commit.
	"application": {[]time.Duration{2 * time.Millisecond, 6 * time.Millisecond, 20 * time.Millisecond}, mostAtOnce},
	// Many of these races lie within one millisecond, or one round trip, where spans cannot order them.
	"tight": {[]time.Duration{0, 200 * time.Microsecond, time.Millisecond, 3 * time.Millisecond}, 3},
}

// An order is the body of a request.
type order struct {
	ID     int
	Client int
	Seed   uint64
	Pace   time.Duration
	// Mark is a bit that no other request of the episode has, so a sum of marks names its terms.
	Mark int64
	// Entry is the id of the row that a job or an inner call is to look for.
	Entry int64
}

// A visit is one request of a client.
type visit struct {
	pause   time.Duration
	replica int
	path    string
	order   order
}

// An episode is a few clients of one workload on a few new rows. How many there
// are of each, and their pace, spread the contention from none to a pile-up.
type episode struct {
	workload *workload
	ids      []int
	clients  [][]visit
}

func codeOf(id int) string { return fmt.Sprint("SAVE", id) }
func ownerOf(id int) int   { return id / 2 }

func siblingOf(id, sibling int) int { return id + sibling*siblingSpacing }

// A picker chooses among an episode's rows, for a client's turn.
type picker func(random *rand.Rand, turn, rows int) int

func anyRow(random *rand.Rand, _, rows int) int { return random.IntN(rows) }

// nextRow is for rows that can race only until their first change: every client goes through them in one order.
func nextRow(_ *rand.Rand, turn, rows int) int { return turn % rows }

// delay is none for a quarter of the draws, and otherwise exponential.
func delay(random *rand.Rand, pace time.Duration) time.Duration {
	if random.IntN(4) == 0 {
		return 0
	}
	return time.Duration(min(random.ExpFloat64(), 4) * float64(pace))
}

func planEpisode(random *rand.Rand, w *workload, firstID int, paces []time.Duration) episode {
	e := episode{workload: w, clients: make([][]visit, cmp.Or(w.clients, 2+random.IntN(maxClients-1)))}
	for i := range cmp.Or(w.rows, 1+random.IntN(maxRows)) {
		e.ids = append(e.ids, firstID+i)
	}
	thinking, pausing := paces[random.IntN(len(paces))], paces[random.IntN(len(paces))]
	for client := range e.clients {
		for turn := range 1 + random.IntN(maxRequests) {
			id := e.ids[w.pick(random, turn, len(e.ids))]
			values := strings.NewReplacer("{id}", strconv.Itoa(id), "{code}", codeOf(id), "{owner_id}", strconv.Itoa(ownerOf(id)))
			e.clients[client] = append(e.clients[client], visit{
				pause:   delay(random, pausing),
				replica: random.IntN(replicaCount),
				path:    values.Replace(w.pathOf(w.routes[client%len(w.routes)])),
				order:   order{ID: id, Client: client, Seed: random.Uint64(), Pace: thinking, Mark: 1 << (client*maxRequests + turn)},
			})
		}
	}
	return e
}

// A crowd is the clients of an application.
type crowd struct {
	app     *application
	running map[string]store
	tempo   tempo
	random  *rand.Rand
	client  *http.Client
	nextID  int
}

func newCrowd(app *application, running map[string]store, t tempo, seed uint64) *crowd {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: t.episodesAtOnce * maxClients}, Timeout: time.Minute}
	return &crowd{app, running, t, rand.New(rand.NewPCG(seed, 0)), client, lowestID}
}

// round plays one episode of each workload, and waits for their jobs.
func (c *crowd) round(ctx context.Context, workloads []*workload) error {
	episodes := make(chan episode, len(workloads))
	for _, i := range c.random.Perm(len(workloads)) {
		episodes <- planEpisode(c.random, workloads[i], c.nextID, c.tempo.paces)
		c.nextID += idsOfEpisode
	}
	close(episodes)
	defer c.app.jobs.Wait()
	return inParallel(c.tempo.episodesAtOnce, func(int) error {
		for e := range episodes {
			if err := e.play(ctx, c.client, c.app, c.running[e.workload.store]); err != nil {
				return fmt.Errorf("%s: %w", e.workload, err)
			}
		}
		return nil
	})
}

func (e episode) play(ctx context.Context, client *http.Client, app *application, s store) error {
	if err := s.insert(ctx, e.workload, e.ids); err != nil {
		return err
	}
	return inParallel(len(e.clients), func(i int) error {
		for _, v := range e.clients[i] {
			time.Sleep(v.pause)
			if err := post(ctx, client, app.replicas[v.replica].URL+v.path, v.order); err != nil {
				return err
			}
		}
		return nil
	})
}

// post fails on an unplanned error, and on a path that has no route, whose 404 has a body.
func post(ctx context.Context, client *http.Client, url string, o order) error {
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	reply, err := client.Do(out)
	if err != nil {
		return err
	}
	said, err := io.ReadAll(reply.Body)
	if reply.StatusCode == statusUnplanned || reply.StatusCode == http.StatusNotFound && len(said) > 0 {
		err = fmt.Errorf("%s: %s", url, said)
	}
	return errors.Join(err, reply.Body.Close())
}

func inParallel(n int, work func(i int) error) error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = work(i) })
	}
	group.Wait()
	return errors.Join(errs...)
}
