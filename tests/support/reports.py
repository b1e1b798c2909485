"""Plans that are worth a report: one half done, one full of markup, and large ones."""

import json

HOSTILE = '</title></svg></details><img src=x onerror="window.ran=1"> [a](b) `|` {{7*7}} &lt;'
OUTPUT = (
    f"```\n</pre></details><script>window.ran=1</script>\n# {HOSTILE}\n"
    f"\x1b[31mred\x1b[0m \x1b]0;title\x07 \u202edesrever\n{'W' * 900}\n"
).encode() + b"\xff\x00"


def work_on(planned):
    """Writer is done at its second try, route has failed its gate, docs is untouched."""
    planned.delegate("writer", "echo out of ideas; exit 3", expect=1)
    planned.finish("writer", "echo done > src/writer.txt")
    planned.write("src/route.txt", "to do\n")
    planned.commit()
    planned.delegate("route", "rm src/route.txt")
    planned.dwp("delegate", "integrate", "-t", "route")
    planned.dwp("gate", "-t", "route", expect=1)


def hostile_plan(project):
    output, text = project.write("../output", OUTPUT), json.dumps(HOSTILE)
    project.create(f"""
name = "all markup"
goal = {text}
delegate = true

[[task]]
id = "agent"
title = {text}
touches = ["a"]
gate = "true"

[[task]]
id = "gate-with-a-very-long-id-that-no-box-has-room-for"
title = "{"漢" * 150}"
accept = {text}
touches = ["<b>"]
gate = "cat ../output; exit 1; exit 1 | cat"
""")
    project.delegate("agent", f"cat {output}; exit 1", expect=1)
    for verb, code in (("start", 0), ("gate", 1)):
        project.dwp(verb, "-t", "gate-with-a-very-long-id-that-no-box-has-room-for", expect=code)
    review = json.dumps({"statement": "REVIEW: critical: ask @all about #1 at www.example.com"})
    project.dwp("append", "--type", "observation", "--json", review)


def many_tasks(prerequisites, title="A task"):
    tasks = (
        f'[[task]]\nid = "t{number}"\ntitle = "{title}"\ntouches = ["t{number}"]\n'
        f'gate = "false"\nafter = {[f"t{each}" for each in after]}\n'
        for number, after in enumerate(prerequisites)
    )
    return 'name = "many tasks"\ngoal = "Much is done."\n' + "".join(tasks)
