import sys

from shop.as_csv import as_csv
from shop.as_json import as_json
from shop.orders import ORDERS
from shop.total import total

FORMS = {"csv": as_csv, "json": as_json, "total": total}
print(FORMS[sys.argv[1]](ORDERS).rstrip())
