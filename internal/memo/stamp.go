package memo

import (
	"time"

	"tofuw/internal/wire"
)

// stamp is what the file system says of a file, following links. Times are in nanoseconds.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
}

func (s *stamp) code(c *wire.Coder) {
	wire.Number(&s.size, c)
	wire.Number(&s.modified, c)
	wire.Number(&s.changed, c)
	wire.Number(&s.inode, c)
}

// settledAt reports whether the file system's clock has ticked since the file last changed.
// Until it has, a second write could get the same times.
func (s stamp) settledAt(now time.Time) bool {
	if s.changed == 0 {
		return false
	}
	tick := 50 * time.Millisecond
	if s.changed%int64(10*time.Millisecond) == 0 {
		tick = 3 * time.Second // FAT and some network file systems keep coarse times.
	}
	return now.Sub(time.Unix(0, s.changed)) > tick
}
