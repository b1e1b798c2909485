from shop.price import price


def total(orders):
    return price(sum(order["cents"] for order in orders))
