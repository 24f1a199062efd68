package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// deployed returns a file of deploy/, with its places and its port moved to where a test may use them.
func deployed(t *testing.T, name, root string) string {
	text, err := os.ReadFile(filepath.Join("../../deploy", name))
	if err != nil {
		t.Fatal(err)
	}
	root = filepath.ToSlash(root)
	return strings.NewReplacer("s3://lake/", root+"/", " /landing,", " "+root+"/landing/events,", "/srv/", root+"/", "/etc/deltaload/", root+"/",
		"localhost:9464", "127.0.0.1:0", "=:9464", "=127.0.0.1:0").Replace(string(text))
}

type probe struct {
	HTTPGet struct{ Path string } `yaml:"httpGet"`
}

type container struct {
	Name      string
	Args      []string
	Liveness  *probe `yaml:"livenessProbe"`
	Readiness *probe `yaml:"readinessProbe"`
}

// workloadOf returns how many pods a manifest's last document runs, and their deltaload container.
func workloadOf(t *testing.T, manifest string) (pods int, loader container) {
	var workload struct {
		Spec struct {
			Replicas, Completions int
			Template              struct {
				Spec struct {
					Containers []container
					Sidecars   []container `yaml:"initContainers"`
				}
			}
		}
	}
	documents := strings.Split(manifest, "\n---\n")
	if err := yaml.Unmarshal([]byte(documents[len(documents)-1]), &workload); err != nil {
		t.Fatal(err)
	}
	pod := workload.Spec.Template.Spec
	return workload.Spec.Replicas + workload.Spec.Completions, append(pod.Sidecars, pod.Containers...)[0]
}

func (w *watcher) awaitRows(table string, rows int) {
	w.t.Helper()
	w.await(fmt.Sprintf(`"rows":%d[,}]`, rows), func() string {
		var out strings.Builder
		run(w.t.Context(), []string{"status", table, "--json"}, &out, &out)
		return out.String()
	})
}

func TestCommandLinesOfTheManifests(t *testing.T) {
	const files = 40
	for name, table := range map[string]string{"sidecar.yaml": "orders", "statefulset.yaml": "events", "backfill-job.yaml": "events"} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			for i := range files {
				drop(t, fmt.Sprintf("%s/landing/events/%d.csv", root, i), fmt.Sprintf("id\n%d\n", i))
			}
			pods, loader := workloadOf(t, deployed(t, "kubernetes/"+name, root))
			var running []*watcher
			for index := range pods {
				indexed := strings.NewReplacer("$(POD_INDEX)", strconv.Itoa(index), "$(JOB_COMPLETION_INDEX)", strconv.Itoa(index))
				running = append(running, startWatcher(t, strings.Split(indexed.Replace(strings.Join(loader.Args, "\n")), "\n")...))
			}
			for _, w := range running {
				for _, p := range []*probe{loader.Liveness, loader.Readiness} {
					if p != nil {
						w.awaitAt(p.HTTPGet.Path, "200 OK")
					}
				}
				if loader.Args[0] == "copy" {
					w.await(`"files_loaded"`, w.logged)
				}
				w.awaitRows(root+"/tables/"+table, files)
				if exit := w.stop(); exit != exitDone {
					t.Errorf("exit status %d: %s", exit, w.logged())
				}
			}
		})
	}
}

func TestCommandLineOfTheUnit(t *testing.T) {
	root := t.TempDir()
	drop(t, root+"/deltaload.yaml", deployed(t, "systemd/deltaload.yaml", root))
	drop(t, root+"/landing/orders/a.csv", "id\n1\n")
	drop(t, root+"/landing/web/day/a.jsonl", "{\"id\":1}\n{\"id\":2}\n")
	command := regexp.MustCompile(`(?m)^ExecStart=.*`).FindString(deployed(t, "systemd/deltaload.service", root))
	w := startWatcher(t, strings.Fields(command)[1:]...)
	w.awaitRows(root+"/lake/orders", 1)
	w.awaitRows(root+"/lake/clicks", 2)
	w.awaitAt("/readyz", "200 OK")
}
