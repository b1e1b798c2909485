import json


def as_json(orders):
    return json.dumps(orders)
