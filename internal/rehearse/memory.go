package rehearse

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// programMemory is what one plan may take: 700 MB for the aws provider, and the program itself.
const programMemory = 900 << 20

// ProgramsAtATime is how many plans the machine has room for. They mostly wait for a cloud, so two share a core.
func ProgramsAtATime() int { return fitting(runtime.GOMAXPROCS(0), availableMemory()) }

func fitting(cores int, available uint64) int {
	return max(1, min(2*cores, 8, int(available/programMemory)))
}

// availableMemory heeds a container's limit.
// Only Linux says how much can be had without swapping; elsewhere it is taken to be half.
func availableMemory() uint64 {
	available := memory.TotalMemory() / 2
	info, _ := os.ReadFile("/proc/meminfo")
	if _, rest, found := strings.Cut(string(info), "MemAvailable:"); found {
		_, _ = fmt.Sscan(rest, &available)
		available <<= 10
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		return min(available, limit)
	}
	return available
}
