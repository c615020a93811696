def settle():
    return 1
