from support.host import enabling, save_config
from support.project import CHECKOUT, Project


def test_the_demo_needs_nothing_of_the_user_s_and_leaves_nothing(tmp_path, home):
    (home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[dwp]\nmaxDelegates = 0\n")
    save_config(home, enabling("nonsense"))

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = files()
    shown = Project(tmp_path).run(CHECKOUT / "examples/demo.sh").stdout
    assert files() == before
    assert "warning" not in shown
    run = shown.partition("$ git dwp run")[2].partition("\n$ ")[0]
    assert "T-csv" in next(line for line in run.splitlines() if "rejected" in line)
    assert "should the total include tax?" in run
    assert "Final review: clean" in shown
    assert shown.partition("$ git reflog")[2].partition("\n$ ")[0].count("orders as CSV") == 1
    assert '1,"Tea, green",4.50' in shown
    last = shown.rpartition("\n$ ")[2]
    assert last.startswith("git commit")
    assert "journal.ndjson:" in last
    assert "git dwp repair" in last
