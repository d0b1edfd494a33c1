package main

import (
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// durationValue is a flag value in the policy language's syntax for durations. It also takes a bare 0.
type durationValue time.Duration

func (d *durationValue) String() string { return lang.Duration(*d).String() }

func (d *durationValue) Set(text string) error {
	if text == "0" {
		text = "0s"
	}
	return (*lang.Duration)(d).UnmarshalText([]byte(text))
}
