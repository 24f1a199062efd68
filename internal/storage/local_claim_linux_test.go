package storage

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// claimFixture is a store with one file, whose content is "old".
type claimFixture struct {
	*testing.T
	store    *Local
	original Object
}

// runWithEachName runs test for a short name, a name that is not UTF-8, and names of 255 bytes.
func runWithEachName(t *testing.T, test func(claimFixture)) {
	for label, name := range map[string]string{
		"short": "app.jsonl.gz", "not UTF-8": "app\xff.jsonl.gz",
		"long stem": strings.Repeat("x", 246) + ".jsonl.gz", "long extension": "a." + strings.Repeat("\x80", 244) + ".jsonl.gz",
	} {
		t.Run(label, func(t *testing.T) {
			store, err := NewLocal(t.TempDir())
			f := claimFixture{T: t, store: store}
			f.requireNoError(err)
			f.writeFile(name, "old")
			f.original, err = store.Stat(t.Context(), name)
			f.requireNoError(err)
			test(f)
		})
	}
}

func (f claimFixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// writeFile keeps the inode of an existing file.
func (f claimFixture) writeFile(name, content string) {
	f.Helper()
	f.requireNoError(os.WriteFile(f.store.joinRoot(name), []byte(content), 0o666))
}

func (f claimFixture) claimOriginal() claim {
	f.Helper()
	claimed, err := f.store.claimFile(f.original.Name)
	f.requireNoError(err)
	return claimed
}

func (f claimFixture) recoverDeletes() []Object {
	f.Helper()
	listing, err := f.store.List(f.Context(), Query{})
	f.requireNoError(err)
	return RecoverDeletes(f.Context(), f.store, listing)
}

// assertContents checks every entry of the directory, including the hidden ones.
func (f claimFixture) assertContents(expected map[string]string) {
	f.Helper()
	entries, err := os.ReadDir(f.store.root)
	f.requireNoError(err)
	actual := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(f.store.root, entry.Name()))
		f.requireNoError(err)
		actual[entry.Name()] = string(content)
	}
	if !maps.Equal(actual, expected) {
		f.Errorf("the directory holds %q, expected %q", actual, expected)
	}
}

func TestDeleteLeavesNoClaim(t *testing.T) {
	runWithEachName(t, func(f claimFixture) {
		f.requireNoError(DeleteIfUnchanged(f.Context(), f.store, f.original))
		f.assertContents(nil)
	})
}

func TestFileWithAWriterKeepsItsName(t *testing.T) {
	runWithEachName(t, func(f claimFixture) {
		writer, err := os.OpenFile(f.store.joinRoot(f.original.Name), os.O_WRONLY, 0)
		f.requireNoError(err)
		defer writer.Close()
		if writerActivity(writer) == Unseen {
			f.Skip("this file system has no leases")
		}
		if err := DeleteIfUnchanged(f.Context(), f.store, f.original); !errors.Is(err, ErrChanged) {
			f.Errorf("got %v, expected ErrChanged", err)
		}
		f.assertContents(map[string]string{f.original.Name: "old"})
	})
}

func TestAppendedClaimGetsARotatedNameIfItsOwnIsTaken(t *testing.T) {
	rotatedForm := regexp.MustCompile(`^([^.]+)-\d{17}(\..*)?\.jsonl\.gz$`)
	runWithEachName(t, func(f claimFixture) {
		claimed := f.claimOriginal()
		f.writeFile(claimed.name(), "old and appended")
		f.writeFile(f.original.Name, "new")
		if err := claimed.checkUnchanged(f.Context(), f.original); !errors.Is(err, ErrChanged) {
			f.Fatalf("got %v, expected ErrChanged", err)
		}
		name, err := claimed.release(f.Context())
		f.requireNoError(err)
		f.assertContents(map[string]string{f.original.Name: "new", name: "old and appended"})
		if match := rotatedForm.FindStringSubmatch(name); match == nil || !strings.HasPrefix(f.original.Name, match[1]) {
			f.Errorf("%q is not a rotated form of %q", name, f.original.Name)
		}
		if released, err := f.store.Stat(f.Context(), name); err != nil || released.FileID != f.original.FileID {
			f.Errorf("the file ID changed from %d to %d (%v)", f.original.FileID, released.FileID, err)
		}
	})
}

func TestCrashAtEachStepOfAClaimIsRecovered(t *testing.T) {
	for step, runUntilCrash := range map[string]func(claimFixture){
		"name file written": func(f claimFixture) {
			claimed := claim{store: f.store, id: "AAAAAAAA"}
			f.requireNoError(claimed.writeNameFile(f.original.Name))
			f.requireNoError(os.Chtimes(f.store.joinRoot(claimed.nameFile()), time.Time{}, time.Now().Add(-2*nameFileRetention)))
		},
		"renamed": func(f claimFixture) { f.claimOriginal() },
		"linked back": func(f claimFixture) {
			f.requireNoError(os.Link(f.store.joinRoot(f.claimOriginal().name()), f.store.joinRoot(f.original.Name)))
		},
	} {
		t.Run(step, func(t *testing.T) {
			runWithEachName(t, func(f claimFixture) {
				runUntilCrash(f)
				listing := f.recoverDeletes()
				f.assertContents(map[string]string{f.original.Name: "old"})
				current, err := f.store.Stat(f.Context(), f.original.Name)
				f.requireNoError(err)
				if listed := listing[len(listing)-1]; listed.Name != current.Name || !listed.SameRevision(current) {
					f.Errorf("the listing ends with %+v, expected %+v", listed, current)
				}
			})
		})
	}
}

func TestClaimOfASingleFileIsRecovered(t *testing.T) {
	runWithEachName(t, func(f claimFixture) {
		f.claimOriginal()
		f.writeFile(".claimed-AAAAAAAAother.csv", "other")
		if isReleased, err := RecoverFileDelete(f.Context(), f.store.joinRoot(f.original.Name)); !isReleased {
			f.Errorf("nothing was released: %v", err)
		}
		f.assertContents(map[string]string{f.original.Name: "old", ".claimed-AAAAAAAAother.csv": "other"})
	})
}

func TestNameFileCannotRedirectAClaim(t *testing.T) {
	runWithEachName(t, func(f claimFixture) {
		claimed := f.claimOriginal()
		f.writeFile(claimed.nameFile(), "../"+f.original.Name)
		if name, err := claimed.release(f.Context()); name != claimed.shortBase {
			f.Errorf("the claim was released as %q, %v", name, err)
		}
	})
}
