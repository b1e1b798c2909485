ORDERS = [
    {"id": 1, "item": "Tea, green", "cents": 450},
    {"id": 2, "item": "Teapot", "cents": 2905},
]
