package graph

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

// instanceKeys are the attributes that can name an instance, best first. All
// but the first name a place in which several processes may run.
var instanceKeys = []string{
	"service.instance.id", "container.id", "k8s.pod.uid", "k8s.pod.name", "faas.instance", "client-uuid",
	attr.Process, "host.id", "host.name", "hostname", "ip", "host.ip", "container.name",
}

const (
	keyFilePath = "log.file.path"
	keyStream   = "log.stream.name"
)

// identity tells processes apart.
type identity struct {
	namespace, service string
	// instance is the value of the attribute called key.
	key, instance string
	// file stands in for a service that is not named.
	file string
}

// description is what one record says of its process.
type description struct {
	identity
	label   string // the instance as people know it
	host    string
	browser bool
}

func describe(resource event.Attrs, processBy string) description {
	d := description{
		identity: identity{namespace: resource.Text("service.namespace"), service: resource.Text("service.name")},
		browser:  resource.Text("telemetry.sdk.language") == "webjs" || resource.Text("browser.platform", "browser.language", "device.id") != "",
	}
	if name := resource.Text("host.name"); name != "localhost" {
		// Machines made from one image may share either of the two, but hardly both.
		d.host = strings.TrimSpace(name + " " + resource.Text("host.id"))
	}
	if d.service == "" {
		d.file = strings.TrimSuffix(strings.TrimSuffix(resource.Text(keyFilePath, "log.file.name"), ".gz"), ".zst")
	}
	if instance := resource.Text(processBy); processBy != "" && instance != "" {
		return d.named(processBy, instance)
	}
	for _, key := range instanceKeys {
		instance := resource.Text(key)
		if instance == "" {
			continue
		}
		d = d.named(key, instance)
		if key == "container.id" || key == "k8s.pod.uid" || key == "host.id" {
			d.label = cmp.Or(resource.Text("k8s.pod.name", "host.name"), instance)
		}
		if key == "ip" {
			d = d.named(key, dotted(instance))
		}
		if key == instanceKeys[0] || key == attr.Process {
			return d
		}
		break
	}
	if stream := resource.Text(keyStream); stream != "" {
		d.key, d.label = cmp.Or(d.key, keyStream), cmp.Or(d.label, stream)
		d.instance += "\x00" + stream
	}
	if pid := resource.Text("process.pid"); pid != "" {
		d.key = cmp.Or(d.key, "process.pid")
		d.instance += "\x00" + pid + "\x00" + resource.Text("process.creation.time")
		d.label = cmp.Or(d.label, pid)
	}
	return d
}

// dotted spells out an IPv4 address that is given as one number, signed or not, as Jaeger's clients give it.
func dotted(ip string) string {
	n, err := strconv.ParseInt(ip, 10, 64)
	if err != nil || n < math.MinInt32 || n > math.MaxUint32 {
		return ip
	}
	return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}).String()
}

func (d description) named(key, instance string) description {
	d.key, d.instance, d.label = key, instance, instance
	return d
}

func (d description) name() string {
	switch {
	case d.service == "":
		return cmp.Or(d.label, "unknown_service")
	case d.label == "":
		return d.service
	case d.label == d.service && d.key == attr.Process, strings.HasPrefix(d.label, d.service+"/"):
		return d.label
	}
	return d.service + "/" + d.label
}

// roster numbers processes as records name them.
type roster struct {
	processBy  string
	resources  map[*event.Resource]*resourceEntry
	numbers    map[identity]ProcessIndex
	identities []description
}

type resourceEntry struct {
	description
	number ProcessIndex
}

// describe gives a record's process. Its own attributes may name the instance.
func (r *roster) describe(resource *event.Resource, attrs event.Attrs, marks Marks) *resourceEntry {
	entry := r.resources[resource]
	if entry == nil {
		entry = &resourceEntry{describe(resource.Attrs(), r.processBy), None}
		r.resources[resource] = entry
	}
	if r.processBy != "" {
		if instance := attrs.Text(r.processBy); instance != "" {
			return &resourceEntry{entry.named(r.processBy, instance), None}
		}
	}
	if marks&HasClock != 0 && entry.key != instanceKeys[0] && (entry.key != r.processBy || entry.key == "") {
		if instance := attrs.Text(attr.Process); instance != "" {
			return &resourceEntry{entry.named(attr.Process, instance), None}
		}
	}
	return entry
}

// describeLog also lets --process-by name the file that a log was read from.
func (r *roster) describeLog(log *event.Log, marks Marks) *resourceEntry {
	entry := r.describe(log.Resource, log.Attrs, marks)
	if r.processBy == keyFilePath && entry.key != keyFilePath {
		return &resourceEntry{entry.named(keyFilePath, log.Source.File), None}
	}
	return entry
}

