package download

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/release"
)

func send(w http.ResponseWriter, data []byte) {
	_, _ = w.Write(data)
	_ = http.NewResponseController(w).Flush()
}

// faulty serves a mirror, but lets fault answer the first requests for the tar.gz.
func faulty(t *testing.T, mirror *testmirror.Mirror, failures int64, fault http.HandlerFunc) *Source {
	t.Helper()
	var requests atomic.Int64
	return sourceAt(t, listen(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, tarName) && requests.Add(1) <= failures {
			fault(w, r)
		} else {
			http.FileServer(http.Dir(mirror.Dir)).ServeHTTP(w, r)
		}
	}), mirror)
}

// cut passes on at most so many bytes of what handler sends, and then drops the connection.
func cut(w http.ResponseWriter, r *http.Request, most int, handler http.HandlerFunc) {
	whole := httptest.NewRecorder()
	handler(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.Header().Set("Content-Length", fmt.Sprint(whole.Body.Len()))
	w.WriteHeader(whole.Code)
	send(w, whole.Body.Next(most))
}

func withRanges(contents []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(contents))
	}
}

func withoutRanges(contents []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(contents) }
}

func TestPassingFaultsAreRetried(t *testing.T) {
	t.Parallel()
	mirror, archive := publish(t), testmirror.TarGz(program)
	half := func(w http.ResponseWriter, r *http.Request) { cut(w, r, len(archive)/2, withoutRanges(archive)) }
	for name, fault := range map[string]http.HandlerFunc{
		"503":             func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"429":             func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"unexpected EOF":  half,
		"stopped sending": func(w http.ResponseWriter, r *http.Request) { half(w, r); <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for failures, want := range map[int64]string{tries - 1: "", tries: name} {
				source := faulty(t, mirror, failures, fault)
				source.Stall = 500 * time.Millisecond
				wantError(t, fmt.Sprint(failures, " failures"), install(t, source), want)
			}
		})
	}
}

func TestResetsAreRetriedWhateverTheirNumber(t *testing.T) {
	const wsaeConnReset, wsaeConnAborted, wsaeConnRefused = 10054, 10053, 10061
	fault := func(op string, number syscall.Errno) error {
		return &net.OpError{Op: op, Err: os.NewSyscallError("wsa", number)}
	}
	for err, want := range map[error]bool{
		fault("read", wsaeConnReset):                                        true,
		fault("write", wsaeConnAborted):                                     true,
		&net.OpError{Op: "proxyconnect", Err: fault("read", wsaeConnReset)}: true,
		fault("dial", wsaeConnRefused):                                      false,
	} {
		if _, permanent := errors.AsType[*backoff.PermanentError](connectionFault(err)); permanent == want {
			t.Errorf("%v: permanent is %t", err, permanent)
		}
	}
}

func TestAProxyMayScanAnArchiveFirst(t *testing.T) {
	t.Parallel()
	const stall = 300 * time.Millisecond
	mirror := publish(t)
	for _, headersFirst := range []bool{false, true} {
		source := faulty(t, mirror, tries, func(w http.ResponseWriter, _ *http.Request) {
			if headersFirst {
				send(w, nil)
			}
			time.Sleep(4 * stall)
			send(w, testmirror.TarGz(program))
		})
		source.Stall = stall
		wantError(t, fmt.Sprint("headers first: ", headersFirst), install(t, source), "")
	}
}

