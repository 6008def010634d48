package privatedir

import (
	"path/filepath"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/safefile"
)

func TestSweepTakesOnlyAbandonedFolders(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	live, err := New()
	testtools.Must(t, err)
	testtools.Write(t, temp, folderPrefix+"1/"+ownerFile, "", folderPrefix+"1/work/plan", "SECRET",
		folderPrefix+"starting/"+ownerFile, "", "other/"+ownerFile, "", "other/work/plan", "")
	next, err := New()
	testtools.Must(t, err)
	testtools.Must(t, next.Remove())
	for name, stays := range map[string]bool{
		filepath.Base(live.Path): true, filepath.Base(next.Path): false, folderPrefix + "1": false,
		folderPrefix + "starting": true, "other": true,
	} {
		if safefile.Exists(filepath.Join(temp, name)) != stays {
			t.Errorf("%s: stays is %v", name, !stays)
		}
	}
	testtools.Must(t, live.Remove())
}
