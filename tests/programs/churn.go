// churn ROUNDS [TRACE]: allocates on several goroutines, and prints the runtime's own figures.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/trace"
	"strconv"
	"sync"
)

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	if len(os.Args) > 2 {
		file, _ := os.Create(os.Args[2])
		trace.Start(file)
		defer trace.Stop()
	}
	var stats runtime.MemStats
	kept := make([][]byte, 8000)
	for round := 0; round < rounds; round++ {
		var group sync.WaitGroup
		for worker := 0; worker < 8; worker++ {
			group.Add(1)
			go func(first int) {
				defer group.Done()
				for i := first; i < first+1000; i++ {
					kept[i] = make([]byte, 64+i%512)
				}
			}(worker * 1000)
		}
		group.Wait()
		if round%50 == 0 {
			runtime.ReadMemStats(&stats) // stops the world, but is not the collector
		}
	}
	debug.SetGCPercent(-1)
	runtime.GC()
	runtime.ReadMemStats(&stats)
	fmt.Println(stats.NumGC, stats.PauseTotalNs, stats.HeapAlloc, stats.TotalAlloc)
	runtime.KeepAlive(kept)
}
