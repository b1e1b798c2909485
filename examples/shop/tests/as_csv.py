from shop.as_csv import as_csv
from shop.orders import ORDERS

row = as_csv(ORDERS).splitlines()[0]
assert row == '1,"Tea, green",4.50', f"a comma in an item must be quoted: {row}"
