// spawner run|exec COMMAND...: signals itself until it is not traced, and then starts the command.
package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

func isTraced() bool {
	status, _ := os.ReadFile("/proc/thread-self/status")
	return !bytes.Contains(status, []byte("TracerPid:\t0"))
}

func main() {
	runtime.LockOSThread()
	for i := 0; i < 100000 && isTraced(); i++ {
		syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGURG)
	}
	fmt.Println(isTraced())
	if os.Args[1] == "exec" {
		panic(syscall.Exec(os.Args[2], os.Args[2:], nil))
	}
	if err := exec.Command(os.Args[2], os.Args[3:]...).Run(); err != nil {
		panic(err)
	}
}
