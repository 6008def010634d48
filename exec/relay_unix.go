//go:build unix

package exec

import (
	"os"
	osexec "os/exec"
	"os/signal"
	"sync"
	"syscall"
)

// relayed is the signals that would otherwise stop at tofuw.
var relayed = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// relay passes on the signals that were sent to tofuw alone.
//
// The child stays in tofuw's process group, so the terminal, prompts and job control work as they
// do without a wrapper. A signal to the group therefore reaches it directly, and a second copy
// would make OpenTofu abort. The witness tells the two kinds apart.
type relay struct {
	signals     chan os.Signal
	witness     *witness
	running     sync.WaitGroup
	interrupted bool
}

func newRelay(child *osexec.Cmd) *relay {
	dieWithParent(child)
	r := &relay{signals: make(chan os.Signal, len(relayed)), witness: startWitness()}
	for _, s := range relayed {
		if !signal.Ignored(s) { // As under nohup, where the child inherits that.
			signal.Notify(r.signals, s)
		}
	}
	return r
}

func (r *relay) start(child *os.Process) {
	r.witness.watchOver(child.Pid)
	r.running.Go(func() {
		for s := range r.signals {
			r.interrupted = r.interrupted || s != syscall.SIGUSR1 && s != syscall.SIGUSR2
			if !r.witness.saw(s.(syscall.Signal)) {
				_ = child.Signal(s) // It may have just ended.
			}
		}
	})
}

func (r *relay) stop() (interrupted bool) {
	r.witness.watchOver(0)
	signal.Stop(r.signals)
	close(r.signals)
	r.running.Wait()
	r.witness.dismiss()
	return r.interrupted
}
