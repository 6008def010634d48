package config

import "testing"

func TestTheMemoryLimitFollowsWhatIsLive(t *testing.T) {
	for live, want := range map[int64]int64{0: lowestLimit, 4 << 20: lowestLimit, 50 << 20: 112 << 20, 1 << 30: highestLimit} {
		if got := limitFor(live); got != want {
			t.Errorf("with %d bytes live, the limit is %d, want %d", live, got, want)
		}
	}
}
