package wire

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type sample struct {
	Number   int64
	Flag     bool
	Text     string
	Children []sample
}

func (s *sample) code(c *Coder) {
	Number(&s.Number, c)
	Bool(&s.Flag, c)
	String(&s.Text, c)
	Slice(&s.Children, c, (*sample).code)
}

func randomSample(random *rand.Rand, depth int) sample {
	numbers := []int64{0, 1, 127, 128, 129, 255, 16384, -1, math.MaxInt64, math.MinInt64}
	s := sample{
		Number: numbers[random.IntN(len(numbers))], Flag: random.IntN(2) == 0, Text: strings.Repeat("\x80\x00é", random.IntN(40)),
	}
	for range random.IntN(depth + 1) {
		s.Children = append(s.Children, randomSample(random, depth-1))
	}
	return s
}

func TestOnlyTheWholeEncodingDecodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		want, got := randomSample(random, 3), sample{}
		data := Encode(want.code)
		if !Decode(data, got.code) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v came back as %+v", want, got)
		}
		for _, damaged := range []string{data + "\x00", data[:len(data)-1], data[:random.IntN(len(data))]} {
			if Decode(damaged, new(sample).code) {
				t.Fatalf("%d bytes passed for the %d of %+v", len(damaged), len(data), want)
			}
		}
	}
}

func TestADamagedLengthAllocatesNothing(t *testing.T) {
	for _, length := range []int64{2, 1 << 40, -1} {
		var items []string
		data := Encode(func(c *Coder) { Number(&length, c) }) + "\x00"
		if Decode(data, func(c *Coder) { Slice(&items, c, String) }) || items != nil {
			t.Errorf("a length of %d gave %d items", length, len(items))
		}
	}
}

func TestItemsEndAtTheDamageOrWhenAskedTo(t *testing.T) {
	want := []string{"a", "", "ccc"}
	var c Coder
	for _, text := range want {
		String(&text, &c)
	}
	data := c.Written()
	if got := slices.Collect(Items(data, String[string])); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := slices.Collect(Items(data[:len(data)-1], String[string])); !slices.Equal(got, want[:2]) {
		t.Errorf("cut short, got %q", got)
	}
	for range Items(data, String[string]) {
		break // Go panics if the iterator goes on.
	}
}
