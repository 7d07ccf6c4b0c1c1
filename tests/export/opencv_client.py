"""Run under any OpenCV: beside each ONNX file, what it makes of the picture of the same name."""

import sys

import cv2
import numpy as np

cv2.setNumThreads(1)
for model in sys.argv[1:]:
    net = cv2.dnn.readNetFromONNX(model)
    net.setInput(cv2.dnn.blobFromImage(cv2.imread(f"{model}.png"), 1 / 255, swapRB=True))
    np.save(f"{model}.npy", net.forward())
