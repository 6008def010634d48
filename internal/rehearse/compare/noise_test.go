package compare

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

func inBase64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func zipped(s string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(s))
	_ = writer.Close()
	return inBase64(packed.String())
}

func inJSON(s string) string {
	encoded, _ := json.Marshal(map[string][]string{"script": {s}})
	return string(encoded)
}

// In any text and any wrapping, what varies excuses itself and not the size beside it.
func TestNoiseInTextExcusesOnlyItself(t *testing.T) {
	stamp := func(layout string) func(time.Time) string {
		return func(at time.Time) string { return at.Format(layout) }
	}
	hash := func(at time.Time) []byte {
		sum := sha256.Sum256([]byte(at.String()))
		return sum[:]
	}
	noises := []func(time.Time) string{
		stamp(time.RFC3339), stamp(time.RFC3339Nano), stamp(time.RFC1123), stamp("20060102150405"),
		stamp("2006-01-02"), stamp("02 Jan 06 15:04"),
		func(at time.Time) string { return strconv.FormatInt(at.Unix(), 10) },
		func(at time.Time) string { return fmt.Sprintf("%x", hash(at)) },
		func(at time.Time) string { return fmt.Sprintf("%x-%x-%x", hash(at)[:8], hash(at)[8:16], hash(at)[16:]) },
		func(at time.Time) string { return inBase64(string(hash(at))) },
	}
	templates := []string{
		"at: NOISE\nsize: SIZE\n", "#!/bin/sh\r\nrun --size=SIZE --at 'NOISE'\r\n", `{"at":"NOISE","size":SIZE}`,
		"backup-SIZE-NOISE", "NOISE SIZE NOISE",
		"<a at=\"NOISE\" size=\"SIZE\"/>", "NOISE\n" + strings.Repeat("a long text\n", longString/4) + "SIZE\nNOISE",
	}
	wrappings := []func(string) string{
		func(s string) string { return s }, inBase64, zipped, inJSON, func(s string) string {
			return "files:\n- content: " + inBase64(inJSON(s)) + "\n"
		},
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 400 {
		noise := noises[random.IntN(len(noises))]
		template := templates[random.IntN(len(templates))]
		wrap := wrappings[random.IntN(len(wrappings))]
		// The plans fall around the turn of a minute, a day or a year.
		turn := time.Date(2030, time.Month(1+random.IntN(2)), 1, 0, random.IntN(2), 0, 0, time.UTC)
		first := turn.Add(-time.Duration(random.Int64N(int64(40 * time.Second))))
		between := first.Add(time.Duration(random.Int64N(int64(time.Minute))))
		last := first.Add(time.Minute + time.Second/7)
		spell := func(at time.Time, size string) string {
			return strings.NewReplacer("NOISE", noise(at), "SIZE", size).Replace(template)
		}
		for _, size := range []string{"1", "2", "100"} {
			plain := texts{spell(first, "1"), spell(between, size), spell(last, "1")}
			if got := (texts{wrap(plain.from), wrap(plain.to), wrap(plain.second)}).excused(); got != (size == "1") {
				t.Fatalf("excused is %v for %.200q, wrapped as %.60q", got, plain, wrap(plain.from))
			}
		}
	}
}

func TestNoiseInText(t *testing.T) {
	for _, c := range []struct {
		texts
		want bool
	}{
		{texts{"at 1\nend", "at 2\nmore\nend", "at 3\nend"}, false},
		{texts{"at 1", "at 2 more", "at 3"}, false},
		{texts{"at 1", "at 5", "at 12"}, true},
		{texts{"at=1", "at:2", "at=3"}, false},
		{texts{"web20300101000001", "db20300101000002", "web20300101000003"}, false},
		{texts{"a-20300101000001", "a-20300101000002-b", "a-20300101000003"}, false},
		{texts{"a-0fe1", "a-e22d-b", "a-c9b7"}, false},
		{texts{"2030-01-01T10:00:01Z", "2030-01-01T11:00:02Z", "2030-01-01T10:00:03Z"}, false},
		{texts{"2030-01-01T10:00:01Z", "2030-01-02T10:00:02Z", "2030-01-01T10:00:03Z"}, false},
		{texts{"10:00:58", "10:01:20", "10:01:58"}, true},
		{texts{"10:00:58:80", "10:00:59:8080", "10:01:00:80"}, false},
		{texts{"10.0.0.11:80", "10.0.0.12:81", "10.0.0.13:80"}, false},
		{texts{inBase64("at 10:00:01"), "not-base64", inBase64("at 10:00:03")}, false},
		// JSON's members have no order.
		{texts{`{"a":1,"b":2}`, `{"b":2,"a":2}`, `{"b":2,"a":3}`}, true},
		{texts{`{"a":1,"b":2}`, `{"b":"2","a":2}`, `{"b":2,"a":3}`}, false},
		{texts{`{"a":1,"b":2}`, `{"b":3,"a":2}`, `{"b":2,"a":3}`}, false},
		{texts{`{"a":1}`, `{"a":2} {}`, `{"a":3}`}, false},
		// The number of lines varies.
		{texts{"head\nx\nsteady\ny\nend", "head\nq\nsteady\nend", "head\nsteady\nz\nw\nv\nend"}, true},
		{texts{"head\nx\nsteady\ny\nend", "head\nq\nother\nend", "head\nsteady\nz\nw\nv\nend"}, false},
		{texts{"1\nx\nend", "2\nq\nend", "1\ny\nz\nend"}, false},
		{texts{"head\nx\n1", "head\nq\n2", "head\ny\nz\n1"}, false},
		// A random word has joints of its own.
		{texts{"id-Ab3dXq", "id-q_Zr-T", "id-Uu7ePk"}, true},
		{texts{"id-Ab3dXq", "no-q_Zr-T", "id-Uu7ePk"}, false},
	} {
		if got := c.excused(); got != c.want {
			t.Errorf("%q: got %v", c.texts, got)
		}
	}
}
