package config

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"tofuw/internal/memo"
	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

type contentKey struct {
	sum  string
	form syntax.Form
	kind Kind
}

func (f *File) key() memo.Key { return memo.Key{Path: f.Path, Question: string(f.Kind)} }

// read fills in the facts of every file chosen so far. Only files that changed are parsed, on all cores.
func (l *Loader) read() {
	stale := slices.DeleteFunc(l.unread, func(file *File) bool {
		answer, ok := l.table.Recall(file.key())
		ok = ok && wire.Decode(answer, file.code)
		if ok && !l.hold(file) {
			file.fail(errFull)
		}
		return ok
	})
	l.unread = nil
	if len(stale) == 0 {
		return
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(stale)); i = next.Add(1) - 1 {
			if err := l.derive(stale[i]); err != nil {
				stale[i].fail(err)
			}
		}
	}
	for range min(runtime.GOMAXPROCS(0), len(stale)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

var errFull = errors.New("the configuration is too large for tofuw to check in full")

// hold counts a file's facts against the loader's limit, and reports whether they fit.
func (l *Loader) hold(file *File) bool {
	weight := int64(file.weight)
	fits := l.weight.Add(weight) <= maxWeight
	if !fits {
		l.weight.Add(-weight) // Smaller files may still fit.
	}
	return fits
}

func (f *File) fail(err error) { f.Facts = Facts{Fault: syntax.FaultOf(err)} }

func (l *Loader) derive(file *File) error {
	answer, err := l.table.Derive(file.key(), func(contents *memo.Contents) (answer string, err error) {
		err = l.parse(contents, func(source []byte, sum string) { answer = l.factsOf(file, source, sum) })
		return answer, err
	})
	file.Facts = Facts{}
	switch {
	case err != nil:
		return err
	case !wire.Decode(answer, file.code):
		return errors.New("tofuw's cached result for it is damaged")
	case !l.hold(file):
		return errFull
	}
	return nil
}

// factsOf returns the encoded facts of a file's source.
func (l *Loader) factsOf(file *File, source []byte, sum string) string {
	// Repositories repeat files, and init downloads a module once for each call.
	key := contentKey{sum, file.form(), file.Kind}
	if known, found := l.byContent.Load(key); found {
		return known.(string)
	}
	facts := Read(source, key.form, file.Kind, l.scan)
	answer := wire.Encode(facts.code)
	l.byContent.Store(key, answer)
	l.weight.Add(int64(facts.nameCount*entryWeight + len(answer)))
	return answer
}

// reread parses a file again, for what its facts leave out. It fails if the file is no longer the one that they came from.
func (l *Loader) reread(file *File, into *extractor) error {
	same := false
	use := func(source []byte, sum string) {
		same = file.IsGenerated() || sum == l.table.Sum(file.key())
		if same {
			into.read(source, file.form())
			into.File, into.matched = nil, wire.Coder{} // Neither is needed, and each can be large.
		}
	}
	if file.IsGenerated() {
		return l.parse(memo.ContentsOf(file.generated.Contents), use)
	}
	_, err := memo.Open("").Derive(file.key(),
		func(contents *memo.Contents) (string, error) { return "", l.parse(contents, use) })
	if err == nil && !same {
		return errors.New("it changed while it was being read")
	}
	return err
}

// parse hands a file's bytes and their hash to use, once there is room to parse them.
func (l *Loader) parse(contents *memo.Contents, use func(source []byte, sum string)) (err error) {
	if contents.Size > syntax.MaxSize {
		return fmt.Errorf("larger than %d MiB", syntax.MaxSize>>20)
	}
	collectorTuned.Do(tuneCollector)
	share := min(contents.Size, maxParsing)
	_ = l.parsing.Acquire(context.Background(), share) // It fails only when its context ends.
	defer l.parsing.Release(share)
	if l.weight.Load() > maxWeight {
		return errFull
	}
	source, sum, err := contents.Bytes()
	if err != nil {
		return err
	}
	// A fault in the analysis must cost one file's facts, not the user's command.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the analysis failed: %v", cause)
		}
	}()
	use(source, sum)
	return nil
}
