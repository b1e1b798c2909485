import re

from support.project import CHECKOUT, Project


def test_the_tutorials_commands_do_what_it_says(tmp_path):
    page = (CHECKOUT / "docs/tutorial.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    said = Project(tmp_path).run("sh", "-ec", script).stdout
    for words in (
        "run exited with 4",
        "Which currency?",
        "rejected",
        "3 of 3 tasks done",
        "the commit was refused",
    ):
        assert words in said
    shop = Project(tmp_path / "shop")
    assert shop.run("sh", "total.sh").stdout == "8\n"
    assert len(shop.git("log", "--format=%h", "--grep=DWP-Task").split()) == 3
    assert shop.git("reflog", "--format=%s", "main").count("Add up the prices") == 1
    assert shop.json("status")["review"] == "clean"