func TestSilenceIsTriedTwice(t *testing.T) {
	var requests atomic.Int64
	source := sourceAt(t, "http://127.0.0.1:1", &testmirror.Mirror{})
	silent := transfer{source: source, patience: source.patienceFor(artifact{release.First, tarName, maxArchive})}
	err := silent.retry(t.Context(), func(context.Context) error { requests.Add(1); return connectionFault(os.ErrDeadlineExceeded) })
	wantError(t, "silence", err, "did not answer")
	if requests.Load() != 2 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	const noon = "Sat, 02 Jan 2027 12:00:00 GMT"
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Sat, 02 Jan 2027 12:01:00 GMT": time.Minute, "Saturday, 02-Jan-27 12:00:05 GMT": 5 * time.Second,
		noon: 0, "": 0, "-1": 0, "soon": 0, "99999999999999999999": (1<<32 - 1) * time.Second,
	} {
		if got := retryAfter(http.Header{"Retry-After": {value}, "Date": {noon}}); got != want {
			t.Errorf("%q gives %s", value, got)
		}
	}

	busyFor := func(seconds string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", seconds)
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	mirror, first := publish(t), sync.OnceValue(time.Now)
	wantError(t, "a second", install(t, faulty(t, mirror, tries, func(w http.ResponseWriter, r *http.Request) {
		if time.Since(first()) < time.Second {
			busyFor("1")(w, r)
		} else {
			send(w, testmirror.TarGz(program))
		}
	})), "")
	wantError(t, "an hour", install(t, faulty(t, mirror, 1, busyFor("3600"))), "429 Too Many Requests, and asks to retry after 1h")
}

// padded is an archive of the program that does not compress.
func padded(size int) []byte {
	padding := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(padding)
	return testmirror.TarGz(testmirror.Member{Name: "README", Contents: padding}, program)
}

func TestALinkThatKeepsDroppingStillDelivers(t *testing.T) {
	t.Parallel()
	archive := padded((tries + 1) * headway)
	var requests atomic.Int64
	source := faulty(t, publish(t, testmirror.Member{Name: tarName, Contents: archive}),
		100, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			cut(w, r, headway, withRanges(archive))
		})
	var progress []int64
	source.Progress = func(_ string, done, total int64) {
		progress = append(progress, done)
		if total != int64(len(archive)) {
			t.Errorf("a total of %d", total)
		}
	}
	wantError(t, "install", install(t, source), "")
	if requests.Load() != tries+2 || !slices.IsSorted(progress) {
		t.Errorf("%d requests, with the progress %v", requests.Load(), progress)
	}
}

func TestAnyMixOfCutsAndAnswersToRanges(t *testing.T) {
	t.Parallel()
	archive := padded(100 << 10)
	mirror, random := publish(t, testmirror.Member{Name: tarName, Contents: archive}), rand.New(rand.NewPCG(16, 16))
	unless := func(ranged http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") == "" {
				withoutRanges(archive)(w, r)
			} else {
				ranged(w, r)
			}
		}
	}
	servers := []http.HandlerFunc{
		withRanges(archive), withoutRanges(archive),
		unless(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestedRangeNotSatisfiable) }),
		unless(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Range", "bytes=1-9")
			withRanges(archive)(w, r)
		}),
	}
	for round := range 60 {
		server, cuts := servers[round%len(servers)], []int{
			random.IntN(len(archive)), random.IntN(len(archive)), random.IntN(len(archive)),
		}
		var requests atomic.Int64
		source := faulty(t, mirror, tries-1, func(w http.ResponseWriter, r *http.Request) {
			cut(w, r, cuts[requests.Add(1)-1], server)
		})
		wantError(t, fmt.Sprint("round ", round, cuts), install(t, source), "")
	}
}

func TestAResumedArchiveIsVerifiedWhole(t *testing.T) {
	t.Parallel()
	archive := padded(10 << 10)
	mirror := publish(t, testmirror.Member{Name: tarName, Contents: archive})
	for _, place := range []int{100, len(archive) - 1} {
		altered := slices.Clone(archive)
		altered[place]++
		source := faulty(t, mirror, tries, func(w http.ResponseWriter, r *http.Request) {
			cut(w, r, len(archive)*2/3, withRanges(altered))
		})
		wantError(t, fmt.Sprint("byte ", place), install(t, source), "signed checksum")
	}
}
