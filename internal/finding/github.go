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
	for _, f := range r.notInBaseline() {
		place := ""
		if at := f.anchor(); at.Line > 0 {
			place = fmt.Sprintf("file=%s,line=%d,col=%d,", property.Replace(r.fromTop(at.File)), at.Line, at.Column)
		}
		command := [...]string{Note: "notice", Warning: "warning", Error: "error"}[f.Severity]
		fmt.Fprintf(w, "::%s %stitle=%s::%s\n", command, place, property.Replace("tofuw "+f.Rule),
			data.Replace(Printable(r.message(&f))))
	}
	r.writeSummary(w)
}

// anchor is where an annotation goes. A downloaded file is not in the repository, so its call stands for it.
func (f *Finding) anchor() Place {
	if f.Call.Line > 0 {
		return f.Call
	}
	return f.Place
}

func (r *Report) fromTop(path string) string {
	return filepath.ToSlash(cmdline.Within(r.Base, path))
}
