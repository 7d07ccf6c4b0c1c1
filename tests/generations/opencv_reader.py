"""Run under OpenCV 4, as OpenCV 5 cannot read Darknet: for each folder, what the network makes of input.npy."""

import sys

import cv2
import numpy as np

cv2.setNumThreads(1)
for folder in sys.argv[1:]:
    net = cv2.dnn.readNetFromDarknet(f"{folder}/net.cfg", f"{folder}/opencv.bin")
    net.setInput(np.load(f"{folder}/input.npy"))
    outputs = sorted(net.forward(net.getUnconnectedOutLayersNames()), key=len, reverse=True)
    np.save(f"{folder}/output.npy", np.concatenate(outputs))
