package history

import (
	"slices"
	"strings"
)

// Scope is the part of a system within which a key or table has one meaning.
// The zero scope holds the declared resources.
type Scope struct{ System, Namespace, Schema, Environment string }

// Store is a scope as one process reaches it. It never holds a credential.
type Store struct {
	Scope
	// Address is the server's, or "".
	Address string
	// Name is what a rule calls the store at this address.
	Name string
	// Host is set where the store is on its caller's own machine. Where that has
	// no name, Unplaced is set and Host is a process that runs on it.
	Host     string
	Unplaced bool
	// Service is the caller's, where there is no address.
	Service string
}

// Replicas is the Host of a service that names no instance, and so may run on several.
const Replicas = "*"

// Hidden stands for a namespace or schema that was chosen by a value that is not recorded.
const Hidden = "?"

// String leaves out what is not known, and the default database number.
func (s *Store) String() string {
	parts := slices.Compact([]string{s.System, s.Address, s.Namespace, s.Schema, s.Environment})
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" || p == "0" }), " ")
}

const oneStore = "A and B used the same store"

// The claims that two stores are one.
var (
	SameStore    = &Claim{Text: oneStore}
	TwoAddresses = &Claim{Text: oneStore, Why: "They reached it by different addresses, which may be two shards. A rule under stores can say."}
	twoHosts     = &Claim{Text: oneStore, Why: "They ran on different hosts and each used a local address, so there may be two stores. A rule under stores can say."}
	unnamedHosts = &Claim{Text: oneStore, Why: "Both used a local address or file, and their processes set no host.name, so they are taken to run on one machine."}
	unnamedStore = &Claim{Text: oneStore, Why: "The spans do not say in full which server and database they used."}
	hiddenSchema = &Claim{Text: oneStore, Why: "Each chose its schema or database by a value that is not recorded."}
)

// Same gives the premise that two stores, on which one resource lies, are one.
// It reports false when they surely are not.
func (s *Store) Same(t *Store) (Premise, bool) {
	switch {
	case s.Schema == Hidden || s.Namespace == Hidden:
		return hiddenSchema.Is(Open), true
	case s.System == "" || t.System == "", s == t && s.Host != Replicas:
	case s.Name != "" && t.Name != "":
		return SameStore.Is(Recorded), s.Name == t.Name
	case s.Address != t.Address && s.Address != "" && t.Address != "":
		return TwoAddresses.Is(Open), true
	case s.Host != "" && t.Host != "" && (s.Host != t.Host || s.Host == Replicas):
		if s.Unplaced || t.Unplaced {
			return unnamedHosts.Is(Inferred), true
		}
		return twoHosts.Is(Open), s.System != "sqlite"
	case s.Address != t.Address, s.Service != t.Service, s.Scope != t.Scope:
		return unnamedStore.Is(Inferred), true
	}
	return SameStore.Is(Recorded), true
}

// completeScopes gives each store its scope. Libraries differ in what they
// record, so a missing namespace or environment is the only one that the system has.
func completeScopes(stores []*Store) map[*Store]Scope {
	scopes := make(map[*Store]Scope, len(stores))
	for _, s := range stores {
		scopes[s] = s.Scope
	}
	for _, part := range []func(*Scope) *string{
		func(s *Scope) *string { return &s.Environment },
		func(s *Scope) *string { return &s.Namespace },
	} {
		only := map[string]string{}
		for _, s := range stores {
			if value := *part(&s.Scope); value != "" {
				if known, seen := only[s.System]; seen && known != value {
					value = ""
				}
				only[s.System] = value
			}
		}
		for _, s := range stores {
			if scope := scopes[s]; *part(&scope) == "" {
				*part(&scope) = only[s.System]
				scopes[s] = scope
			}
		}
	}
	return scopes
}
