"""Events, counts, pictures and clips in a folder. `recorder` writes them, and `queries` reads them."""
