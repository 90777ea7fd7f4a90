// Package memo keeps the answers to questions that are costly to ask.
package memo

import "sync"

// Map is safe for concurrent use, and its zero value is ready.
type Map[K comparable, V any] struct{ answers sync.Map }

// Get calls read the first time that it meets a key. All callers get that result, the error too.
func (m *Map[K, V]) Get(key K, read func() (V, error)) (V, error) {
	answer, _ := m.answers.LoadOrStore(key, sync.OnceValues(read))
	return answer.(func() (V, error))()
}
