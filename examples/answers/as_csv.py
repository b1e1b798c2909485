import csv
import io

from shop.price import price


def as_csv(orders):
    text = io.StringIO()
    csv.writer(text).writerows((o["id"], o["item"], price(o["cents"])) for o in orders)
    return text.getvalue()
