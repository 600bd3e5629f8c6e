// For each line, prints the nanoseconds that a cycle of an empty heap takes in the best of some batches.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"time"
)

func main() {
	const cycles = 25
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		best := time.Hour
		for batch := 0; batch < 200; batch++ {
			began := time.Now()
			for i := 0; i < cycles; i++ {
				runtime.GC()
			}
			if took := time.Since(began); took < best {
				best = took
			}
		}
		fmt.Println(best.Nanoseconds() / cycles)
	}
}
