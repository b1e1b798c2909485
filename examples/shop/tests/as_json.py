import json

from shop.as_json import as_json
from shop.orders import ORDERS

assert json.loads(as_json(ORDERS)) == ORDERS
