package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"tofuw/internal/dev/testtools"
)

func addModule(t *testing.T, c Cache, name string) {
	t.Helper()
	lock, err := c.LockPackage(context.Background(), name)
	testtools.Must(t, err)
	defer lock.Unlock()
	_, err = lock.AddPackage(func(dir string) (string, error) { return name, os.WriteFile(filepath.Join(dir, "main.tf"), nil, 0o600) })
	testtools.Must(t, errors.Join(err, lock.SetAnswer(name, Answer{Package: name, Source: name})))
}

func TestAFullDiskOrAKillLeavesNoHalfOfAPackage(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	lock, err := c.LockPackage(context.Background(), "a")
	testtools.Must(t, err)
	_, err = lock.AddPackage(func(dir string) (string, error) {
		testtools.Write(t, dir, "half.tf", "")
		return "a", syscall.ENOSPC
	})
	lock.Unlock()
	if !errors.Is(err, syscall.ENOSPC) || len(c.Modules())+len(c.namesIn(partials)) > 0 {
		t.Errorf("a full disk gives %v, and leaves %v %v", err, c.Modules(), c.namesIn(partials))
	}

	testtools.Write(t, c.modulesPath(partials), "a/half.tf", "")
	addModule(t, c, "a")
	_, dir, _ := c.Answer("a")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || entries[0].Name() != "main.tf" {
		t.Errorf("after a kill, the package holds %v", entries)
	}
	testtools.Must(t, os.RemoveAll(dir))
	if _, _, found := c.Answer("a"); found {
		t.Error("an answer outlives its package")
	}
}

func TestPruneKeepsModulesThatAreUsedOrOnTheirWay(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	for _, name := range []string{"idle", "used"} {
		addModule(t, c, name)
		testtools.Must(t, os.Chtimes(c.modulesPath(packages, name), time.Time{}, time.Now().Add(-40*day)))
	}
	c.Answer("used")
	lock, err := c.LockPackage(context.Background(), "coming")
	testtools.Must(t, err)
	defer lock.Unlock()
	testtools.Write(t, c.modulesPath(partials), "coming/main.tf", "", "idle/killed.tf", "")

	removed, err := c.PruneModules(time.Now().Add(-30 * day))
	testtools.Must(t, err)
	if len(removed) != 1 || removed[0].Source != "idle" {
		t.Errorf("removed %v", removed)
	}
	for dir, want := range map[string]string{packages: "used", answers: "used", partials: "coming"} {
		if names := c.namesIn(dir); len(names) != 1 || names[0] != want {
			t.Errorf("%s holds %v", dir, names)
		}
	}
}
