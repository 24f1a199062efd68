//go:build interop && !linux

package servers

import "syscall"

func endWithParent() *syscall.SysProcAttr { return nil }
