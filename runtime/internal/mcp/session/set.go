package session

import (
	"container/list"
	"sync"
)

// A Set keeps its members in the order in which they were added. The zero value is ready.
type Set[T any] struct {
	mu      sync.Mutex
	members list.List
}

// Add adds a member until remove is called.
func (s *Set[T]) Add(member T) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	element := s.members.PushBack(member)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.members.Remove(element)
	}
}

func (s *Set[T]) all() (members []T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := s.members.Front(); e != nil; e = e.Next() {
		members = append(members, e.Value.(T))
	}
	return members
}
