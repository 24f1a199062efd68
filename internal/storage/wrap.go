package storage

import "context"

// Wrapper is a store that stands in front of another.
type Wrapper interface {
	Store
	Unwrap() Store
	// Deleting is given each conditional delete, which the wrapped store does, to carry out.
	Deleting(name string, effect func() error) error
}

// unwrapStore returns the innermost store behind any number of wrappers.
func unwrapStore(store Store) Store {
	for {
		wrapper, isWrapper := store.(Wrapper)
		if !isWrapper {
			return store
		}
		store = wrapper.Unwrap()
	}
}

type wrapKey struct{}

// WithWrapper returns a context under which Open passes each store through
// wrap, so that a test can watch or fail all that a command does.
func WithWrapper(ctx context.Context, wrap func(Store) Store) context.Context {
	return context.WithValue(ctx, wrapKey{}, wrap)
}

func wrapped(ctx context.Context, store Store, err error) (Store, error) {
	if wrap, ok := ctx.Value(wrapKey{}).(func(Store) Store); ok && err == nil {
		store = wrap(store)
	}
	return store, err
}
