package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"tofuw/internal/config"
	"tofuw/internal/memo"
	"tofuw/preflight"
)

// benchmarked is the directory that TOFUW_BENCH_DIR names.
func benchmarked(b *testing.B) config.Request {
	dir := os.Getenv("TOFUW_BENCH_DIR")
	if dir == "" {
		b.Skip("set TOFUW_BENCH_DIR to a configuration")
	}
	b.Chdir(dir)
	b.ReportAllocs()
	return requestIn(".")
}

func requestIn(dir string) config.Request {
	return config.Request{Dir: dir, DataDir: filepath.Join(dir, ".terraform"), TestDir: filepath.Join(dir, "tests")}
}

func BenchmarkColdLoadOfRoots(b *testing.B) {
	top := benchmarked(b).Dir
	for b.Loop() {
		config.NewLoader(preflight.Scan, memo.Open("")).Roots(top, requestIn)
	}
}

func BenchmarkWarmLoad(b *testing.B) {
	request, table := benchmarked(b), memo.Open("")
	files := len(config.NewLoader(preflight.Scan, table).Load(request)[0].Files())
	saved, _ := table.Save()
	for b.Loop() {
		config.NewLoader(preflight.Scan, memo.Open(saved)).Load(request)
	}
	b.ReportMetric(float64(files), "files")
	b.ReportMetric(float64(len(saved)), "B/table")
}
