import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).parent.parent

# numba's cache misses an edit to a function in another file, so each state of the kernels gets
# a cache of its own.
_kernels = b"".join(path.read_bytes() for path in sorted(ROOT.glob("src/setwise/kernels/*.py")))
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache" / hashlib.sha1(_kernels).hexdigest())
