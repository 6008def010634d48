package config

import "testing"

func TestTheHeapGrowsFreelyOnlyWhileItIsSmall(t *testing.T) {
	for live, want := range map[uint64]uint64{0: 400, 4 << 20: 400, roomyHeap / 4: 300, roomyHeap / 2: 100, 1 << 30: 100} {
		if got := percentFor(live); got != want {
			t.Errorf("with %d bytes live, the heap grows by %d%%, want %d%%", live, got, want)
		}
	}
}
