import re

from dwp_git.host.names import ABILITIES, ADDONS
from support.project import CHECKOUT


def test_the_manual_names_every_git_setting_addon_and_ability():
    source = "".join(file.read_text() for file in (CHECKOUT / "dwp_git").rglob("*.py"))
    keys = re.findall(r'"(dwp\.[\w.{}]+)"', source)
    settings = {re.sub(r"\{.*\}", "<kind>", key).lower() for key in keys}
    assert "dwp.agent.<kind>.command" in settings
    page = (CHECKOUT / "docs/configuration.md").read_text().lower()
    assert [name for name in (*settings, *ADDONS, *ABILITIES) if f"`{name}`" not in page] == []
