// Package lists has the operations on slices that package slices lacks.
package lists

import (
	"slices"
	"strings"
)

// Map returns what to makes of each item. It never returns nil, so that JSON shows [] rather than null.
func Map[From, To any](items []From, to func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = to(item)
	}
	return out
}

// Filter returns the items that pass a test, in a new slice.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Index returns the items by their keys. Of several with one key, the last counts.
func Index[T any, K comparable](items []T, key func(T) K) map[K]T {
	index := make(map[K]T, len(items))
	for _, item := range items {
		index[key(item)] = item
	}
	return index
}

// GroupBy returns the items of each key, in the order in which the keys first appear.
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, found := index[k]; !found {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// SortedBy returns the items in the order of their texts, each of which it makes once. It never returns nil.
func SortedBy[T any](items []T, text func(T) string) []T {
	type keyed struct {
		text string
		item T
	}
	sorted := Map(items, func(item T) keyed { return keyed{text(item), item} })
	slices.SortStableFunc(sorted, func(a, b keyed) int { return strings.Compare(a.text, b.text) })
	return Map(sorted, func(k keyed) T { return k.item })
}
