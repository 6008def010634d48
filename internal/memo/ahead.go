package memo

// worthAnotherCore is the number of entries from which waking a second thread costs less than it saves.
const worthAnotherCore = 64

// CheckAhead compares the stamps of the opened entries on another core. Until StopCheckingAhead or Save is called,
// Recall accepts those comparisons in place of its own. So call it just before one reading of the files.
//
// Only the first call does anything. A later reading wants few of the entries, or follows a command that changed files.
func (t *Table) CheckAhead() {
	if len(t.stored) < worthAnotherCore || t.hasCheckedAhead.Swap(true) {
		return
	}
	t.isCheckingAhead.Store(true)
	go func() {
		for i := 0; i < len(t.stored) && t.isCheckingAhead.Load(); i++ {
			t.holds(&t.stored[i])
		}
	}()
}

// StopCheckingAhead makes Recall look at each file again.
func (t *Table) StopCheckingAhead() { t.isCheckingAhead.Store(false) }

// holds is the entry's own method, except that each file is looked at only once while the table is checking ahead.
func (t *Table) holds(e *entry) bool {
	if !t.isCheckingAhead.Load() {
		return e.holds()
	}
	if !e.foundUnchanged.Load() {
		e.foundUnchanged.Store(e.holds())
	}
	return e.foundUnchanged.Load()
}
