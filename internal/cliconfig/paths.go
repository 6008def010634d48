package cliconfig

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"tofuw/internal/safefile"
)

// Files lists the files that OpenTofu reads its CLI configuration from, in its order. The first need not exist.
func Files(getenv func(string) string) []string {
	if named := cmp.Or(getenv("TF_CLI_CONFIG_FILE"), getenv("TERRAFORM_CONFIG")); named != "" {
		return []string{named}
	}
	home := homeOf(getenv)
	if home == "" {
		return nil
	}
	mains, dirs := []string{filepath.Join(home, ".tofurc"), filepath.Join(home, ".terraformrc")}, dataDirs(getenv)[:1]
	if runtime.GOOS == "windows" {
		mains = []string{filepath.Join(home, "tofu.rc"), filepath.Join(home, "terraform.rc")}
	} else if xdg := getenv("XDG_CONFIG_HOME"); xdg != "" { // OpenTofu does not take ~/.config for its default.
		mains, dirs = append(mains, filepath.Join(xdg, "opentofu", "tofurc")), append(dirs, filepath.Join(xdg, "opentofu"))
	}
	files, dir := []string{firstPresent(mains)}, firstPresent(dirs)
	if safefile.IsDir(dir) {
		entries, _ := os.ReadDir(dir) // OpenTofu reports a directory that it cannot list.
		for _, entry := range entries {
			if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".tfrc") {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return files
}

func firstPresent(paths []string) string {
	return paths[max(0, slices.IndexFunc(paths, safefile.Exists))]
}

// homeOf is the directory that the user's files lie in.
func homeOf(getenv func(string) string) string {
	if runtime.GOOS == "windows" {
		return getenv("APPDATA")
	}
	if home := getenv("HOME"); home != "" {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return ""
}

// dataDirs hold the user's plugins: providers and credentials helpers.
func dataDirs(getenv func(string) string) []string {
	if runtime.GOOS == "windows" {
		return []string{filepath.Join(homeOf(getenv), "terraform.d")}
	}
	dirs := []string{filepath.Join(homeOf(getenv), ".terraform.d")}
	if xdg := getenv("XDG_DATA_HOME"); xdg != "" {
		dirs = append(dirs, filepath.Join(xdg, "opentofu"))
	}
	return dirs
}

// impliedDirs lists the directories of the user and of the system that OpenTofu takes providers from
// if it is not told where to.
func impliedDirs(getenv func(string) string) []string {
	dirs, home := dataDirs(getenv), homeOf(getenv)
	switch runtime.GOOS {
	case "windows":
		dirs = append(dirs, filepath.Join(home, "HashiCorp", "Terraform"))
	case "darwin":
		dirs = append(dirs, filepath.Join(home, "Library/Application Support/io.terraform"),
			"/Library/Application Support/io.terraform")
	default:
		shared := filepath.SplitList(cmp.Or(getenv("XDG_DATA_DIRS"), "/usr/local/share:/usr/share"))
		for _, dir := range slices.Insert(shared, 0, cmp.Or(getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))) {
			dirs = append(dirs, filepath.Join(dir, "terraform"))
		}
	}
	for i := range dirs {
		dirs[i] = filepath.Join(dirs[i], "plugins")
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) || !safefile.IsDir(dir) })
}

// containerFiles lists the files in which Podman and Docker keep their logins.
func containerFiles(getenv func(string) string) []string {
	home := cmp.Or(getenv("USERPROFILE"), homeOf(getenv))
	first := filepath.Join(home, ".config")
	if runtime.GOOS == "linux" {
		first = getenv("XDG_RUNTIME_DIR")
	}
	return slices.DeleteFunc([]string{
		filepath.Join(first, "containers", "auth.json"),
		filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "containers", "auth.json"),
		filepath.Join(home, ".docker", "config.json"),
	}, func(path string) bool { return !filepath.IsAbs(path) })
}
