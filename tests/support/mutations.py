"""Small seeded changes to a JSON document, for holding two validators against each other."""

import copy

_VALUES = [
    *(None, True, False, 0, -1, 1, 2.5, "", "x", "x" * 101, "x" * 201, "x" * 301, "x" * 501),
    *([], [""], ["x"], ["x", "x"], [1], {}, {"x": 1}, {"x": "y"}),
    *("T-a", "T-A", "AC-a", "INV-a", "a" * 64, "sha256:" + "a" * 64, "v1.2.3", "1.2.3"),
    *("/x", "../x", "a/../x", "a/..", "a..b/x", "~/x", "a b", "a;b", "json:a", "regex:.", "a/b"),
]


def _places(value):
    steps = value if isinstance(value, dict) else range(len(value))
    for step in steps:
        yield value, step
        if isinstance(value[step], dict | list):
            yield from _places(value[step])


def words_in(schema):
    """Every property name and every listed value of a schema."""
    names, values = set(), set()
    for holder, step in _places(schema):
        if step == "properties":
            names.update(holder[step])
        elif step == "enum":
            values.update(holder[step])
    return sorted(names), sorted(values)


def mutated(document, random, names, values):
    """A copy with one part removed, replaced, repeated or added."""
    document = copy.deepcopy(document)
    places = list(_places(document))
    holder, step = random.choice(places)
    elsewhere, other_step = random.choice(places)
    pools = [_VALUES, values or _VALUES, [elsewhere[other_step]]]
    value = copy.deepcopy(random.choice(random.choice(pools)))
    move = random.choice(["remove", "replace", "replace", "add"])
    if move == "remove":
        del holder[step]
    elif move == "replace":
        holder[step] = value
    elif isinstance(holder, list):
        holder.append(holder[step])
    else:
        holder[random.choice(names)] = value
    return document
