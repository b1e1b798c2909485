from shop.price import price


def as_csv(orders):
    return "".join(f"{o['id']},{o['item']},{price(o['cents'])}\n" for o in orders)
