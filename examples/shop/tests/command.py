import subprocess
import sys

for form, start in {"csv": b"1,", "json": b"[{", "total": b"33.55"}.items():
    assert subprocess.check_output([sys.executable, "-m", "shop", form]).startswith(start)
