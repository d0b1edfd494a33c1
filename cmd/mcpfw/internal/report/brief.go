package report

import (
	"fmt"
	"strings"
)

// GroupBy groups the values that have a key, in the order in which keys first appear.
func GroupBy[T any, K comparable](all []T, key func(T) (K, bool)) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, v := range all {
		k, wanted := key(v)
		if !wanted {
			continue
		}
		i, seen := index[k]
		if !seen {
			i = len(groups)
			index[k], groups = i, append(groups, nil)
		}
		groups[i] = append(groups[i], v)
	}
	return groups
}

// Some returns the first few of all, and how many it left out. It never leaves out just one, nor any if verbose.
func Some[T any](all []T, few int, verbose bool) ([]T, int) {
	if verbose || len(all) <= few+1 {
		return all, 0
	}
	return all[:few], len(all) - few
}

// List joins [Some] words.
func List(words []string, few int, verbose bool) string {
	shown, more := Some(words, few, verbose)
	if more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}
