package main

import (
	"errors"
	"flag"
)

func defineRehearse(*flag.FlagSet) action {
	return func(*app, string, []string) error { return errors.New("rehearse is not built yet") }
}
