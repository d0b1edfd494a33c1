package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// measureFairness compares one caller's latency alone with its latency beside a caller whose calls are costly to deny.
func measureFairness(r *rig) error {
	neighbour, err := dial(r.gateway, "small")
	if err != nil {
		return err
	}
	defer neighbour.Close()
	median := func() (float64, error) {
		var took []float64
		for end := time.Now().Add(*duration); time.Now().Before(end); time.Sleep(2 * time.Millisecond) {
			start := time.Now()
			if err := neighbour.call(); err != nil {
				return 0, err
			}
			took = append(took, time.Since(start).Seconds()*1e6)
		}
		return percentile(took, 50), nil
	}
	besideHeavy := func() (float64, error) {
		stop := sendCostlyCalls(r.gateway)
		time.Sleep(*duration / 4)
		took, err := median()
		return took, errors.Join(err, stop())
	}
	medians, err := interleave(besideHeavy, median)
	if err != nil {
		return err
	}
	ratio := medians[0] / medians[1]
	figure := fmt.Sprintf("%.1f times the calm one (%.0f and %.0f µs)", ratio, medians[0], medians[1])
	report("p50 beside 32 costly calls", figure, "at most 10", ratio <= 10)
	return nil
}

// sendCostlyCalls keeps 32 calls of 1 MB of escaped text open, until stop is called.
func sendCostlyCalls(endpoint string) (stop func() error) {
	const unit = `\\u0041%41\n`
	args := `{"path":"` + strings.Repeat(unit, 1_000_000/len(unit)) + `"}`
	var stopped atomic.Bool
	var errs [32]error
	var clients sync.WaitGroup
	for i := range errs {
		clients.Go(func() {
			for errs[i] == nil && !stopped.Load() {
				errs[i] = wantRefusal(endpoint, args)
			}
		})
	}
	return func() error {
		stopped.Store(true)
		clients.Wait()
		return errors.Join(errs[:]...)
	}
}

func wantRefusal(endpoint, args string) error {
	c, err := dialAs("heavy", endpoint, "small", args)
	if err != nil {
		return err
	}
	defer c.Close()
	response, err := c.send()
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusTooManyRequests && !bytes.Contains(body, []byte("firewall deny")) {
		return fmt.Errorf("a costly call got %s: %.300s", response.Status, body)
	}
	return err
}
