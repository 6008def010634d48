package memo

import (
	"io"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"tofuw/internal/dev/testtools"
)

func TestCheckingAheadMissesNoEdit(t *testing.T) {
	t.Run("stopped", func(t *testing.T) { checkAheadAndEdit(t, (*Table).StopCheckingAhead) })
	t.Run("saved", func(t *testing.T) { checkAheadAndEdit(t, func(table *Table) { table.Save() }) })
}

func checkAheadAndEdit(t *testing.T, stop func(*Table)) {
	dir := t.TempDir()
	key := func(i int) Key { return Key{filepath.Join(dir, strconv.Itoa(100+i)), "q"} }
	write := func(i int, text string) { testtools.Write(t, dir, filepath.Base(key(i).Path), text) }
	for i := range worthAnotherCore {
		write(i, "old")
	}
	time.Sleep(60 * time.Millisecond) // The stamps settle.
	first := Open("")
	for i := range worthAnotherCore {
		_, err := first.Answer(key(i), func(io.Reader, int64) (string, error) { return "old", nil })
		testtools.Must(t, err)
	}
	saved, _ := first.Save()

	const editedBefore, editedAfter = 1, 2
	write(editedBefore, "new")
	table := Open(saved)
	table.CheckAhead()
	for tries := 0; !table.stored[worthAnotherCore-1].foundUnchanged.Load(); tries++ {
		if tries == 5000 {
			t.Fatal("the last entry was never checked")
		}
		time.Sleep(time.Millisecond)
	}
	for i := range worthAnotherCore {
		if _, holds := table.Recall(key(i)); holds != (i != editedBefore) {
			t.Errorf("entry %d holds: %v", i, holds)
		}
	}
	stop(table)

	write(editedAfter, "new")
	table.CheckAhead()
	if _, holds := table.Recall(key(editedAfter)); holds {
		t.Error("a second reading trusted the first one's check")
	}
}
