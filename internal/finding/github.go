package finding

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"tofuw/internal/cmdline"
)

// github writes workflow commands, which GitHub shows as annotations.
func (r *Report) github(w io.Writer) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, f := range r.fresh() {
		place := ""
		if f.Place.Line > 0 {
			place = fmt.Sprintf("file=%s,line=%d,col=%d,", property.Replace(r.fromTop(f.Place.File)), f.Place.Line, f.Place.Column)
		}
		command := [...]string{Note: "notice", Warning: "warning", Error: "error"}[f.Severity]
		fmt.Fprintf(w, "::%s %stitle=%s::%s\n", command, place, property.Replace("tofuw "+f.Rule), data.Replace(Printable(r.message(&f))))
	}
	fmt.Fprintln(w, r.summary())
}

func (r *Report) fromTop(path string) string {
	return filepath.ToSlash(cmdline.Within(r.Base, path))
}
