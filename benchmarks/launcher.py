"""Run a command, and print its wall seconds, its CPU seconds and its peak of memory in bytes."""

import os
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
    print(time.perf_counter() - start, used.ru_utime + used.ru_stime, 1024 * used.ru_maxrss)
    sys.exit(bool(status))
