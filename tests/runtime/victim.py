"""A run to be killed: python -m tests.runtime.victim FOLDER JOBS."""

import sys
from pathlib import Path

from tests.runtime.support import SEQUENTIAL, Spy, run

BODY = SEQUENTIAL.replace("e.decided", "e.count == 60")

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print("starting", flush=True)
    run(BODY, Spy(folder, seconds=0.003), journal=folder / "journal", jobs=int(sys.argv[2]))
