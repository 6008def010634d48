// Package destroy works out which instances a destroy on OpenTofu 1.12 or later will forget, and so leave in place.
//
// OpenTofu forgets an instance if its block has destroy = false, or if the state has skip_destroy on it. But it first
// refreshes, which resets skip_destroy on every instance that the configuration still declares. So the state decides
// only for an instance that is no longer declared or is not refreshed. A removed block plays no part in a destroy.
package destroy

import (
	"slices"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/state"
)

// Forecast is the addresses of the instances that a destroy will forget, and of those that it may.
type Forecast struct {
	Certain, Possible []string
}

// answer is ordered so that min means "and", and max means "or".
type answer uint8

const (
	no answer = iota
	maybe
	yes
)

func certainly(holds bool) answer {
	if holds {
		return yes
	}
	return no
}

func (a answer) not() answer { return yes - a }

// instance is an object in the state.
type instance struct {
	state.Instance
	address address
	// resourceInState is how dependencies name it. No move changes that.
	resourceInState string
	isData          bool
}

// Predict forecasts the destroy that a call asks for. If the call applies a saved plan, nothing is certain.
func Predict(call *cmdline.Call, view *config.View, resources []state.Resource) Forecast {
	instances := instancesOf(resources)
	if len(view.WithDestroyFalse()) == 0 && !slices.ContainsFunc(instances, func(in instance) bool { return in.SkipDestroy }) {
		return Forecast{}
	}
	modules := &modules{view: view, parsed: map[*config.Folder]*module{}}
	mover := newMover(modules, instances)
	for i := range instances {
		instances[i].address = mover.destination(instances[i].address)
	}
	scope := scopeOf(call)
	entangled := scope.entangled(instances)

	var forecast Forecast
	for _, in := range instances {
		destroyed, refreshed := scope.covers(in, entangled[in.resourceInState])
		declared, blockForgets := modules.lookUp(in.address)
		isReset := min(refreshed, declared, certainly(in.Deposed == ""))
		stateForgets := min(certainly(in.SkipDestroy), isReset.not())
		switch min(destroyed, certainly(!in.isData), max(blockForgets, stateForgets)) {
		case yes:
			forecast.Certain = append(forecast.Certain, in.name())
		case maybe:
			forecast.Possible = append(forecast.Possible, in.name())
		case no:
		}
	}
	return forecast
}

func instancesOf(resources []state.Resource) []instance {
	var instances []instance
	for _, resource := range resources {
		module := parseAddress(resource.Module)
		for _, object := range resource.Instances {
			address := addressIn(module, resource, object)
			instances = append(instances, instance{object, address, address.withoutKeys(), resource.Mode == dataMode})
		}
	}
	return instances
}

func (in instance) name() string {
	if in.Deposed != "" {
		return in.address.String() + " (deposed)"
	}
	return in.address.String()
}

// lookUp reports whether the configuration declares an instance, and whether its block has destroy = false.
// That setting also covers an instance that count or for_each no longer gives.
func (m *modules) lookUp(a address) (declared, forgets answer) {
	module := m.root()
	declared = yes
	for i, s := range a {
		repetition, found := module.repetitions[s.name]
		if !found && module.Lacks(s.name) {
			return no, no
		}
		if !found { // It may be in a part of a file that could not be read.
			return maybe, no
		}
		declared = min(declared, repetition.declares(s.key))
		if i == len(a)-1 {
			break
		}
		module = m.calledBy(module, s)
		if module == nil {
			return min(declared, maybe), no
		}
	}
	return declared, certainly(module.Traits(a[len(a)-1].name).Has(config.DestroyFalse))
}
