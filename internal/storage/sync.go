package storage

import "path/filepath"

// Sync makes durable an object that somebody else has put. A local one shows a
// moment before it would outlast a power cut, and stays so if its writer dies then.
func Sync(store Store, name string) error {
	switch store := store.(type) {
	case Wrapper:
		return Sync(store.Unwrap(), name)
	case *Local:
		path, err := store.path(name)
		if err != nil {
			return err
		}
		return store.syncDir(filepath.Dir(path))
	}
	return nil
}
