"""The HTML report, as real Chromium shows it."""

from random import Random

import pytest

from support.browser import chromium
from support.reports import HOSTILE, hostile_plan, many_tasks, work_on

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
# The lowest contrast, by WCAG's formula, of any text with the colour that is behind it.
CONTRAST = """
const pixel = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
const light = colour => {
  pixel.fillStyle = colour; pixel.fillRect(0, 0, 1, 1);
  const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const behind = each => {
  if (each.matches('.node')) return getComputedStyle(each.querySelector('rect')).fill;
  const colour = getComputedStyle(each).backgroundColor;
  return colour == 'rgba(0, 0, 0, 0)' ? behind(each.parentElement) : colour;
};
Math.min(...all('h1, h2, h3, p, b, span, pre, td, text').map(each => {
  const style = getComputedStyle(each);
  const ratio = light(each.matches('text') ? style.fill : style.color) / light(behind(each));
  return Math.max(ratio, 1 / ratio);
}))
"""
# The boxes that another box, or some point of an arrow, lies within.
COVERED = """
const boxes = all('.node > rect').map(each => each.getBBox());
const points = boxes.flatMap(b => [{x: b.x, y: b.y + 5}, {x: b.x + b.width, y: b.y + 5}]);
for (const arrow of all('.node path'))
  for (let at = arrow.getTotalLength(); at > 0; at -= 20) points.push(arrow.getPointAtLength(at));
const within = (p, b) =>
  p.x > b.x + 1 && p.x < b.x + b.width - 1 && p.y > b.y + 1 && p.y < b.y + b.height - 1;
boxes.filter(box => points.some(point => within(point, box))).length
  + boxes.length - new Set(boxes.map(box => `${box.x} ${box.y}`)).size
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


def page_of(project):
    project.dwp("report", "--html", "../page.html")
    return project.root.parent / "page.html"


def test_it_shows_the_plan_in_light_and_dark_and_loads_nothing(planned, browser):
    work_on(planned)
    page, pictures = page_of(planned), set()
    for scheme in ("light", "dark"):
        browser.open(page, scheme=scheme)
        assert browser.requests == [page.as_uri()]
        assert browser.complaints == []
        assert browser.ask(CONTRAST) >= 4.5
        pictures.add(browser.screenshot(page.with_name(f"{scheme}.png"), height=1200))
    assert len(pictures) == 2
    assert browser.texts(".node .name") == ["✓ writer", "✗ route", "○ docs"]
    assert browser.ask("new Set(all('.node > rect').map(n => getComputedStyle(n).fill)).size") == 3
    assert browser.texts(".lane b") == ["failed", "accepted", "landed"]
    assert browser.texts("#T-writer .criterion :is(b, .label)") == [
        "passed",
        "observed",
    ]
    assert "src/route.txt: No such file" in browser.texts("#T-route pre")[0]
    assert len(browser.texts(".tile")) == 7
    assert browser.texts("#limits b") == ["advisory"]


def test_hostile_text_stays_text_and_within_the_page(project, browser):
    hostile_plan(project)
    page = page_of(project)
    for width in (1200, 390):
        browser.open(page, width=width)
        assert browser.ask(OVERFLOW) == 0
    assert browser.requests == [page.as_uri()]
    assert browser.ask("all('script, img').length") == 0
    assert browser.ask("window.ran") is None
    assert browser.texts(".goal") == [HOSTILE]
    assert HOSTILE in browser.texts("summary .title")
    outputs = browser.texts(".failure pre")
    assert len(outputs) == 2
    for output in outputs:
        assert "<script>window.ran=1</script>" in output
        assert r"\u202edesrever" in output
    assert r"red \x1b]0;title\x07" in outputs[1]


def test_the_policy_would_stop_markup_that_slipped_through(planned, browser):
    page = page_of(planned)
    slipped = "<script>window.ran=1</script><style>h1 { display: none }</style><h1>"
    page.write_text(page.read_text().replace("<h1>", slipped))
    browser.open(page)
    assert browser.ask("window.ran") is None
    assert browser.ask("all('h1')[0].checkVisibility()") is True


SHAPES = {
    "wide": [[], *[[0]] * 198, list(range(199))],
    "deep": [list(range(number))[-3:] for number in range(200)],
    "tangled": [Random(n).sample(range(n), min(n, n % 3)) for n in range(200)],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_two_hundred_tasks_stay_legible(project, browser, shape):
    project.create(many_tasks(SHAPES[shape]))
    browser.open(page_of(project))
    assert len(browser.texts(".node")) == 200
    assert browser.ask(COVERED) == 0
    assert browser.ask("all('#graph .card').map(c => c.scrollWidth - c.clientWidth)") == [0]
    assert browser.ask("all('.graph')[0].clientHeight") < 1600
    assert browser.ask("all('#T-t150 .criterion')[0].checkVisibility()") is False
    browser.ask("all('.node')[150].dispatchEvent(new MouseEvent('click'))")
    assert browser.ask("all('#T-t150 .criterion')[0].checkVisibility()") is True
