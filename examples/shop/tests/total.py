from shop.orders import ORDERS
from shop.total import total

assert total(ORDERS) == "33.55", total(ORDERS)
