//go:build interop

package servers

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// program is a server that runs as a child process, in a temporary directory.
type program struct {
	name        string
	installedAt string // under $DELTALOAD_SERVERS
	args, env   []string
	// prepare is tried until the server is up.
	prepare func(context.Context) error
}

func (p program) find() (string, error) {
	if dir := os.Getenv("DELTALOAD_SERVERS"); dir != "" {
		path := filepath.Join(dir, p.installedAt, p.name)
		if _, err := os.Stat(path); err == nil {
			return filepath.Abs(path)
		}
	}
	path, err := exec.LookPath(p.name)
	if err != nil {
		return "", fmt.Errorf("%w; run test/servers/install.sh DIR and set DELTALOAD_SERVERS to DIR's absolute path", err)
	}
	return path, nil
}

func (p program) start(ctx context.Context) (stop func(), err error) {
	path, err := p.find()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "deltaload-"+p.name)
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	cmd := exec.Command(path, p.args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), p.env...), &output, &output
	cmd.SysProcAttr = endWithParent()
	if err := cmd.Start(); err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		cancel()
		close(exited)
	}()
	stop = func() {
		_ = cmd.Process.Kill()
		<-exited
		_ = os.RemoveAll(dir)
	}
	for {
		if err = p.prepare(ctx); err == nil {
			return stop, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			stop()
			return nil, fmt.Errorf("%s did not come up: %w\n%s", p.name, err, &output)
		}
	}
}

func freePorts(n int) ([]string, error) {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
