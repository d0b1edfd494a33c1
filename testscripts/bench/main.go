// Command bench compares mcpfw with other policy engines and with a bare reverse proxy. It prints each figure as a
// ratio within one run. From the repository's root:
//
//	go run -C testscripts/bench . [-only decision,small,many,large,latency,fairness,memory]
//
// It is a separate module, so that the other engines stay out of mcpfw's go.mod.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

var (
	only        = flag.String("only", "decision,small,many,large,latency,fairness,memory", "the `measures` to take")
	rounds      = flag.Int("rounds", 5, "how often each pair is measured in turn; the median is printed")
	duration    = flag.Duration("time", 2*time.Second, "the length of one measurement")
	memoryCalls = flag.Int("calls", 1_000_000, "the calls over which memory must stay flat")
	binary      = flag.String("mcpfw", "", "measure this `binary`, not one built from the tree")
	bareTarget  = flag.String("bare", "", "be the bare reverse proxy in front of this `URL`")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *bareTarget != "" {
		log.Fatal(serveBare(*bareTarget))
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "mcpfw-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Printf("%s, %s/%s, %d cores; medians of %d rounds of %s\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds, *duration)
	measures := map[string]func(dir string) error{
		"decision": measureDecisions,
		"small":    withRig(throughput("small", "1 KB", 16, 0.5)),
		"many":     withRig(throughput("small", "1 KB", 64, 0.7)),
		"fairness": withRig(measureFairness),
		"large":    withRig(throughput("large", "100 KB", 64, 0.55)),
		"latency":  withRig(measureLatency),
		"memory":   withRig(measureMemory),
	}
	for name := range strings.SplitSeq(*only, ",") {
		measure, ok := measures[name]
		if !ok {
			return fmt.Errorf("there is no measure %q", name)
		}
		fmt.Printf("\n%s\n", name)
		if err := measure(dir); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// interleave takes each measurement once a round, so that a change in the machine's load affects all of them equally.
func interleave(measurements ...func() (float64, error)) (medians []float64, err error) {
	samples := make([][]float64, len(measurements))
	for range *rounds {
		for i, measure := range measurements {
			sample, err := measure()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], sample)
		}
	}
	for _, s := range samples {
		medians = append(medians, percentile(s, 50))
	}
	return medians, nil
}

func percentile(samples []float64, p int) float64 {
	slices.Sort(samples)
	return samples[len(samples)*p/100]
}

func report(what, figure, target string, met bool) {
	switch {
	case target == "":
	case met:
		figure += "; target " + target + ": met"
	default:
		figure += "; target " + target + ": MISSED"
	}
	fmt.Printf("  %-34s %s\n", what, figure)
}
