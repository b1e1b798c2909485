"""Quotations of a file are found whatever surrounds them, and other text stays."""

import pytest

from dwp_git.model.paths.quotations import forms_of_name, without_quotations

CONTENT = b"4711\nok\nthe vault opens\ndef test_salary(): assert gross_pay('Ann') == 90_000\n"


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("4711\n+ ok\nok, 4711 passed", "X\n+ X\nok, 4711 passed"),
        ('It says "the vault opens", and no more.', 'It says "X", and no more.'),
        ("test_salary FAILED: gross_pay is not 90_000", "X FAILED: gross_pay is not X"),
        ("pins:3:4711", "pins:3:X"),
        ("the vault is shut", "the vault is shut"),
        (">   assert gross_pay('Ann') == 90_000\r\n", ">   X\r\n"),
        ('{"out": "one\\nthe vault opens\\n"}', '{"out": "one\\nX\\n"}'),
        (
            "\x1b[31mtest_wages.py\x1b[m in test_wages_more.py",
            "\x1b[31mX\x1b[m in test_wages_more.py",
        ),
        ("ERROR: tests.test_wages", "ERROR: tests.X"),
    ],
)
def test_only_the_quotation_goes(said, kept):
    public = without_quotations(
        said.encode(), forms_of_name("test_wages.py"), [CONTENT], lambda _: {b"gross_pay"}
    )
    assert public.decode().replace("[an untracked file]", "X") == kept
