package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// resident returns the gateway's resident memory, in MB.
func (r *rig) resident() (float64, error) {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(r.gatewayPid)).Output()
	if err != nil {
		return 0, fmt.Errorf("ps: %w", err)
	}
	kib, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	return kib * 1024 / 1e6, err
}

func measureMemory(r *rig) error {
	const connections = 16
	if _, err := load(r.gateway, "small", connections, func(calls int) bool { return calls <= connections }); err != nil {
		return err
	}
	time.Sleep(*duration)
	idle, err := r.resident()
	if err != nil {
		return err
	}
	report("idle, after its first calls", fmt.Sprintf("%.0f MB", idle), "under 60", idle < 60)

	const parts = 10
	var after [parts]float64
	for i := range after {
		inPart := func(calls int) bool { return calls <= *memoryCalls/parts }
		if _, err := load(r.gateway, "small", connections, inPart); err != nil {
			return err
		}
		after[i], err = r.resident()
		if err != nil {
			return err
		}
	}
	growth := after[parts-1] / after[0]
	figure := fmt.Sprintf("%.2f times that after the first tenth (%.0f and %.0f MB)", growth, after[parts-1], after[0])
	report(fmt.Sprintf("after %d calls", *memoryCalls), figure, "flat, within 1.2", growth <= 1.2)
	return measureStreams(r)
}

func measureStreams(r *rig) error {
	for n := range 1000 {
		c, err := dial(r.gateway, "open")
		if err != nil {
			return err
		}
		defer c.Close()
		//nolint:bodyclose // closing the body would wait for the stream's end, so the connection is closed instead
		response, err := c.send()
		if err != nil {
			return err
		}
		event, err := bufio.NewReader(response.Body).ReadString('}')
		if err != nil || !strings.Contains(event, "progress") {
			return fmt.Errorf("stream %d: %s: %s", n, response.Status, event)
		}
	}
	open, err := r.resident()
	if err == nil {
		report("with 1,000 open streams", fmt.Sprintf("%.0f MB", open), "under 300", open < 300)
	}
	return err
}
