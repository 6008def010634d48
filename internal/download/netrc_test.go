package download

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"tofuw/internal/dev/testtools"
)

func TestNetrcAsPeopleSaveIt(t *testing.T) {
	const other, ours = "machine other.example login me password no\n", "machine mirror.example login ci password s3cret\n"
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("NETRC", "")
	mirror := &url.URL{Host: "mirror.example:8443"}
	if user, err := netrcLogin(mirror); user != nil || err != nil {
		t.Errorf("with no file: %v, %v", user, err)
	}
	for text, want := range map[string]string{
		other + ours: "ci:s3cret",
		"# Ours.\n\nmachine mirror.example # prod\n\tpassword s3cret  \n\tlogin ci": "ci:s3cret",
		"machine Mirror.Example login ci account a password s3cret\n":               "ci:s3cret",
		"macdef init\ncd /pub\n\n" + ours:                                           "ci:s3cret",
		ours + "machine mirror.example:8443 login port password p\n":                "port:p",
		`machine "mirror.example" login "ci" password "a \"b\" \\c"`:                `ci:a "b" \c`,
		`machine mirror.example login corp\ci password a"b#c`:                       `corp\ci:a"b#c`,
		"machine mirror.example login ci password #1\n":                             "ci:#1",
		ours + "default login anonymous password me\n":                              "ci:s3cret",
		other + "# mirror.example is gone\ndefault login anonymous password me\n":   "",
		"machine mirror.example:9000 login ci password s3cret\n":                    "",
		"machine evil.mirror.example login ci password s3cret\n":                    "",
		"": "",
	} {
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		testtools.Must(t, err)
		for _, saved := range []string{text, "\ufeff" + crlf, utf16} {
			testtools.Write(t, home, ".netrc", saved)
			user, err := netrcLogin(mirror)
			if got, _ := url.PathUnescape(user.String()); got != want || err != nil {
				t.Errorf("%q gives %q, %v", saved, got, err)
			}
		}
	}

	t.Setenv("NETRC", filepath.Join(home, "missing"))
	_, err := netrcLogin(mirror)
	wantError(t, "a named file that is missing", err, "missing")
}

func TestNetrcGivesTheLoginThatCurlSends(t *testing.T) {
	curl, err := exec.LookPath("curl")
	if err != nil {
		testtools.Skip(t, "curl")
	}
	server := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if login, password, isSent := r.BasicAuth(); isSent {
			fmt.Fprint(w, url.UserPassword(login, password))
		}
	})
	const ours = "machine 127.0.0.1 login ci password s3cret\n"
	files := []string{
		"machine a login b password c protocol https\n" + ours,
		"machine a login b password\n" + ours,
		"stray words\n" + ours + "more of them\n",
		"machine 127.0.0.1 port 80 login ci protocol https password s3cret\n",
		"MACHINE 127.0.0.1 Login ci PASSWORD s3cret\n",
		"machine\n127.0.0.1\nlogin\nci\npassword\ns3cret",
		"machine 127.0.0.1 login machine password default\n",
		"machine 127.0.0.1\n" + ours + strings.Replace(ours, "ci", "second", 1),
		`machine 127.0.0.1 login "c\i" password "a \"b\" \\n"` + "\n",
		"machine a # " + ours,
		"macdef init\n" + ours + "\n",
		"machine a login 127.0.0.1 password b\n",
	}
	// Seeded entries for other hosts, of words that people and other tools write.
	foreign := strings.Fields(`login password account port protocol https 443 a=b "a-b" it's a"b x#y \ 127.0.0.1 user@host`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		words := []string{"machine other.example"}
		for range random.IntN(8) {
			words = append(words, []string{" ", "\n", "\t"}[random.IntN(3)], foreign[random.IntN(len(foreign))])
		}
		text := strings.Join(words, "")
		files = append(files, text+"\n"+ours+text)
	}
	dir := t.TempDir()
	for _, text := range files {
		testtools.Write(t, dir, "netrc", text)
		want, err := exec.Command(curl, "--disable", "--silent", "--noproxy",
			"*", "--netrc-file", filepath.Join(dir, "netrc"), server).Output()
		if got := loginFor("127.0.0.1", text).String(); got != string(want) || err != nil {
			t.Errorf("%q gives %q, and curl sends %q (%v)", text, got, want, err)
		}
	}
}
