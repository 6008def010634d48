package download

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/cenkalti/backoff/v5"

	"tofuw/internal/safefile"
)

// ErrNotFound is the answer for a file that the source does not have.
var ErrNotFound = errors.New("not found")

var (
	errSilent  = errors.New("the server did not answer")
	errStalled = errors.New("the server stopped sending")
	errSlow    = errors.New("the server sends too slowly")
)

const (
	// tries is how many requests in a row may fail.
	tries = 4
	// headway is how much more of an archive a request must bring for the count of tries to start again.
	headway = 1 << 20
)

// patience is how long tofuw waits for a server to send one file.
type patience struct {
	// firstByte is the wait for each request's answer, and silences is how many requests may get none.
	firstByte time.Duration
	silences  int
	// busy is the sum of the waits that a server may ask for with Retry-After.
	busy time.Duration
	// whole limits the entire transfer, for a server that sends slowly and never stalls.
	whole time.Duration
}

func (s *Source) patienceFor(a artifact) patience {
	switch {
	case a.isIndex():
		// A run can often do without this file, so it waits only briefly for a firewall that drops packets.
		return patience{firstByte: 2 * s.Stall, silences: 1, busy: 3 * s.Stall, whole: 30 * s.Stall}
	case a.isArchive():
		// The checksums came first, so the server is there. A proxy may scan the archive before it passes any of it on.
		return patience{firstByte: 18 * s.Stall, silences: 2, busy: 12 * s.Stall, whole: 720 * s.Stall}
	}
	return patience{firstByte: 2 * s.Stall, silences: 2, busy: 12 * s.Stall, whole: 30 * s.Stall}
}

func (a artifact) tooLarge() error { return fmt.Errorf("larger than %d MiB", a.limit>>20) }

// transfer is one file on its way, over as many requests as that takes.
type transfer struct {
	source   *Source
	file     artifact
	patience patience
	to       io.Writer
	// done is how many bytes have been written.
	done int64
	// noRanges is set once the server has answered a request for a range with something else.
	noRanges bool
}

// fetch writes each byte of a file once. After a temporary failure it goes on from where it was.
func (s *Source) fetch(ctx context.Context, a artifact, to io.Writer) error {
	t := &transfer{source: s, file: a, patience: s.patienceFor(a), to: to}
	return t.retry(ctx, t.attempt)
}

// read fetches a small file whole. After a temporary failure it starts again, since the index may have changed meanwhile.
func (s *Source) read(ctx context.Context, a artifact) ([]byte, error) {
	var data bytes.Buffer
	t := &transfer{source: s, file: a, patience: s.patienceFor(a), to: &data}
	err := t.retry(ctx, func(ctx context.Context) error {
		data.Reset()
		t.done = 0
		return t.attempt(ctx)
	})
	return data.Bytes(), err
}

// retry repeats attempt until it succeeds, fails for good, or has used up tofuw's patience.
func (t *transfer) retry(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, t.patience.whole, errSlow)
	defer cancel()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = t.source.Pause, 2
	left, failures := t.patience, 0
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		before := t.done
		err = attempt(ctx)
		if t.file.isArchive() && t.done-before >= headway {
			failures = 0
			pauses.Reset()
		}
		if errors.Is(err, errSilent) {
			left.silences--
		}
		if wait, asked := errors.AsType[*backoff.RetryAfterError](err); asked {
			left.busy -= wait.Duration
		}
		failures++
		if failures == tries || left.silences == 0 || left.busy < 0 {
			return none, backoff.Permanent(err)
		}
		return none, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if err != nil {
		return fmt.Errorf("%s: %w", t.source.locate(t.file), err)
	}
	return nil
}

// body is a file from the byte at start onward. The size is the whole file's, and negative when unknown.
type body struct {
	io.ReadCloser
	start, size int64
}

// attempt makes one request. An error that another request would not fix is marked permanent.
func (t *transfer) attempt(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(t.patience.firstByte, func() {
		cancel(fmt.Errorf("%w within %s", errSilent, t.patience.firstByte))
	})
	defer func() { watchdog.Stop() }()

	contents, err := t.open(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer contents.Close()
	buffer := make([]byte, min(t.file.limit/16, 256<<10))
	for position := contents.start; ; {
		n, err := contents.Read(buffer)
		if n > 0 {
			watchdog.Stop() // A slow disk is no fault of the server's.
			position += int64(n)
			if err := t.deliver(buffer[:n], position, contents.size); err != nil {
				return backoff.Permanent(err)
			}
			watchdog = time.AfterFunc(t.source.Stall, func() { cancel(errStalled) })
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// deliver writes what is new of a piece that ends at the given position. A server without ranges repeats what came before.
func (t *transfer) deliver(piece []byte, end, size int64) error {
	if end > t.file.limit {
		return t.file.tooLarge()
	}
	if end <= t.done {
		return nil
	}
	_, err := t.to.Write(piece[int64(len(piece))-(end-t.done):])
	t.done = end
	if t.source.Progress != nil && t.file.isArchive() {
		t.source.Progress(t.file.name, t.done, size)
	}
	return err
}

func (t *transfer) open(ctx context.Context) (body, error) {
	if t.source.dir == "" {
		return t.request(ctx)
	}
	file, err := safefile.Open(t.source.locate(t.file))
	if errors.Is(err, fs.ErrNotExist) {
		return body{}, backoff.Permanent(ErrNotFound)
	}
	if err != nil {
		return body{}, backoff.Permanent(errors.Unwrap(err))
	}
	size := int64(-1)
	if info, err := file.Stat(); err == nil {
		size = info.Size()
	}
	return body{ReadCloser: file, size: size}, nil
}
