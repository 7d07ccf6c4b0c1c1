"""What `--skip-still` saves and loses, on the clips in ../shared and on scenes made from them."""
