from shop.price import price

assert price(2905) == "29.05", price(2905)
