package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tofuw/internal/memo"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

// Loader reads each directory and file at most once, however many configurations share it.
type Loader struct {
	scan     Scanner
	table    *memo.Table
	listings map[string]listing
	folders  map[folderKey]*Folder
	files    map[memo.Key]*File
	physical map[string]string
	unread   []*File
	// byContent maps a contentKey to its answer.
	byContent sync.Map
}

type contentKey struct {
	sum      [sha256.Size]byte
	form     syntax.Form
	question string
}

type folderKey struct {
	dir       string
	readsTofu bool
}

// NewLoader returns a loader that keeps facts in table. It sees the disk as it was at first reading.
func NewLoader(scan Scanner, table *memo.Table) *Loader {
	return &Loader{
		scan: scan, table: table, listings: map[string]listing{}, folders: map[folderKey]*Folder{},
		files: make(map[memo.Key]*File, table.Len()), physical: map[string]string{},
	}
}

// list returns nothing for a directory that cannot be read; OpenTofu will say why.
func (l *Loader) list(dir string) listing {
	entries, seen := l.listings[dir]
	if !seen {
		entries, _ = os.ReadDir(dir)
		l.listings[dir] = entries
	}
	return entries
}

// resolveLinks follows links as OpenTofu does, so that a linked module's "../" leads where OpenTofu's will.
func (l *Loader) resolveLinks(dir string) string {
	resolved, seen := l.physical[dir]
	if !seen {
		resolved, _ = filepath.EvalSymlinks(dir)
		l.physical[dir] = resolved
	}
	return resolved
}

// folder selects a directory's files. Their facts arrive with the next call to read.
func (l *Loader) folder(dir string, readsTofu bool) *Folder {
	key := folderKey{dir, readsTofu}
	if folder := l.folders[key]; folder != nil {
		return folder
	}
	folder := &Folder{Dir: dir, entries: l.list(dir)}
	l.folders[key] = folder
	folder.Files = l.choose(folder, false, readsTofu)
	slices.SortStableFunc(folder.Files, func(a, b *File) int { return strings.Compare(string(a.Kind), string(b.Kind)) }) // Overrides last.
	return folder
}

// choose picks a folder's test files, or its module files.
func (l *Loader) choose(folder *Folder, tests, readsTofu bool) []*File {
	var files []*File
	prefix := strings.TrimSuffix(filepath.Join(folder.Dir, "_"), "_") // Cleaned once, not for each file.
	for _, entry := range folder.entries {
		name := classify(entry.Name())
		if name.kind == "" || (name.kind == TestFile) != tests || entry.IsDir() ||
			readsTofu && name.hiddenBy != "" && folder.entries.hasFile(name.stem+name.hiddenBy) {
			continue
		}
		file := l.file(prefix+entry.Name(), name.kind)
		if file.Tofu = name.hiddenBy == ""; file.Tofu && !readsTofu {
			folder.Skipped = append(folder.Skipped, file)
		} else {
			files = append(files, file)
		}
	}
	return files
}

func (l *Loader) file(path string, kind Kind) *File {
	key := memo.Key{Path: path, Question: string(kind)}
	file := l.files[key]
	if file == nil {
		file = &File{Path: path, Kind: kind}
		l.files[key] = file
		l.unread = append(l.unread, file)
	}
	return file
}

// read fills in the facts of every file chosen so far. Only files that changed are parsed, on all cores.
func (l *Loader) read() {
	stale := slices.DeleteFunc(l.unread, func(file *File) bool {
		answer, ok := l.table.Recall(memo.Key{Path: file.Path, Question: string(file.Kind)})
		return ok && wire.Decode(answer, file.code)
	})
	l.unread = nil
	if len(stale) == 0 {
		return
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(stale)); i = next.Add(1) - 1 {
			l.derive(stale[i])
		}
	}
	for range min(runtime.GOMAXPROCS(0), len(stale)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

func (l *Loader) derive(file *File) {
	answer, err := l.ask(file, string(file.Kind), func(parsed *syntax.File) string {
		facts := Extract(parsed, file.Kind, l.scan)
		return wire.Encode(facts.code)
	})
	file.Facts = Facts{}
	if err == nil && !wire.Decode(answer, file.code) {
		err = errors.New("its remembered facts are damaged")
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		file.Facts = Facts{Fault: syntax.Fault{Text: err.Error(), Span: syntax.Span{Line: 1, Column: 1}}}
	}
}

// ask answers a question about a file's syntax tree, from memory if the file is unchanged.
func (l *Loader) ask(file *File, question string, answer func(*syntax.File) string) (string, error) {
	return l.table.Answer(memo.Key{Path: file.Path, Question: question}, func(contents io.Reader, size int64) (result string, err error) {
		if size > syntax.MaxSize {
			return "", fmt.Errorf("larger than %d MiB", syntax.MaxSize>>20)
		}
		source, err := safefile.ReadAll(io.LimitReader(contents, syntax.MaxSize), size)
		if err != nil {
			return "", err
		}
		// A fault in the analysis must cost one file's facts, not the user's command.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the analysis failed: %v", cause)
			}
		}()
		// Repositories repeat files, and init downloads a module once for each call.
		key := contentKey{sha256.Sum256(source), file.form(), question}
		if known, found := l.byContent.Load(key); found {
			return known.(string), nil
		}
		result = answer(syntax.Parse(source, key.form))
		l.byContent.Store(key, result)
		return result, nil
	})
}

// local returns a local value as a pattern. It is asked for by name, and not kept with the facts,
// so that the only values ever remembered are those that make up a path.
func (l *Loader) local(folder *Folder, symbol string) Pattern {
	name, isLocal := strings.CutPrefix(symbol, "local.")
	if !isLocal {
		return computed
	}
	declared, found := folder.find(symbol)
	if !found {
		return computed
	}
	answer, err := l.ask(declared.file, symbol, func(parsed *syntax.File) string {
		for _, block := range syntax.Blocks(parsed.Body, "locals") {
			if expr := syntax.Argument(block, name); expr != nil {
				return string(PatternOf(expr))
			}
		}
		return string(computed)
	})
	if err != nil {
		return computed
	}
	return Pattern(answer)
}
