"""A server of the pre-fork kind, which collects only when it is told to. Each line is a step:

fork       starts a worker, and prints its PID
collect N  has the master collect N times, its first worker N + 1 times, and so on
"""
import gc
import os
import sys

gc.disable()
workers = []


def collect(times):
    for _ in range(times):
        gc.collect(0)


def start_worker():
    orders, answers = os.pipe(), os.pipe()
    if pid := os.fork():
        os.close(orders[0])
        workers.append((orders[1], answers[0]))
        os.read(answers[0], 1)
        return pid
    for descriptor in (orders[1], *(earlier for earlier, _ in workers)):
        os.close(descriptor)
    while os.write(answers[1], b".") and (order := os.read(orders[0], 16)):
        collect(int(order))
    os._exit(0)


for step, *arguments in map(str.split, sys.stdin):
    if step == "fork":
        print(start_worker())
    else:
        collect(int(arguments[0]))
        for times, (orders, answers) in enumerate(workers, int(arguments[0]) + 1):
            os.write(orders, b"%d" % times)
            os.read(answers, 1)
    print("done", flush=True)
for orders, _ in workers:
    os.close(orders)
    os.wait()
os._exit(0)
