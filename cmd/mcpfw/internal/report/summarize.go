package report

import (
	"fmt"
	"strings"
)

// GroupBy groups values by key, in the order in which the keys first appear. It drops a value for which keyOf returns
// false.
func GroupBy[T any, K comparable](all []T, keyOf func(T) (K, bool)) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, v := range all {
		k, wanted := keyOf(v)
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

// Truncate shortens a list to the given limit, and also returns how many values it left out. It keeps the whole list if
// verbose is true, or if only one value would be left out.
func Truncate[T any](all []T, limit int, verbose bool) ([]T, int) {
	if verbose || len(all) <= limit+1 {
		return all, 0
	}
	return all[:limit], len(all) - limit
}

// List joins the words that [Truncate] keeps, and adds "and N more" for the rest.
func List(words []string, limit int, verbose bool) string {
	shown, more := Truncate(words, limit, verbose)
	if more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}