func (r *roster) number(entry *resourceEntry) ProcessIndex {
	if entry.number != None {
		return entry.number
	}
	id := entry.identity
	number, known := r.numbers[id]
	if !known {
		number = ProcessIndex(len(r.identities))
		r.numbers[id] = number
		r.identities = append(r.identities, entry.description)
	} else if own := &r.identities[number]; own.host != entry.host {
		own.host = ""
	}
	entry.number = number
	return number
}

// mayBe reports whether nothing in a log's origin contradicts a span's.
func (d *description) mayBe(own *description) bool {
	if d.key == own.key && d.label != own.label {
		return false
	}
	if d.service == "" {
		return d.key != attr.Process || d.label == own.label || d.label == own.service
	}
	return d.service == own.service
}

// nameProcesses gives each span a provisional process number.
func (b *builder) nameProcesses() *roster {
	r := &roster{
		processBy: b.options.ProcessBy,
		resources: map[*event.Resource]*resourceEntry{},
		numbers:   map[identity]ProcessIndex{},
	}
	for i := range b.Spans {
		s := &b.Spans[i]
		s.Process = r.number(r.describe(s.Record.Resource, s.Record.Attrs, s.Marks))
	}
	return r
}

// listProcesses fills Processes, sorted by name, and returns each provisional
// number's place there.
func (b *builder) listProcesses(r *roster) []ProcessIndex {
	nameByFiles(r.identities)
	names := uniqueNames(r.identities)
	order := make([]ProcessIndex, len(names))
	for i := range order {
		order[i] = ProcessIndex(i)
	}
	slices.SortFunc(order, func(x, y ProcessIndex) int { return strings.Compare(names[x], names[y]) })
	places := make([]ProcessIndex, len(names))
	for place, number := range order {
		d := r.identities[number]
		anonymous := d.instance == "" && d.file == ""
		places[number] = ProcessIndex(place)
		b.Processes = append(b.Processes, Process{
			Name: names[number], Service: cmp.Or(d.service, names[number]), Host: d.host, Anonymous: anonymous, Browser: d.browser,
		})
		if anonymous {
			b.Warnings.Add("no-instance", 1, func() string {
				return fmt.Sprintf("services name no instance, so any replicas count as one process (first: %s); "+
					"set service.instance.id or pass --process-by", names[number])
			})
		}
	}
	return places
}

// nameByFiles makes a file's name the service, with as many of its folders as
// it takes to tell it from the others.
func nameByFiles(identities []description) {
	endings := func(file string) (list []string) {
		for i := len(file) - 1; i >= 0; i-- {
			if i == 0 || file[i-1] == '/' {
				list = append(list, file[i:])
			}
		}
		return list
	}
	seen, uses := map[string]bool{}, map[string]int{}
	for _, d := range identities {
		if !seen[d.file] {
			seen[d.file] = true
			for _, ending := range endings(d.file) {
				uses[ending]++
			}
		}
	}
	for i := range identities {
		d := &identities[i]
		if d.key == keyFilePath && d.file != "" {
			d.label = ""
		}
		for _, ending := range endings(d.file) {
			if d.service = ending; uses[ending] == 1 {
				break
			}
		}
	}
}

// uniqueNames tells apart processes that would get one name: by namespace,
// then by process id, then by a number.
func uniqueNames(identities []description) []string {
	names := make([]string, len(identities))
	for i, d := range identities {
		names[i] = d.name()
	}
	qualify := func(qualified func(i int) string) {
		uses := map[string]int{}
		for _, name := range names {
			uses[name]++
		}
		for i, name := range names {
			if uses[name] > 1 {
				names[i] = qualified(i)
			}
		}
	}
	namespaces := map[string]string{}
	mixed := map[string]bool{}
	for i, d := range identities {
		if first, seen := namespaces[names[i]]; seen && first != d.namespace {
			mixed[names[i]] = true
		}
		namespaces[names[i]] = d.namespace
	}
	qualify(func(i int) string {
		if namespace := identities[i].namespace; namespace != "" && mixed[names[i]] {
			return namespace + "." + names[i]
		}
		return names[i]
	})
	qualify(func(i int) string {
		if parts := strings.Split(identities[i].instance, "\x00"); len(parts) > 1 {
			return names[i] + ":" + parts[1]
		}
		return names[i]
	})
	seen := map[string]int{}
	qualify(func(i int) string {
		seen[names[i]]++
		return names[i] + "~" + strconv.Itoa(seen[names[i]])
	})
	return names
}
