//go:build interop

// Command serve runs one bucket emulator for tests in other languages:
//
//	go run -tags interop ./test/servers/serve s3|azblob|gs
//
// It prints one line of JSON, and stops when its standard input closes. With
// "env", "url" reaches the bucket directly. With "proxy_env" it goes through a
// proxy, which is steered at "proxy" as servers.Proxy describes.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/deltaload/deltaload/test/servers"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: serve", strings.Join(servers.Kinds, "|"))
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(kind string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := servers.Start(ctx, kind)
	if err != nil {
		return err
	}
	defer server.Close()
	proxy := servers.NewProxy(server.Address)
	defer proxy.Close()
	err = json.NewEncoder(os.Stdout).Encode(map[string]any{
		"url": server.URL, "env": server.Env,
		"proxy": "http://" + proxy.Address(), "proxy_env": server.EnvThrough(proxy),
	})
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	<-ctx.Done()
	return nil
}
