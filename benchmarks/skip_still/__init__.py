"""What `--skip-still` saves and loses, on real clips and on scenes made from them."""
