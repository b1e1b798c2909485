"""Secrets in a checkout's dotenv files stay out of the record, with no setting."""

import pytest

from support.agents import ANY_TASK, plan_of, task
from support.whole_runs import run

SECRET = "Zq81xKp0vLm3Tt"


def stored(project):
    return "".join(file.read_text("latin-1") for file in project.store.rglob("*") if file.is_file())


@pytest.mark.parametrize("path", [".env", "src/.env.local", "prod.env"])
def test_neither_a_check_nor_an_agent_puts_one_on_the_record(project, path):
    project.write(".git/info/exclude", f"{path}\n")
    file = project.write(path, f"DB_PASSWORD={SECRET}\n")
    project.create(plan_of(task("a", gate=f"cat {path}; false"), top="retries = 1"))
    run(project, f"cat {file}; echo $$ > a.txt", expect=4)
    assert "DB_PASSWORD=[masked]" in stored(project)
    assert SECRET not in stored(project)


def test_nor_does_a_statement(planned):
    planned.write(".env", f"DB_PASSWORD={SECRET}\n")
    planned.dwp("append", "--type", "observation", "--json", f'{{"statement": "Use {SECRET}"}}')
    assert planned.statements() == ["Use [masked]"]


def test_a_tracked_example_holds_no_secret(planned):
    planned.write(".env.example", f"DB_PASSWORD={SECRET}\n")
    planned.commit()
    planned.launch("writer", "true", "--prompt", f"The example has {SECRET}")
    planned.dwp("delegate", "cancel", "-t", "writer")
    assert SECRET in stored(planned)


def test_work_that_stops_ignoring_one_does_not_hand_it_to_later_agents(here):
    here.write(".gitignore", here.read(".gitignore") + ".env\n")
    here.commit()
    here.write(".env", f"DB_PASSWORD={SECRET}\n")
    rules = task("a").replace('"a.txt"', '"a.txt", ".gitignore"')
    here.create(plan_of(rules, task("b", 'after = ["a"]'), top="retries = 0"))
    agent = f"test ! -e .env && {ANY_TASK} && grep -v env .gitignore > x; mv x .gitignore"
    assert "git no longer ignores .env" in run(here, agent)["said"]


def test_a_refused_prompt_names_the_variable_and_our_own_path_does_not_count(here, monkeypatch):
    here.create(plan_of(task("a")))
    monkeypatch.setenv("DB_PASSWORD", "project.dwp")
    launch = ("delegate", "launch", "-t", "a", "--start")
    said = here.dwp(*launch, "--prompt", "Log in with project.dwp", "--", "true", expect=5).stderr
    assert "the value of DB_PASSWORD" in said
    assert "Log in with [masked]" in said
    here.delegate("a", ANY_TASK)


def test_what_a_hook_prints_of_one_below_the_root_is_masked(project):
    project.write(".git/info/exclude", ".env\n")
    file = project.write("src/.env", f"DB_PASSWORD={SECRET}\n")
    project.create(plan_of(task("a"), top="retries = 0"))
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\ncat {file}; false\n", mode=0o755)
    assert "DB_PASSWORD=[masked]" in run(project, ANY_TASK, expect=4)["undone"][0]["why"]
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\ncat {file}; ! ls a.txt\n", mode=0o755)
    run(project, ANY_TASK, expect=4)
    assert "DB_PASSWORD=[masked]" in stored(project)
    assert SECRET not in stored(project)


def test_a_password_that_is_the_projects_name_forbids_no_path(project):
    project.write(".git/info/exclude", ".env\n")
    project.write(".env", "POSTGRES_PASSWORD=order-service\n")
    project.create(plan_of(task("order-service")))
    run(project, ANY_TASK)
    assert "[masked]" not in stored(project)
