// Package provider finds out whether OpenTofu's init can install a provider, by asking where init would.
// It downloads no provider.
package provider

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"sync"
	"time"

	"tofuw/cache"
	"tofuw/internal/cliconfig"
	"tofuw/internal/download"
	"tofuw/internal/memo"
	"tofuw/internal/release"
)

const (
	// For as long as trustedFor, an answer can block a root. After that it only warns, until it is forgotten.
	trustedFor    = 24 * time.Hour
	rememberedFor = 30 * 24 * time.Hour
)

var errUnasked = errors.New("not asked")

// answer is what one source said: of all of a provider's versions, or of one version's package for this platform.
type answer struct {
	Asked time.Time
	// Versions has those that the source lists. Each is false if it is listed only for other platforms.
	Versions map[string]bool `json:",omitempty"`
	// Anonymous is set if the source was asked with no credentials.
	Anonymous bool `json:",omitempty"`

	// Exists is set if there is a package, and WrongProtocol if it speaks none of OpenTofu's.
	Exists, WrongProtocol bool      `json:",omitempty"`
	Signature             signature `json:",omitempty"`
	// Hashes has the package's own hashes, and Signed those of every platform. Each is cut as in a lockfile.Entry.
	Hashes, Signed []string `json:",omitempty"`
	// NoProgram is set for a package in a directory that lacks the provider's program.
	NoProgram bool `json:",omitempty"`
	// Unpacked is set for a directory, which has no zh: hash.
	Unpacked bool `json:",omitempty"`
}

// Lookups holds the answers of one run, and those that earlier runs remembered. Judge is safe for concurrent use.
type Lookups struct {
	cache    cache.Cache
	platform release.Platform
	client   download.Client
	asked    bool
	// remembered is keyed by the digests of the questions, which may hold a mirror's password.
	remembered func() map[string]answer

	// Each of these is worked out once in a run.
	answers     table[answer]
	tokens      table[string]
	discoveries table[cliconfig.Services]
	grants      table[download.Request]
	directories table[directory]
	supplies    table[supply]
	outcomes    table[Outcome]
}

// NewLookups reads nothing yet.
func NewLookups(c cache.Cache) *Lookups {
	builds := c.Platform.Builds() // An emulated OpenTofu wants emulated providers.
	l := &Lookups{cache: c, platform: builds[len(builds)-1]}
	l.remembered = sync.OnceValue(l.recall)
	return l
}

const rememberedName = "providers"

func (l *Lookups) recall() map[string]answer {
	answers := map[string]answer{}
	build, _ := memo.Build()
	_ = json.Unmarshal([]byte(l.cache.Recall(cache.Results, rememberedName, build)), &answers) // Anything else is a miss.
	maps.DeleteFunc(answers, func(_ string, a answer) bool { return time.Since(a.Asked).Abs() > rememberedFor })
	return answers
}

// Any reports whether there is an answer to anything.
func (l *Lookups) Any() bool { return l.asked || len(l.remembered()) > 0 }

// Asked reports whether this run has looked providers up.
func (l *Lookups) Asked() bool { return l.asked }

// Ask makes every lookup that any release would make for the needs, and remembers the answers in place of older ones.
// Failures last only for this run.
func (l *Lookups) Ask(ctx context.Context, needs iter.Seq[Need]) {
	l.asked = true
	l.supplies.Clear()
	var asking sync.WaitGroup
	seen := map[string]bool{}
	for need := range needs {
		for _, need := range []Need{need.under(false, false), need.under(true, false), need.under(true, true)} {
			if key := need.key(); !seen[key] {
				seen[key] = true
				asking.Go(func() { (&inquiry{Lookups: l, Need: need, mayAsk: true, ctx: ctx}).outcome() })
			}
		}
	}
	asking.Wait()
	if len(seen) == 0 {
		return
	}
	l.outcomes.Clear()
	answers := l.recall() // Another run may have added some meanwhile.
	for key := range l.answers.Range {
		if a, err := l.answers.once(key.(string), nil); err == nil {
			answers[key.(string)] = a
		}
	}
	data, _ := json.Marshal(answers)
	build, _ := memo.Build()
	l.cache.Remember(cache.Results, rememberedName, build, string(data))
}

// Judge says whether a release can install a provider, going by the answers so far. It makes no request.
func (l *Lookups) Judge(need Need, v release.Version) Outcome {
	need = need.under(readsOCIMirrors.Contains(v), trustsCache.Contains(v))
	outcome, _ := l.outcomes.once(need.key(), func() (Outcome, error) {
		return (&inquiry{Lookups: l, Need: need}).outcome(), nil
	})
	return outcome
}

// answer returns this run's answer to a question, or else the one that an earlier run remembered.
func (q *inquiry) answer(question string, ask func() (answer, error)) (answer, error) {
	key := q.keyOf(question)
	if q.mayAsk || q.answers.has(key) {
		return q.answerNow(key, ask)
	}
	a, found := q.remembered()[key]
	if !found {
		return a, errUnasked
	}
	if time.Since(a.Asked) > trustedFor {
		q.stale = a.Asked
	}
	return a, nil
}

// localAnswer is answer for a filesystem mirror, which is cheap to read again. The directory is read only after a
// -fetch has asked about it. Before that, this may be a machine whose mirror is not meant to have every provider.
func (q *inquiry) localAnswer(question string, ask func() (answer, error)) (answer, error) {
	key := q.keyOf(question)
	if !q.mayAsk && !q.answers.has(key) {
		if _, found := q.remembered()[key]; !found {
			return answer{}, errUnasked
		}
	}
	return q.answerNow(key, ask)
}

func (q *inquiry) answerNow(key string, ask func() (answer, error)) (answer, error) {
	return q.answers.once(key, func() (answer, error) {
		a, err := ask()
		a.Asked = time.Now()
		return a, err
	})
}

func (l *Lookups) keyOf(question string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(l.platform.String()+"\x00"+question)))
}

// table works each value out once, however many goroutines want it.
type table[T any] struct{ sync.Map }

func (t *table[T]) has(key string) bool {
	_, found := t.Load(key)
	return found
}

func (t *table[T]) once(key string, derive func() (T, error)) (T, error) {
	get, found := t.Load(key)
	if !found {
		get, _ = t.LoadOrStore(key, sync.OnceValues(derive))
	}
	return get.(func() (T, error))()
}
