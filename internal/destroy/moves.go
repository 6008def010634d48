package destroy

import "slices"

// move is a moved block. Its addresses start at the module that holds it.
type move struct{ from, to address }

// mover works out where OpenTofu moves the instances of a state before it plans.
type mover struct {
	*modules
	// occupied has every address in the state, and of each of its modules and resources. OpenTofu moves nothing onto one.
	occupied map[place]bool
}

// place is one instance or, if whole is set, a block with all its instances.
type place struct {
	address string
	whole   bool
}

func placeOf(a address, whole bool) place {
	if whole {
		a = slices.Clone(a)
		a[len(a)-1].key = ""
	}
	return place{a.String(), whole}
}

func newMover(modules *modules, instances []instance) *mover {
	m := &mover{modules: modules, occupied: map[place]bool{}}
	for _, in := range instances {
		for depth := range in.address {
			m.occupied[placeOf(in.address[:depth+1], false)] = true
			m.occupied[placeOf(in.address[:depth+1], true)] = true
		}
	}
	return m
}

// destination follows a chain of moved blocks. An instance that none moves may still gain or lose the key [0].
func (m *mover) destination(a address) address {
	used := map[*move]bool{} // This ends a cycle, which OpenTofu refuses.
	for {
		next, by := m.next(a, used)
		if by == nil {
			break
		}
		a, used[by] = next, true
	}
	if len(used) == 0 {
		return m.withImpliedKeys(a)
	}
	return a
}

// next applies the first moved block that fits, going from the root module towards the instance.
func (m *mover) next(a address, used map[*move]bool) (address, *move) {
	module := m.root()
	for depth := 0; depth < len(a) && module != nil; depth++ {
		for i := range module.moves {
			by := &module.moves[i]
			if moved, fits := m.apply(*by, a[:depth], a[depth:]); fits && !used[by] {
				return moved, by
			}
		}
		module = m.calledBy(module, a[depth])
	}
	return nil, nil
}

func (m *mover) apply(by move, module, within address) (moved address, fits bool) {
	if !by.from.contains(within) {
		return nil, false
	}
	end := len(by.from) - 1
	target := slices.Concat(module, by.to)
	// With no key on either side, a move takes every instance along. Otherwise it is of one instance.
	whole := by.from[end].key == "" && by.to[len(by.to)-1].key == ""
	if whole {
		target[len(target)-1].key = within[end].key
	} else if by.from[end].key != within[end].key {
		return nil, false
	}
	// The instances of a module call move one by one, and those of a resource together.
	isResource := end == len(within)-1
	if m.occupied[placeOf(target, whole && isResource)] {
		return nil, false
	}
	return append(target, within[end+1:]...), true
}

// withImpliedKeys makes the moves that OpenTofu makes unasked when a block gains or loses count.
func (m *mover) withImpliedKeys(a address) address {
	module := m.root()
	for depth := 0; depth < len(a) && module != nil; depth++ {
		moved := slices.Clone(a)
		switch r, declared := module.repetitions[a[depth].name]; {
		case declared && r.kind == counted && a[depth].key == "":
			moved[depth].key = "[0]"
		case declared && r.kind == single && a[depth].key == "[0]":
			moved[depth].key = ""
		}
		if !m.occupied[placeOf(moved[:depth+1], false)] {
			a = moved
		}
		module = m.calledBy(module, a[depth])
	}
	return a
}
