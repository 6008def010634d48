package memo

// worthAnotherCore is the number of entries from which waking a second thread costs less than it saves.
const worthAnotherCore = 64

// CheckAhead compares the stamps of the opened entries on another core. Until stop is called, Recall accepts
// those comparisons in place of its own, so call it around one reading of the files.
//
// Only the first call does anything. A later reading wants few of the entries, or follows a command that changed files.
func (t *Table) CheckAhead() (stop func()) {
	if len(t.stored) < worthAnotherCore || t.hasCheckedAhead.Swap(true) {
		return func() {}
	}
	t.isCheckingAhead.Store(true)
	go func() {
		for i := 0; i < len(t.stored) && t.isCheckingAhead.Load(); i++ {
			t.stored[i].foundUnchanged.Store(t.stored[i].holds())
		}
	}()
	return func() { t.isCheckingAhead.Store(false) }
}
