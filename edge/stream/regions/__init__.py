"""`--skip-still`: the model runs only on the parts of a frame that have changed, and the other boxes are carried over.

`changes` finds the patches that differ from what the model last saw. `planner` grows them into regions, which `packing`
lays out on small canvases. `looking` runs the model on those, in a session from `pool`, and `merging` joins what it
finds to the earlier boxes, with `hysteresis`. `scheduler` keeps these steps in order while workers share a source.

Everything here is measured in the pixels of the whole frame's letterbox.
"""
