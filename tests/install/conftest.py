import os
import shutil
import sys
from pathlib import Path

import pytest

from support.project import CHECKOUT, Project


@pytest.fixture
def source(tmp_path):
    """What a clone of this checkout would hold. The editable install is taken off PATH."""
    copy = Project(tmp_path / "git dwp")
    listed = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in Project(CHECKOUT).git("-c", "safe.directory=*", *listed).split("\0")[:-1]:
        if os.path.lexists(CHECKOUT / name):
            (copy.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy.root / name, follow_symlinks=False)
    folders = [each for each in os.get_exec_path() if not Path(each, "git-dwp").exists()]
    os.environ["PATH"] = os.pathsep.join(folders)
    os.environ["PYTHON"] = sys.executable
    return copy
