"""Does what the tutorial says, in the working directory:  follow_tutorial.py PAGE

A block that follows "as `NAME`:" is saved under that name, and each `sh` block is run. A `text`
block is what the commands before it must print, with ... for any text. h5reader must be installed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

# The test launcher stands in for mpirun, since it also starts more ranks than there are cores.
PRELUDE = f"""set -euo pipefail
mpirun() {{ timeout 100 "{os.environ['H5READER_LAUNCH']}" "$@"; }}
python3() {{ "{sys.executable}" "$@"; }}
"""

page = Path(sys.argv[1]).read_text(encoding="utf-8")
printed, checked = "", 0
for name, language, block in re.findall(r"(?:as `([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```", page,
                                        re.M | re.S):
    if name:
        Path(name).write_text(block, encoding="utf-8")
    elif language == "sh":
        done = subprocess.run(["bash", "-c", PRELUDE + block], text=True, check=False,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        printed = done.stdout
        print(block + printed)
        done.check_returncode()
    elif language == "text":
        for line in block.splitlines():
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            if not re.search(f"^{pattern}$", re.sub(r"(?m)^ +| +$| (?= )", "", printed), re.M):
                sys.exit(f"the tutorial shows this line, which was not printed: {line}")
            checked += 1
assert checked > 0
