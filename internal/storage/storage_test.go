package storage_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
)

// secret stands for whatever must not reach a message.
const secret = "hunter2"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func setenv(t *testing.T, env map[string]string) {
	for name, value := range env {
		t.Setenv(name, value)
	}
}

func open(t *testing.T, location string) storage.Store {
	t.Helper()
	store, err := storage.Open(t.Context(), location)
	check(t, err)
	return store
}

func put(t *testing.T, store storage.Store, name, text string) {
	t.Helper()
	check(t, storage.Put(t.Context(), store, name, []byte(text), storage.IfAbsent))
}

func wantNames(t *testing.T, store storage.Store, query storage.Query, want ...string) []storage.Object {
	t.Helper()
	objects, err := store.List(t.Context(), query)
	check(t, err)
	var got []string
	for _, object := range objects {
		got = append(got, object.Name)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("listed %q, want %q", got, want)
	}
	return objects
}

// wantEveryCallRefused is for a store that cannot be reached, which must not look empty.
func wantEveryCallRefused(t *testing.T, store storage.Store) {
	t.Helper()
	ctx := t.Context()
	_, statErr := store.Stat(ctx, "a")
	_, openErr := store.Open(ctx, "a")
	_, listErr := store.List(ctx, storage.Query{})
	for _, err := range []error{statErr, openErr, listErr, store.Delete(ctx, "a"), storage.ProveConditionalPut(ctx, store, "a")} {
		if err == nil || errors.Is(err, storage.ErrNotExist) || errors.Is(err, storage.ErrExist) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want a refusal without secrets", err)
		}
	}
}
